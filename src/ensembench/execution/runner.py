"""The rules' bodies: each hands its step to a worker, and turns a fault into a record or a message."""

import atexit
import contextlib
import gc
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from ensembench.errors import SettingError, UserError
from ensembench.execution import worker
from ensembench.execution.announce import announcements
from ensembench.execution.dag import Dag
from ensembench.execution.launch import COMMAND_VARIABLE
from ensembench.execution.workers import WorkerKilledError, Workers, WorkFailedError, WorkTimedOutError
from ensembench.pipeline import report, steps
from ensembench.pipeline.budget import BEGAN_VARIABLE, Budget
from ensembench.pipeline.jobs import Job, Step
from ensembench.pipeline.plan import StudyPlan
from ensembench.store import archive, retry, trust
from ensembench.store.layout import ONLY_FILE
from ensembench.store.provenance import FILE, read_provenance

Log = Sequence[str]


class Runner:
    def __init__(self, dag: Dag, on_report: Callable[[StudyPlan], None]) -> None:
        self._dag, self._engine, self._console, self._layout = dag, dag.engine, dag.console, dag.layout
        self._on_report = on_report
        self._announced: set[str] = set()
        self._timed_out: dict[str, WorkFailedError] = {}
        self._budget: Budget | None = None
        self._has_checked = False
        self.workers = Workers()
        dag.before_fitting = self._before_fitting
        atexit.register(self.workers.close)
        atexit.register(gc.freeze)  # Collecting all of Snakemake's objects would only delay the exit.
        with contextlib.suppress(ValueError):  # Only the main thread can.
            signal.signal(signal.SIGINT, self._interrupt)

    def run(self, step: Step, wildcards: Any, threads: int, log: Log) -> None:
        """Compute each missing result of a job. Each is stored at once, so an interruption costs only one."""
        job = self._dag.job(wildcards)
        assert step is job.step
        is_provisional = any(map(retry.files_in, {Path(own.folder) for own in job.needs}))
        with self._explaining(job, log):
            for path in self._dag.missing(job):
                self._console.start(f"{job.rule} {job.label}")
                self._attempt(job, Path(path), threads, Path(log[0]), is_provisional)
                self._console.advance(job.seconds)
        if step is steps.finalise:
            trust.remember(Path(job.path))
        self._dag.forced.discard(job.path)

    def write(self, step: Step, log: Log) -> None:
        """Make the outputs that have fixed paths."""
        plan = self._dag.plan
        if step is report.report:
            command = os.environ.get(COMMAND_VARIABLE) or report.typed_command()
            given = replace(plan.report_job.arguments[ONLY_FILE], command=command)
            job = replace(plan.report_job, arguments={ONLY_FILE: given})
        else:
            job = plan.splits if step is report.splits else plan.predictions
        with self._explaining(job, log):
            self._console.start(job.rule)
            result = self.workers.call(worker.compute, job.only(), 1, log=Path(log[0]))
            if step is report.report and not result.failures:
                worker.store(Path(job.path), result)

    def offer(self, file: str, log: Log) -> None:
        with self._talking(log):
            if not Path(file).exists():
                raise UserError(f"The report has no {file}. {self._layout.report / FILE} lists its files.")
        Path(file).touch()

    def plan_jobs(self, log: Log) -> None:
        with self._talking(log):
            self._dag.pass_checkpoint()

    def conclude(self, log: Log) -> None:
        """Print the leaderboard, and fail if any model did."""
        with self._talking(log):
            record = read_provenance(self._layout.report)
            assert record is not None
            self._on_report(self._dag.replan() if self._dag.plan.runs_user_code else self._dag.plan)
            self._dag.inventory.mark_checked()
            self._console.answer(
                f"\n{record.summary.rstrip()}\n\nReport: {self._layout.report / 'index.html'}"
            )
            if record.failures:
                advice = f"Details are under {self._layout.logs}/. The next run retries only what failed."
                # The summary has named a suite's unusable tables, which come last.
                of_models = record.failures[: len(record.failures) - len(record.unusable)]
                raise UserError("\n".join([*of_models, advice]))

    def answer(self, question: Callable[[StudyPlan], str], log: Log) -> None:
        with self._talking(log):
            self._console.answer(question(self._dag.plan))

    def _before_fitting(self) -> None:
        """Check the study, spend its budget, and tell the user of the jobs that are new to the plan."""
        dag, engine, plan = self._dag, self._engine, self._dag.plan
        has_work = bool(dag.pending(plan.jobs)) or plan.awaits_allotment
        if engine.acts and engine.is_local and has_work:
            self.workers.warm()
        if plan.is_prepared and has_work:
            self._check(plan)
        if engine.acts and plan.awaits_allotment:
            plan = self._spend(plan)
        pending = dag.pending({job.path: job for job in (*plan.jobs, *plan.awaited)}.values())
        if plan.is_prepared and (new := [job for job in pending if job.path not in self._announced]):
            missing, cores = {job: dag.missing(job) for job in new}, engine.cores * engine.is_local
            for line in announcements(plan, missing, dag.failed, self._announced, cores):
                self._console.say(line)
            self._announced.update(job.path for job in new)
        if engine.acts and not self._budget:
            later = sum(own.later_seconds for own in plan.datasets.values())
            self._console.expect(later + sum(job.total_seconds for job in pending), is_known=plan.is_prepared)

    def _check(self, plan: StudyPlan) -> None:
        if not self._has_checked and (job := plan.check):
            self._has_checked = True
            try:
                self.workers.call(worker.compute, job, 1, log=self._layout.logs / "check.log")
            except (SettingError, WorkFailedError) as error:
                raise UserError(f"{plan.config}: {error}") from None

    def _spend(self, plan: StudyPlan) -> StudyPlan:
        if not self._engine.is_local:
            raise UserError("A `budget` is for one machine: on a cluster it would be spent in the queue.")
        if self._budget is None:
            began = float(os.environ.get(BEGAN_VARIABLE) or psutil.Process().create_time())
            self._budget = Budget(plan, began, self._engine.cores, self._dag.is_stored)
            self._console.expect_until(self._budget.end)
        plan.budget_round = plan.budget_round or self._budget.next_round()
        if plan.budget_round:
            return plan
        self._budget.close()
        return self._dag.replan()

    def _attempt(self, job: Job, path: Path, threads: int, log: Path, is_provisional: bool) -> None:
        budget, began = self._budget, time.monotonic()
        allowed = budget.seconds_allowed(job) if budget else None
        timeout = min((own for own in (job.timeout, allowed) if own is not None), default=None)
        try:
            if job.key in self._timed_out:
                raise self._timed_out[job.key]  # Its other splits would only wait as long again.
            if timeout is not None and timeout <= 0:
                raise WorkTimedOutError("the budget ran out")
            if job.failure is steps.Unusable and is_provisional:
                raise WorkFailedError(archive.load(Path(job.needs[0].path), tuple[steps.Unusable])[0].reason)
            retry.unmark(path)
            one = job.only(path.name)
            self.workers.call(
                worker.perform, one, threads, self._layout, is_provisional, log=log, timeout=timeout
            )
        except (WorkFailedError, SettingError) as error:
            is_bad_input = isinstance(error, SettingError) and job.failure is not steps.Unusable
            needs_memory = isinstance(error, WorkerKilledError) and self._engine.will_be_retried
            if job.failure is None or is_bad_input or needs_memory or self.workers.closed:
                raise
            status = "timeout" if isinstance(error, WorkTimedOutError) else "failed"
            if isinstance(error, WorkTimedOutError):
                self._timed_out[job.key] = error
                if budget and allowed is not None and timeout == allowed:
                    budget.cut(job, path)
            reason = error.message if isinstance(error, SettingError) else str(error)
            worker.store(path, (job.failure(status, reason),), is_provisional=True)
        else:
            if budget:
                budget.note(job, time.monotonic() - began)

    @contextlib.contextmanager
    def _explaining(self, job: Job, log: Log) -> Iterator[None]:
        with self._console.explaining(RuntimeError):
            try:
                yield
            except archive.DamagedError as error:
                message = f"{error} Run the same command again, to make it anew."
                error.path.unlink(missing_ok=True)
                raise UserError(message) from None
            except SettingError as error:
                raise UserError(
                    f"{self._dag.config}: {error.within(job.place) if job.place else error}"
                ) from None
            except WorkFailedError as error:
                if self.workers.closed:
                    raise RuntimeError from None  # We killed the worker, and have said why.
                raise UserError(f"{job.rule} {job.label} failed: {error}. Details are in {log[0]}") from None

    @contextlib.contextmanager
    def _talking(self, log: Log) -> Iterator[None]:
        with self._console.copying_to(Path(log[0])), self._console.explaining(RuntimeError):
            yield

    def _interrupt(self, number: int, frame: Any) -> None:
        self.workers.close()
        with contextlib.suppress(OSError):
            self._console.fail("Stopped. Finished work is kept: run the same command to go on.")
        if self._engine.is_local:
            self._engine.leave(130)  # Every write is atomic, so there is nothing to wait for.
        raise KeyboardInterrupt  # Snakemake then cancels the cluster's jobs.
