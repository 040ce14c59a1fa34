"""All that we use of Snakemake beyond what its manual shows. `pyproject.toml` bounds its version for this."""

import contextlib
import io
import logging
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import proclimits
import psutil
from snakemake.common.configfile import load_configfile
from snakemake.io import checkpoint_target
from snakemake.jobs import Job
from snakemake.logging import logger
from snakemake.utils import available_cpu_count

from ensembench.config.load import DEFAULT_CONFIG, load_study, merged, read_mapping, validate_study
from ensembench.config.study import Study
from ensembench.errors import UserError
from ensembench.pipeline.plan import within_project

MEMORY_SHARE = 0.85
RETRIES_VARIABLE = "ENSEMBENCH_RETRIES"
NOTICES = ("Assuming unrestricted shared filesystem", "Building DAG of jobs")
EXPONENT = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+")


class Engine:
    """The Snakemake that is reading or running our rules."""

    def __init__(self, workflow: Any) -> None:
        self._workflow, self._modifier = workflow, workflow.modifier
        self._folder = str(workflow.current_basedir).removesuffix("/rules")
        self.megabytes = sys.maxsize
        if self._modifier.modify_path("results") != "results":
            raise UserError(
                "ensembench's files cannot take a module's `prefix`. Set the study's `name` instead."
            )

    def read_study(self, config: Mapping[str, Any]) -> tuple[Path, Study]:
        """Snakemake reads YAML 1.1, in which 1e-3 is a text and `no` is false, so files are read again."""
        typed = [within_project(Path(path)) for path in self._workflow.overwrite_configfiles]
        declared = [Path(path) for path in self._workflow.configfiles[len(typed) :]]
        # Ours comes first, since it refuses a file whose aliases would take for ever to unfold.
        as_read = {path: read_mapping(path) and load_configfile(path) for path in [*declared, *typed]}
        from_files: dict[str, Any] = {}
        for content in as_read.values():
            from_files = merged(from_files, content)
        if self._modifier.skip_configfile and config.get("datasets") != from_files.get("datasets"):
            origin = within_project(Path(self._workflow.main_snakefile))
            return origin, validate_study(_as_yaml_1_2(config), f"{origin}: the module's config")
        # A study on the command line takes the place of the Snakefile's. Other files there are laid over it.
        studies = [path for path, content in as_read.items() if "datasets" in content]
        files = typed if set(studies) & set(typed) else [*filter(studies.__contains__, declared), *typed]
        changes = merged(_changes(config, from_files), self._workflow.config_settings.config)
        if not studies and "datasets" in changes:
            origin = within_project(Path(self._workflow.main_snakefile))
            return origin, validate_study(_as_yaml_1_2(changes), str(origin))
        if not studies and (DEFAULT_CONFIG.exists() or not typed):
            files = [DEFAULT_CONFIG, *files]
        named = [path for path in files if path.is_file() and "datasets" in read_mapping(path)] or files
        return named[-1], load_study(files, _as_yaml_1_2(changes))

    # What kind of call this is. Snakemake says so only once it builds the DAG.

    @property
    def leads(self) -> bool:
        """Whether this process schedules jobs, rather than running one for another or drawing a graph."""
        return self.is_main and self._workflow.executor_plugin is not None

    @property
    def is_main(self) -> bool:
        return bool(self._workflow.is_main_process)

    @property
    def acts(self) -> bool:
        return self.leads and not self._workflow.dryrun and not self._workflow.touch

    @property
    def is_local(self) -> bool:
        return self.is_main and bool(self._workflow.local_exec)

    @property
    def draws_rules(self) -> bool:
        return not self.leads and any(word.startswith(("--rulegraph", "--filegraph")) for word in sys.argv)

    @property
    def cores(self) -> int:
        return int(self._workflow.global_resources["_cores"].value or 1)

    @property
    def will_be_retried(self) -> bool:
        """Whether this is a cluster job that gets another attempt, with more memory, if it fails."""
        return not self.is_main and self._workflow.attempt <= int(os.environ.get(RETRIES_VARIABLE, 0))

    # The DAG.

    def is_forced(self, rule: str) -> bool:
        settings = self._workflow.dag_settings
        return self.is_main and (
            settings.forceall or self._modifier.modify_rulename(rule) in settings.forcerun
        )

    def force(self, outputs: Iterable[str]) -> None:
        if self.is_main:
            self._workflow.dag.forcefiles.update(outputs)

    def after_building(self, check: Callable[[], None]) -> None:
        self._workflow.dag.dag_processors.append(SimpleNamespace(process=check))

    def has_job_for(self, output: str) -> bool:
        """True also where the command line has cut the DAG short."""
        settings, jobs = self._workflow.dag_settings, self._workflow.dag.jobs
        return (
            not self.is_main
            or settings.until
            or settings.omit_from
            or any(output in job.output for job in jobs)
        )

    def can_make(self, path: str) -> bool:
        return any(rule.is_producer(path) for rule in self._workflow.rules)

    def has_passed(self, checkpoint_output: str) -> bool:
        return checkpoint_output in self._workflow.checkpoints.created_output

    @staticmethod
    def waiting_for(checkpoint_output: str) -> str:
        """As an input, it has the rule's input functions called again once the checkpoint has run."""
        return checkpoint_target(checkpoint_output)

    def skip(self, rule: str) -> None:
        """Have a rule with no output count as done unless one of its inputs is to be made."""
        if self._workflow.is_rule(name := self._modifier.modify_rulename(rule)):
            self._workflow.get_rule(name).norun = True

    def adapt(self, is_explained: Callable[[], bool]) -> None:
        """Fit Snakemake to keyed results and warm workers. Other rules in the workflow stay as they are."""
        workflow = self._workflow
        # A key says whether a result is current, and says so in a fresh clone too.
        for name in ("code_changed", "input_changed"):
            setattr(workflow.persistence, name, self._never_for_ours(getattr(workflow.persistence, name)))
        # So does the age of an input. `ancient` would say as much, but a job that is running, with its
        # output already there, then hides all the jobs after it, and the run ends early as a success.
        oldest_output = Job.output_mintime.fget

        async def for_ever() -> float:
            return math.inf

        Job.output_mintime = property(
            lambda job: for_ever() if self._is_keyed(job.rule) else oldest_output(job)
        )
        # Our writes are atomic, so a killed run leaves no incomplete file.
        incomplete = workflow.persistence.incomplete

        async def incomplete_of_others(job: Any) -> Any:
            return [] if self._is_keyed(job.rule) else await incomplete(job)

        workflow.persistence.incomplete = incomplete_of_others
        # Snakemake would start itself anew for each `run:`, which costs more than most fits.
        is_run = Job.is_run.fget
        Job.is_run = property(lambda job: is_run(job) and not self._is_ours(job.rule))
        if self.acts:
            os.environ[RETRIES_VARIABLE] = str(workflow.execution_settings.retries)
        if self.acts and self.is_local:
            # The limiter spares a cluster's queue. Here its timer would only delay the exit by a second.
            workflow.scheduling_settings.max_jobs_per_timespan = None
            self._keep_to_quotas()
            self._hush(is_explained)

    def _keep_to_quotas(self) -> None:
        workflow, quota, memory = self._workflow, proclimits.get_cpu_limit(), proclimits.get_memory_budget()
        if quota and self.cores == available_cpu_count():
            workflow.register_resource("_cores", min(self.cores, math.ceil(quota)))
        if "mem_mb" not in workflow.global_resources:
            total = memory.limit if memory else psutil.virtual_memory().total
            workflow.register_resource("mem_mb", int(MEMORY_SHARE * total / 1e6))
        self.megabytes = workflow.global_resources["mem_mb"].value

    def _is_ours(self, rule: Any) -> bool:
        return str(rule.snakefile).startswith((f"{self._folder}/rules/", f"{self._folder}/Snakefile")) and (
            "runner" in rule.run_func.__code__.co_names or rule.is_checkpoint or rule.norun
        )

    def _is_keyed(self, rule: Any) -> bool:
        return self._is_ours(rule) and not rule.is_checkpoint

    def _never_for_ours(self, changed: Callable[..., Any]) -> Callable[..., Any]:
        return lambda job, file=None: () if self._is_ours(job.rule) else changed(job, file=file)

    # The terminal and the end.

    def _hush(self, is_explained: Callable[[], bool]) -> None:
        """Keep notices of our own jobs off the terminal, and errors too once we have told the cause."""

        def is_shown(record: logging.LogRecord) -> bool:
            if record.levelno >= logging.ERROR:
                return not is_explained()
            rule = getattr(record, "rule_name", None)
            return rule is not None and not self._is_ours(self._workflow.get_rule(rule))

        for handler in () if self._workflow.output_settings.verbose else logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(is_shown)

    def leave(self, status: int) -> None:
        """Exit at once, with the jobs of the user's own rules. Snakemake has marked those as incomplete."""
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.terminate()
        if self._workflow.persistence is not None and self.acts:
            self._workflow.persistence.unlock()
        os._exit(status)


def _changes(config: Mapping[str, Any], from_files: Mapping[str, Any]) -> dict[str, Any]:
    """What the command line or the Snakefile's own code has set."""
    changes = {}
    for key, value in config.items():
        if key not in from_files or (value != from_files[key] and repr(value) != repr(from_files[key])):
            nests = isinstance(value, Mapping) and isinstance(from_files.get(key), Mapping)
            changes[key] = _changes(value, from_files[key]) if nests else value
    return changes


def _as_yaml_1_2(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_yaml_1_2(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(_as_yaml_1_2, value))
    return float(value) if isinstance(value, str) and EXPONENT.fullmatch(value) else value


def main(arguments: list[str]) -> int:
    """Snakemake's own command, without the notices that the workflow is too late to hush."""
    from snakemake.cli import args_to_api, parse_args

    with contextlib.redirect_stderr(io.StringIO()):
        parser, parsed = parse_args(arguments)
    logger.addFilter(lambda record: not str(record.msg).startswith(NOTICES))
    return 0 if args_to_api(parsed, parser) else 1
