"""The bridge from Snakemake's rules to a run: all that a rule asks, and all use of Snakemake's state."""

import atexit
import gc
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger

from ensembench.config.load import DEFAULT_CONFIG
from ensembench.errors import UserError
from ensembench.pipeline.console import Console
from ensembench.pipeline.machine import usable_megabytes
from ensembench.pipeline.run import Run
from ensembench.pipeline.study import StudyPlan
from ensembench.pipeline.task import Task
from ensembench.pipeline.verify import verify
from ensembench.project.prune import prune

GROUPED_BELOW_SECONDS = 30
THREADED_PRIORITY = 10**9
RUNTIME_MARGIN = 10
"""Costs are rough, and a cluster kills a job that passes its runtime."""


class Bridge:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._console = Console()
        with self._reporting(SystemExit):
            configs = [Path(path) for path in workflow.overwrite_configfiles] or [DEFAULT_CONFIG]
            self._run = Run(
                StudyPlan(configs, workflow.config_settings.config), self._console, self._is_forced
            )
        self.layout = self._run.plan.layout
        self.output, self.log, self.transcript = self.layout.output, self.layout.log, self.layout.transcript
        self.audited = str(self.layout.state / "audited")
        self._has_begun = False
        self._memory = sys.maxsize
        signal.signal(signal.SIGINT, self._interrupt)
        atexit.register(self._run.workers.close)
        atexit.register(gc.freeze)  # Collecting all of Snakemake's objects would only delay the exit.

    # What the rules declare.

    def needs(self, rule: str) -> Callable[[Any], list[str]]:
        """A job's inputs: the outputs of the jobs that must run first. Stored results are found by key."""
        return lambda wildcards: [
            ancient(path) for path in self._run.backlog.targets(self._job(rule, wildcards)[0].needs)
        ]

    def threads(self, rule: str) -> Callable[[Any], int]:
        return lambda wildcards: self._job(rule, wildcards)[0].threads

    def megabytes(self, rule: str) -> Callable[[Any], int]:
        # A job that might need more than the machine has is run alone rather than refused.
        return lambda wildcards: min(self._job(rule, wildcards)[0].megabytes, self._memory)

    def minutes(self, rule: str) -> Callable[[Any], int]:
        def declared(wildcards: Any) -> int:
            job = self._job(rule, wildcards)
            return 1 + math.ceil(sum(task.timeout or RUNTIME_MARGIN * task.seconds for task in job) / 60)

        return declared

    def priority(self, rule: str) -> Callable[[Any], int]:
        """The longest jobs go first, so that none is left to run alone at the end.

        Before even those go the ones with several threads, which a core at a time coming free would starve.
        """

        def declared(wildcards: Any) -> int:
            job = self._job(rule, wildcards)
            seconds = sum(task.seconds + (task.serves.seconds if task.serves else 0) for task in job)
            return int(1000 * seconds) + THREADED_PRIORITY * (job[0].threads > 1)

        return declared

    def group(self, rule: str) -> Callable[[Any], str | None]:
        """On a cluster, small jobs of one rule share an allocation."""
        return lambda wildcards: rule if self._seconds(rule, wildcards) < GROUPED_BELOW_SECONDS else None

    def tables(self, _: Any) -> list[str]:
        self._begin()
        return self._run.backlog.targets(task.series for task in self._run.plan.early_tasks)

    def nothing(self, _: Any) -> list[str]:
        self._begin()
        return []

    def study(self, checkpoints: Any) -> Callable[[Any], list[str]]:
        def targets(_: Any) -> list[str]:
            self._begin()
            if not self._run.is_audited:
                checkpoints.audit.get()
                self._run.audit()
            late = dict.fromkeys(task.series for task in self._run.plan.late_tasks)
            return self._run.backlog.targets(late)

        return targets

    # What the rules run.

    def dispatch(self, output: Any, threads: int, log: Any) -> None:
        with self._reporting(RuntimeError):
            self._run.do(output[0], threads, Path(log[0]))

    def audit(self, log: Any) -> None:
        with self._console.copying_to(Path(log[0])), self._reporting(RuntimeError):
            self._run.audit()
            if "all" in self._targets:
                self._run.announce()

    def conclude(self, log: Any) -> None:
        with self._console.copying_to(Path(log[0])), self._reporting(RuntimeError):
            self._run.conclude()

    def verify(self, log: Any, threads: int, everything: bool) -> None:
        with self._console.copying_to(Path(log[0])), self._reporting(RuntimeError):
            self._console.answer(verify(self._run, threads, everything))

    def prunable(self, _: Any) -> list[str]:
        """Snakemake runs no rule's body in a dry run, so the listing is made here."""
        self._begin()
        if self._workflow.dryrun:
            with self._reporting(SystemExit):
                self._console.answer(prune(self._run.plan, remove=False))
        return []

    def prune(self, log: Any) -> None:
        with self._console.copying_to(Path(log[0])), self._reporting(RuntimeError):
            self._console.answer(prune(self._run.plan, remove=True))

    def start(self) -> None:
        if self._workflow.local_exec:
            # The limiter spares a cluster's queue. Here its timer would only delay the exit by a second.
            self._workflow.scheduler.job_rate_limiter = None

    # Inner workings.

    @property
    def _targets(self) -> set[str]:
        return set(self._workflow.dag_settings.targets) or {"all"}

    def _begin(self) -> None:
        """Called as the DAG is built, since until then Snakemake does not say whether this is a dry run."""
        if self._has_begun:
            return
        self._has_begun = True
        workflow, run = self._workflow, self._run
        leads = workflow.is_main_process and workflow.executor_plugin is not None
        acts, studies = leads and not workflow.dryrun, "all" in self._targets
        with self._reporting(SystemExit):
            if acts:
                run.lock()
                if not self._targets & {"verify", "verify_all", "prune"}:
                    # A failure is cleared only by a run that will try it again.
                    finalises = any("/finalise/" in target for target in self._targets)
                    run.take_over("*" if studies else "finalise" if finalises else None)
            elif workflow.is_main_process:
                run.note_failures()
            if acts and workflow.local_exec:
                self._adapt_to_this_machine()
            run.backlog.add(run.plan.early_tasks)
            if not run.backlog.pending():
                run.audit()
            if leads and run.backlog.pending() and "prune" not in self._targets:
                if acts and workflow.local_exec:
                    run.workers.warm(min(workflow.cores, 8, len(run.backlog.pending())))
                run.check_models()
                if studies and run.is_audited:
                    run.announce()
                elif acts:
                    self._console.expect(len(run.backlog.pending()))

    def _adapt_to_this_machine(self) -> None:
        workflow = self._workflow
        if not workflow.output_settings.verbose:
            self._console.hush(logger)
        if "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", usable_megabytes())
        self._memory = workflow.global_resources["mem_mb"].value

    def _is_forced(self, rule: str) -> bool:
        settings = self._workflow.dag_settings
        return self._workflow.is_main_process and (settings.forceall or rule in settings.forcerun)

    def _job(self, rule: str, wildcards: Any) -> list[Task]:
        self._begin()
        run, output = self._run, self.output(rule).format(key=wildcards.key, file=wildcards.file)
        with self._reporting(SystemExit):
            if output not in run.backlog and run.plan.is_prepared:
                run.backlog.add(run.plan.final_tasks if rule == "finalise" else run.plan.late_tasks)
            if output not in run.backlog:
                raise UserError(
                    f"{output} is not part of this study now. If its code or data changed, run again."
                )
        return run.backlog.job(output)

    def _seconds(self, rule: str, wildcards: Any) -> float:
        return sum(task.seconds for task in self._job(rule, wildcards))

    @contextmanager
    def _reporting(self, stop: type[BaseException]) -> Iterator[None]:
        """Tell the user of a fault in our own words, and then stop Snakemake without its traceback."""
        try:
            yield
        except (UserError, OSError) as error:
            self._console.fail(str(error))
            raise stop(1) from None

    def _interrupt(self, number: int, frame: Any) -> None:
        self._run.workers.close()
        self._console.fail("Stopped. Finished work is kept: run the same command to go on.")
        if self._workflow.local_exec:
            os._exit(130)  # Every write is atomic, so there is nothing to wait for.
        raise KeyboardInterrupt  # Snakemake then cancels the cluster's jobs.
