"""What the rules tell Snakemake: each job's inputs and resources, looked up in the plan.

Snakemake decides what runs, from which files are missing. It cannot see that a file is damaged, is the last
run's failure, or is a report of other results, so the jobs that make those are forced.
"""

import math
import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ensembench.errors import UserError
from ensembench.execution.console import Console
from ensembench.execution.engine import Engine
from ensembench.pipeline import report, steps
from ensembench.pipeline.dataset_plan import Context
from ensembench.pipeline.jobs import Job, Step
from ensembench.pipeline.plan import StudyPlan, with_suites
from ensembench.store import archive, retry, trust, user_code
from ensembench.store.files import digest
from ensembench.store.layout import ONLY_FILE, REPORT_FILES, STATE, Layout

GROUPED_BELOW_SECONDS = 30
URGENT = 10**9
RUNTIME_MARGIN = 10
"""Estimates are rough, and a cluster kills a job that passes its runtime."""
CLUSTER_MEGABYTES = 450
"""For the Snakemakes that a cluster job runs around the worker."""


@cache
def take_lock() -> FileLock:
    """The system releases this lock however the process ends, so none is ever left behind."""
    lock = FileLock(STATE.with_suffix(".lock"), timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(
            "Another ensembench run is under way in this folder. Wait for it, or stop it."
        ) from None
    return lock


def input_function(method: Callable[["Dag", Any], list[str]]) -> Callable[["Dag", Any], list[str]]:
    """For a local rule. A Snakemake that was started to run one other job has no need of its inputs."""

    @wraps(method)
    def explained(dag: "Dag", wildcards: Any) -> list[str]:
        with dag.console.explaining(SystemExit):
            dag.begin()
            return method(dag, wildcards) if dag.engine.is_main else []

    return explained


class Dag:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self.console = Console()
        with self.console.explaining(SystemExit):
            self.engine = Engine(workflow)
            self.config, study = self.engine.read_study(config)
            self._context = Context(with_suites(study, self.config), self.is_stored, self._is_ready)
        self.layout = Layout(study.name)
        self.report_files = [f"{self.layout.report}/{name}" for name in REPORT_FILES]
        self.inventory = archive.Inventory(self.layout)
        self.before_fitting: Callable[[], None] = lambda: None
        """Called whenever the plan may have grown, if fits are wanted."""
        self.failed: set[str] = set()
        """The last run's provisional results."""
        self.forced: set[str] = set()
        self._plan: StudyPlan | None = None
        self._jobs: dict[tuple[str, str], Job] = {}
        self._outputs: dict[str, str] = {}
        self._sources: dict[str, str] = {}
        self._rounds: list[list[Job]] = []
        self._rounds_done = 0
        self._expected: str | None = None
        self._has_begun = self._wants_fits = False
        self._waits_for_sources = True

    # The rules with keyed results.

    def output_of(self, *makers: Step) -> Callable[[Any], list[str]]:
        """The results of these steps that a job reads."""
        return lambda wildcards: self._inputs(own for own in self.job(wildcards).needs if own.step in makers)

    def sources(self, wildcards: Any) -> list[str]:
        """Snakemake would take braces in a name for a wildcard."""
        sources = self.job(wildcards).sources
        return [path for path in sources if "{" not in path and self._waits_for_sources]

    def threads(self, wildcards: Any) -> int:
        return min(self.job(wildcards).threads, self.engine.cores if self.engine.is_local else 1024)

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        wanted = self.job(wildcards).megabytes * 2 ** (attempt - 1)
        # A job that might need more than the machine has is run alone rather than refused.
        return min(wanted, self.engine.megabytes) if self.engine.is_local else wanted + CLUSTER_MEGABYTES

    def minutes(self, wildcards: Any, attempt: int) -> int:
        job = self.job(wildcards)
        each = min(RUNTIME_MARGIN * job.seconds * 4 ** (attempt - 1), job.timeout or math.inf)
        return attempt + math.ceil(len(job.arguments) * each / 60)

    def priority(self, wildcards: Any) -> int:
        """The longest jobs go first, so that none is left to run alone at the end.

        Before even those go the ones with several threads, which a core at a time coming free would starve.
        A budget's fits go in order of worth, since the last of them may be cut off.
        """
        job = self.job(wildcards)
        keys = [own.key for own in self.plan.budget_round]
        if job.key in keys:
            return len(keys) - keys.index(job.key)
        seconds = job.seconds * len(job.arguments) * (2 if job.step is steps.inner_fit else 1)
        return int(1000 * seconds) + URGENT * (job.threads > 1)

    def group(self, wildcards: Any) -> str | None:
        """On a cluster, small jobs of one rule share an allocation."""
        job = self.job(wildcards)
        return job.rule if job.total_seconds < GROUPED_BELOW_SECONDS else None

    # The rules with fixed paths, and the checkpoints.

    @input_function
    def report_inputs(self, _: Any) -> list[str]:
        if self.engine.draws_rules and not self.plan.is_complete:
            return self._inputs([self.plan.sketch()])
        if waiting := self._until(lambda plan: plan.is_complete):
            self._make_way()
            return waiting
        plan, record = self.plan, self.plan.current_record()
        pending = self.pending(plan.jobs)
        is_whole = record and record.is_whole(self.layout.report) and self.is_stored(plan.report_job.path)
        if pending or not is_whole:
            self._make_way()
            self.engine.force(self.report_files)
        elif not self.engine.acts:
            self.engine.skip("all")
        # A missing result is made again even where all that was built on it is still there.
        served = {own.path for job in pending for own in job.needs}
        return self._inputs([*plan.report_job.needs, *(job for job in pending if job.path not in served)])

    @input_function
    def final_models(self, _: Any) -> list[str]:
        """A budget includes the winner's fit on all rows."""
        if not self._context.study.budget or self.engine.draws_rules:
            return []
        return self._until(lambda plan: plan.winners is not None) or self._inputs(
            filter(
                None,
                (self.plan.datasets[name].final_job(own) for name, own in (self.plan.winners or {}).items()),
            )
        )

    @input_function
    def predictions_inputs(self, _: Any) -> list[str]:
        return self._until(lambda plan: plan.is_complete) or self._parquet_inputs(self.plan.predictions)

    @input_function
    def splits_inputs(self, wildcards: Any) -> list[str]:
        return self.every_split(wildcards) or self._parquet_inputs(self.plan.splits)

    @input_function
    def every_split(self, _: Any) -> list[str]:
        return self._until(lambda plan: plan.is_prepared, wants_fits=False)

    def source(self, wildcards: Any) -> str:
        return self._sources[wildcards.key]

    def awaited(self, wildcards: Any) -> list[str]:
        return self._inputs(self._rounds[int(wildcards.round)])

    def nothing(self, listing: Callable[[StudyPlan], str] | None = None) -> Callable[[Any], list[str]]:
        """Snakemake runs no rule's body in a dry run, so a `listing` of what one would do is printed here."""

        @input_function
        def no_input(dag: Dag, _: Any) -> list[str]:
            if listing and dag.engine.leads and not dag.engine.acts:
                dag.console.answer(listing(dag.plan))
            return []

        return lambda wildcards: no_input(self, wildcards)

    # The plan.

    def begin(self) -> None:
        """Called as the DAG is built, since until then Snakemake does not say whether this is a dry run."""
        if self._has_begun:
            return
        self._has_begun = True
        self.engine.adapt(is_explained=lambda: self.console.has_explained_failure)
        self.engine.after_building(self._require_report_job)
        if not self.engine.acts:
            return
        take_lock()
        shutil.rmtree(self.layout.scratch, ignore_errors=True)
        for folder in (self.layout.results, self.layout.raw):
            folder.mkdir(parents=True, exist_ok=True)
        for pickled in self.layout.results.glob(f"finalise/*/{ONLY_FILE}"):
            # Left in place, it would be vouched for by the next commit of `dvc.lock`.
            if archive.is_ours(pickled) and not trust.is_trusted(pickled):
                pickled.unlink()
        for name in user_code.shadowing_files():
            self.console.say(
                f"{name} here has the name of a Python library, which is used instead. Rename it."
            )

    @property
    def plan(self) -> StudyPlan:
        if self._plan is None or any(map(self._is_ready, self._plan.awaited_sources)):
            return self.replan()
        return self._plan

    def replan(self) -> StudyPlan:
        try:
            self._plan = StudyPlan(self.config, self._context)
        except archive.DamagedError as error:
            if not (self.engine.acts and error.path.exists()):
                raise
            error.path.unlink()
            return self.replan()
        return self._plan

    def pass_checkpoint(self) -> None:
        self.replan()
        if self._wants_fits:
            self.before_fitting()
        self._rounds_done += 1

    def _until(self, is_known: Callable[[StudyPlan], bool], wants_fits: bool = True) -> list[str]:
        """What must run before the plan reaches that far: a checkpoint, and what can go on meanwhile."""
        if wants_fits and not self._wants_fits:
            self._wants_fits = True
            self._retry_failures()
        if wants_fits and self.engine.leads:
            self.before_fitting()
        plan, is_between_rounds = self.plan, len(self._rounds) == self._rounds_done
        if is_known(plan):
            return []
        if plan.awaited_sources and is_between_rounds:
            marks = {self._mark_of(source): source for source in plan.awaited_sources}
            self.engine.force(own for own in marks if not (Path(own).exists() and Path(marks[own]).exists()))
        else:
            self._rounds += [plan.awaited] * is_between_rounds
            marks = {f"{self.layout.scratch}/plan_jobs/{self._rounds_done}": ""}
            self.engine.force(marks)
        return [*self._inputs(job for job in plan.jobs if job.lasts), *map(self.engine.waiting_for, marks)]

    def _retry_failures(self) -> None:
        if failed := retry.marked(self.layout.results):
            self.failed = {path.as_posix() for path in failed}
            if self.engine.acts:
                retry.clear(self.layout.results)
            self._outputs.clear()
            self.replan()

    def _make_way(self) -> None:
        self._expected = self.report_files[0]
        if self.engine.acts:
            for note in report.ReportFolder(self.layout).make_way(REPORT_FILES):
                self.console.say(note)

    def _require_report_job(self) -> None:
        """Where a job's inputs cannot be made, Snakemake silently makes do with its old outputs."""
        with self.console.explaining(SystemExit):
            if self._expected and not self.engine.has_job_for(self._expected):
                raise UserError(
                    f"The report is out of date, and some input of it cannot be made. "
                    f"`snakemake --dry-run {self._expected}` says which."
                )

    def _parquet_inputs(self, table: Job) -> list[str]:
        given = table.arguments[ONLY_FILE]
        if self.pending(table.needs) or report.parquet_key(given.path) != given.key:
            self.engine.force([str(given.path)])
        return self._inputs(table.needs)

    def _mark_of(self, source: str) -> str:
        self._sources[key := digest(source)] = source
        return f"{self.layout.state}/await_source/{key}"

    def _is_ready(self, source: str) -> bool:
        engine = self.engine
        if not engine.can_make(source):
            return True
        return engine.has_passed(self._mark_of(source)) or (
            not self._waits_for_sources and Path(source).exists()
        )

    # Jobs and their files.

    def is_stored(self, path: str) -> bool:
        if "/finalise/" in path and not trust.is_trusted(Path(path)):
            return False
        return self.inventory.has(path) and (self.engine.acts or path not in self.failed)

    def missing(self, job: Job) -> list[str]:
        return [path for path in job.paths if job.path in self.forced or not self.is_stored(path)]

    def pending(self, jobs: Iterable[Job]) -> list[Job]:
        return [job for job in jobs if job.lasts and self._output(job) and self.missing(job)]

    def job(self, wildcards: Any) -> Job:
        key, *file = wildcards
        name = key, f"{file[0]}.npz" if file else ONLY_FILE
        if name not in self._jobs:
            with self.console.explaining(SystemExit):
                self.begin()
                job = self._find(*name)
                self._output(job)
                self._jobs[name] = job
        return self._jobs[name]

    def _find(self, key: str, file: str) -> Job:
        """A job that was asked for by its path, as every cluster job is."""
        # Its key came from the sources as they are, so there is no rule to wait for.
        self._waits_for_sources = False
        for jobs in (lambda: self.plan.jobs, lambda: self.plan.final_jobs):
            for job in (own for whole in jobs() for own in (whole, *whole.needs)):
                if job.folder.endswith(f"/{key}") and file in job.arguments:
                    return job
        raise UserError(f"{key}/{file} is no longer in this study. Run the study again.")

    def _inputs(self, jobs: Iterable[Job]) -> list[str]:
        return list(dict.fromkeys(map(self._output, jobs)))

    def _output(self, job: Job) -> str:
        """The file by which Snakemake knows a job: the last missing one of its batch, or else the last."""
        if job.path not in self._outputs:
            engine = self.engine
            if engine.is_forced(job.rule) or any(
                self._output(own) and own.path in self.forced for own in job.needs
            ):
                self.forced.add(job.path)
            missing = self.missing(job)
            self._outputs[job.path] = output = (missing or job.paths)[-1]
            self._jobs[Path(job.folder).name, Path(output).name] = job
            if missing and Path(output).exists():
                engine.force([output])
            # A cluster job is not told what was forced, and would take these for done.
            for path in missing if engine.acts and not engine.is_local else ():
                Path(path).unlink(missing_ok=True)
        return self._outputs[job.path]
