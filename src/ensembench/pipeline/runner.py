"""What the rules call: each job's inputs and resources from the plan, and its step run by a worker.

Snakemake decides what runs, from which files are missing. The runner removes the results that must not
count as present, which are damaged ones and the last run's failures.
"""

import atexit
import contextlib
import gc
import math
import os
import shutil
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout
from snakemake.io import ancient

from ensembench.errors import SettingError, UserError
from ensembench.pipeline import report, steps, worker
from ensembench.pipeline.announce import announcements
from ensembench.pipeline.budget import Budget
from ensembench.pipeline.console import Console
from ensembench.pipeline.dataset import Context
from ensembench.pipeline.engine import Engine
from ensembench.pipeline.jobs import Job, Step
from ensembench.pipeline.launch import BEGAN_VARIABLE
from ensembench.pipeline.plan import StudyPlan, with_suites
from ensembench.pipeline.workers import WorkerKilledError, Workers, WorkFailedError, WorkTimedOutError
from ensembench.store import archive, retry, trust, user_code
from ensembench.store.files import digest
from ensembench.store.layout import ONLY_FILE, REPORT_FILES, STATE, Layout
from ensembench.store.provenance import read_provenance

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


class Runner:
    def __init__(
        self, workflow: Any, config: Mapping[str, Any], on_start: Callable[[StudyPlan], None]
    ) -> None:
        self.console, self.workers, self._on_start = Console(), Workers(), on_start
        atexit.register(self.workers.close)
        atexit.register(gc.freeze)  # Collecting all of Snakemake's objects would only delay the exit.
        with self.reporting(SystemExit):
            self._engine = Engine(workflow)
            self._config, study = self._engine.read_study(config)
            self._context = Context(with_suites(study, self._config), self._is_stored, self._is_ready)
        self.layout = Layout(study.name)
        self.report_files = [f"{self.layout.report}/{name}" for name in REPORT_FILES]
        self._inventory = archive.Inventory(self.layout)
        self._plan: StudyPlan | None = None
        self._jobs: dict[tuple[str, str], Job] = {}
        self._outputs: dict[str, str] = {}
        self._forced: set[str] = set()
        self._failed: set[str] = set()
        self._announced: set[str] = set()
        self._timed_out: dict[str, WorkFailedError] = {}
        self._sources: dict[str, str] = {}
        self._rounds: list[list[Job]] = []
        self._rounds_done = 0
        self._budget: Budget | None = None
        self._has_begun = self._retries = self._has_checked = False
        with contextlib.suppress(ValueError):  # Only the main thread can.
            signal.signal(signal.SIGINT, self._interrupt)

    # The inputs and resources of a rule with keyed results.

    def output_of(self, *makers: Step) -> Callable[[Any], list[str]]:
        """The results of these steps that a job reads. Its key covers them, so their age does not matter."""
        return lambda wildcards: self._as_inputs(
            own for own in self._job(wildcards).needs if own.step in makers
        )

    def sources(self, wildcards: Any) -> list[str]:
        return [ancient(path) for path in self._job(wildcards).sources]

    def threads(self, wildcards: Any) -> int:
        return self._job(wildcards).threads

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        wanted = self._job(wildcards).megabytes * 2 ** (attempt - 1)
        # A job that might need more than the machine has is run alone rather than refused.
        return min(wanted, self._engine.megabytes) if self._engine.is_local else wanted + CLUSTER_MEGABYTES

    def minutes(self, wildcards: Any, attempt: int) -> int:
        job = self._job(wildcards)
        each = min(RUNTIME_MARGIN * job.seconds * 4 ** (attempt - 1), job.timeout or math.inf)
        return attempt + math.ceil(len(job.arguments) * each / 60)

    def priority(self, wildcards: Any) -> int:
        """The longest jobs go first, so that none is left to run alone at the end.

        Before even those go the ones with several threads, which a core at a time coming free would starve.
        """
        job = self._job(wildcards)
        seconds = job.seconds * len(job.arguments) * (2 if job.step is steps.inner_fit else 1)
        return int(1000 * seconds) + URGENT * (job.threads > 1)

    def group(self, wildcards: Any) -> str | None:
        """On a cluster, small jobs of one rule share an allocation."""
        job = self._job(wildcards)
        return job.rule if job.total_seconds < GROUPED_BELOW_SECONDS else None

    # The inputs of the rules with fixed paths, and of the checkpoints.

    def report_inputs(self, _: Any) -> list[str]:
        with self.reporting(SystemExit):
            if self._engine.draws_rules and not self.plan.is_complete:
                return self._as_inputs([self.plan.sketch()])
            if waiting := self._until(lambda plan: plan.is_complete, fits=True):
                self._make_way()
                return waiting
            plan, record = self.plan, self.plan.current_record()
            wanted = [job for job in plan.jobs if job.lasts and self._is_pending(job)]
            if wanted or not (
                record and record.is_whole(self.layout.report) and self._is_stored(plan.report_job.path)
            ):
                self._make_way()
                self._engine.force(self.report_files)
            elif not self._engine.acts:
                with contextlib.suppress(Exception):  # A module's user may have left this rule out.
                    self._engine.skip("all")
            # A missing result that a stored evaluation no longer needs is made again all the same.
            scored = [
                job
                for own in plan.datasets.values()
                if not self._is_pending(own.evaluation_job)
                for job in own.jobs.values()
            ]
            return self._as_inputs([*plan.report_job.needs, *(job for job in scored if job in wanted)])

    def final_models(self, _: Any) -> list[str]:
        """A budget includes the fit on all rows."""
        if not self._context.study.budget or self._engine.draws_rules:
            return []
        with self.reporting(SystemExit):
            if waiting := self._until(lambda plan: plan.winners is not None, fits=True):
                return waiting
            winners = (self.plan.winners or {}).items()
            jobs = [self.plan.datasets[name].final_job(winner) for name, winner in winners if winner]
            return self._as_inputs(filter(None, jobs))

    def predictions_inputs(self, _: Any) -> list[str]:
        with self.reporting(SystemExit):
            if waiting := self._until(lambda plan: plan.is_complete, fits=True):
                return waiting
            makers = (steps.prepare, steps.split, steps.fit, steps.combine, steps.import_predictions)
            return self._table_inputs(
                self.plan.predictions, [job for job in self.plan.jobs if job.step in makers]
            )

    def splits_inputs(self, _: Any) -> list[str]:
        with self.reporting(SystemExit):
            return self.tables(_) or self._table_inputs(
                self.plan.splits, [job for job in self.plan.jobs if job.step in (steps.prepare, steps.split)]
            )

    def tables(self, _: Any) -> list[str]:
        with self.reporting(SystemExit):
            return self._until(lambda plan: plan.is_prepared, fits=False)

    def source(self, wildcards: Any) -> str:
        return self._sources[wildcards.key]

    def awaited(self, wildcards: Any) -> list[str]:
        return self._as_inputs(self._rounds[int(wildcards.round)])

    def nothing(self, _: Any) -> list[str]:
        with self.reporting(SystemExit):
            self._begin()
        return []

    def listing(self, describe: Callable[[StudyPlan], str]) -> Callable[[Any], list[str]]:
        """No input. Snakemake runs no rule's body in a dry run, so what one would do is listed here."""

        def list_in_dry_run(_: Any) -> list[str]:
            with self.reporting(SystemExit):
                self._begin()
                if self._engine.leads and not self._engine.acts:
                    self.console.answer(describe(self.plan))
            return []

        return list_in_dry_run

    # The rules' bodies.

    def run(self, step: Step, wildcards: Any, threads: int, log: Sequence[str]) -> None:
        """Compute each missing result of a job. Each is stored at once, so an interruption costs only one."""
        job = self._job(wildcards)
        is_provisional = any(map(retry.files_in, {Path(own.folder) for own in job.needs}))
        with self.reporting(RuntimeError):
            for path, given in zip(job.paths, job.arguments.values(), strict=True):
                if job.path in self._forced or not self._is_stored(path):
                    self.console.start(f"{job.rule} {job.label}")
                    with self._explaining(job, log):
                        self._attempt(job, step, given, Path(path), threads, Path(log[0]), is_provisional)
                    if step is steps.finalise:
                        trust.remember(Path(path))
                    self.console.advance(job.seconds)
        self._forced.discard(job.path)

    def write(self, step: Step, log: Sequence[str]) -> None:
        """Make the outputs that have fixed paths."""
        plan = self.plan
        job = (
            plan.report_job
            if step is report.report
            else plan.predictions
            if step is report.predictions
            else plan.splits
        )
        with self.reporting(RuntimeError), self._explaining(job, log):
            self.console.start(job.rule)
            call = (worker.compute, step, job.arguments[ONLY_FILE], 1, job.code, job.folder)
            result = self.workers.call(*call, log=Path(log[0]))
            if step is report.report and not result.failures:
                worker.store(Path(job.path), result)

    def plan_further(self, log: Sequence[str]) -> None:
        with self.console.copying_to(Path(log[0])), self.reporting(RuntimeError):
            self._replan()
            if self._retries:
                self._prepare_to_fit()
            self._rounds_done += 1

    def conclude(self, log: Sequence[str]) -> None:
        """Print the leaderboard, and fail if any model did."""
        with self.console.copying_to(Path(log[0])), self.reporting(RuntimeError):
            record = read_provenance(self.layout.report)
            assert record is not None
            self._inventory.mark_checked()
            self.console.answer(f"\n{record.summary.rstrip()}\n\nReport: {self.layout.report / 'index.html'}")
            if record.failures:
                advice = f"Details are under {self.layout.logs}/. The next run retries only what failed."
                raise UserError("\n".join([*record.failures, advice]))

    def answer(self, question: Callable[[StudyPlan], str], log: Sequence[str]) -> None:
        with self.console.copying_to(Path(log[0])), self.reporting(RuntimeError):
            self.console.answer(question(self.plan))

    @contextlib.contextmanager
    def reporting(self, stop: type[BaseException]) -> Iterator[None]:
        """Tell the user of a fault in our own words, and then stop Snakemake without its traceback."""
        try:
            yield
        except (UserError, OSError) as error:
            self.console.fail(str(error))
            raise stop(1) from None

    # Planning.

    @property
    def plan(self) -> StudyPlan:
        self._begin()
        if self._plan is None or any(map(self._is_ready, self._plan.awaited_sources)):
            return self._replan()
        return self._plan

    def _begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun, engine = True, self._engine
        engine.adapt()
        if not engine.acts:
            return
        take_lock()
        if engine.is_local:
            engine.hush(lambda: self.console.has_explained_failure)
        os.environ.setdefault(report.COMMAND_VARIABLE, report.typed_command())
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

    def _replan(self) -> StudyPlan:
        try:
            plan = StudyPlan(self._config, self._context)
        except archive.DamagedError as error:
            if not (self._engine.acts and error.path.exists()):
                raise
            error.path.unlink()
            return self._replan()
        if self._engine.acts and not plan.awaited_sources:
            self._on_start(plan)
        self._plan = plan
        return plan

    def _until(self, is_known: Callable[[StudyPlan], bool], fits: bool) -> list[str]:
        """What must run before the plan reaches that far: a checkpoint, and what can go on meanwhile."""
        self._begin()
        if fits and not self._retries:
            self._retry_failures()
        if fits:
            self._prepare_to_fit()
        plan = self.plan
        if is_known(plan):
            return []
        known = self._as_inputs(job for job in plan.jobs if job.lasts and (fits or not plan.is_prepared))
        if plan.awaited_sources and len(self._rounds) == self._rounds_done:
            marks = {self._mark_of(source): source for source in plan.awaited_sources}
            self._engine.force(
                mark for mark, source in marks.items() if not all(map(os.path.exists, (mark, source)))
            )
            return [*known, *map(self._engine.waiting_for, marks)]
        if len(self._rounds) == self._rounds_done:
            self._rounds.append(plan.awaited)
        mark = f"{self.layout.scratch}/plan/{self._rounds_done}"
        self._engine.force([mark])
        return [*known, self._engine.waiting_for(mark)]

    def _retry_failures(self) -> None:
        self._retries = True
        if self._engine.is_main and (failed := retry.marked(self.layout.results)):
            self._failed = {path.as_posix() for path in failed}
            if self._engine.acts:
                retry.clear(self.layout.results)
            self._outputs.clear()
            self._replan()

    def _prepare_to_fit(self) -> None:
        """Check the study, spend its budget, and tell the user of the jobs that are new to the plan."""
        engine, plan = self._engine, self.plan
        if not engine.leads:
            return
        if engine.acts and plan.is_prepared and plan.awaits_allotment:
            plan = self._spend(plan)
        pending = [job for job in (*plan.jobs, *plan.awaited) if job.lasts and self._is_pending(job)]
        if engine.acts and engine.is_local:
            self.workers.warm(min(engine.cores, 8, len(pending)))
        if pending and plan.is_prepared:
            self._check(plan)
        if new := list({job.path: job for job in pending if job.path not in self._announced}.values()):
            is_first = not self._announced
            if plan.is_prepared:
                self._announced.update(job.path for job in new)
                missing = {job: self._missing(job) for job in new}
                cores = engine.cores if engine.is_local else 0
                for line in announcements(plan, missing, self._failed, is_first, cores):
                    self.console.say(line)
            if engine.acts:
                later = sum(own.later_seconds for own in plan.datasets.values())
                self.console.expect(later + sum(job.total_seconds for job in set(pending)))

    def _spend(self, plan: StudyPlan) -> StudyPlan:
        if not self._engine.is_local:
            raise UserError("A `budget` is for one machine: on a cluster it would be spent in the queue.")
        if self._budget is None:
            began = float(os.environ.get(BEGAN_VARIABLE) or psutil.Process().create_time())
            self._budget = Budget(plan, began, self._engine.cores, self._is_stored)
        if not plan.budget_round:
            plan.budget_round = self._budget.next_round()
        if plan.budget_round:
            return plan
        worker.store(Path(str(plan.allotment_path)), self._budget.allotment)
        self._budget = None
        return self._replan()

    def _check(self, plan: StudyPlan) -> None:
        study = plan.study
        scorers = tuple({own.metric for own in plan.datasets.values() if own.metric.is_scorer})
        if (study.own_models or study.own_ensembles or scorers) and not self._has_checked:
            self._has_checked = True
            code = self._context.fingerprints.of(
                steps.check, [*study.import_paths(), *(own.name for own in scorers)]
            )
            try:
                self.workers.call(
                    worker.compute,
                    steps.check,
                    steps.Check(study, scorers),
                    1,
                    code,
                    "check",
                    False,
                    log=self.layout.logs / "check.log",
                )
            except (SettingError, WorkFailedError) as error:
                raise UserError(f"{self._config}: {error}") from None

    def _make_way(self) -> None:
        if self._engine.acts:
            for note in report.ReportFolder(self.layout).make_way(REPORT_FILES):
                self.console.say(note)

    def _table_inputs(self, table: Job, needs: list[Job]) -> list[str]:
        path = table.arguments[ONLY_FILE].path
        if report.parquet_key(path) != table.arguments[ONLY_FILE].key:
            self._engine.force([str(path)])
        return self._as_inputs(needs)

    def _mark_of(self, source: str) -> str:
        self._sources[key := digest(source)] = source
        return f"{self.layout.state}/source/{key}"

    def _is_ready(self, source: str) -> bool:
        engine = self._engine
        return not engine.is_main or not engine.can_make(source) or engine.has_passed(self._mark_of(source))

    def _is_stored(self, path: str) -> bool:
        if "/finalise/" in path and not trust.is_trusted(Path(path)):
            return False
        return self._inventory.has(path) and (self._engine.acts or path not in self._failed)

    # Jobs.

    def _job(self, wildcards: Any) -> Job:
        name = (
            wildcards.key,
            next((f"{own}.npz" for key, own in wildcards.items() if key != "key"), ONLY_FILE),
        )
        with self.reporting(SystemExit):
            # A job that was asked for by its path, as every cluster job is, has yet to be seen.
            for jobs in () if name in self._jobs else (lambda: self.plan.jobs, lambda: self.plan.final_jobs):
                for job in (own for whole in jobs() for own in (whole, *whole.needs)):
                    if Path(job.folder).name == name[0] and name[1] in job.arguments:
                        self._output(job)
                        return self._jobs.setdefault(name, job)
            if name not in self._jobs:
                raise UserError(f"{'/'.join(name)} is no longer in this study. Run the study again.")
        return self._jobs[name]

    def _as_inputs(self, jobs: Iterable[Job]) -> list[str]:
        return [ancient(path) for path in dict.fromkeys(map(self._output, jobs))]

    def _output(self, job: Job) -> str:
        """The file by which Snakemake knows a job: the last missing one of its batch, or else the last."""
        if job.path not in self._outputs:
            for own in job.needs:
                self._output(own)
            engine = self._engine
            if engine.is_forced(job.rule) or any(own.path in self._forced for own in job.needs):
                self._forced.add(job.path)
            missing = self._missing(job)
            self._outputs[job.path] = output = (missing or job.paths)[-1]
            self._jobs[Path(job.folder).name, Path(output).name] = job
            if job.path in self._forced or (missing and os.path.exists(output)):  # noqa: PTH110
                engine.force([output])
            # A cluster job is not told what was forced, and would take these for done.
            for path in missing if engine.acts and not engine.is_local else ():
                Path(path).unlink(missing_ok=True)
        return self._outputs[job.path]

    def _missing(self, job: Job) -> list[str]:
        return [path for path in job.paths if job.path in self._forced or not self._is_stored(path)]

    def _is_pending(self, job: Job) -> bool:
        self._output(job)
        return bool(self._missing(job))

    def _attempt(
        self, job: Job, step: Step, given: Any, path: Path, threads: int, log: Path, is_provisional: bool
    ) -> None:
        budget, began = self._budget, time.monotonic()
        left = budget.seconds_left(job) if budget else None
        timeout = min((own for own in (job.timeout, left) if own is not None), default=None)
        try:
            if job.folder in self._timed_out:
                raise self._timed_out[job.folder]  # Its other splits would only wait as long again.
            if timeout is not None and timeout <= 0:
                raise WorkTimedOutError("the budget ran out")
            if job.failure is steps.Unusable and is_provisional:
                raise WorkFailedError(archive.load(Path(job.needs[0].path), tuple[steps.Unusable])[0].reason)
            retry.unmark(path)
            call = (
                worker.perform,
                step,
                given,
                threads,
                job.code,
                self.layout,
                path,
                job.failure,
                is_provisional,
            )
            self.workers.call(*call, log=log, timeout=timeout)
        except (WorkFailedError, SettingError) as error:
            is_bad_input = isinstance(error, SettingError) and job.failure is not steps.Unusable
            needs_memory = isinstance(error, WorkerKilledError) and self._engine.will_be_retried
            if job.failure is None or is_bad_input or needs_memory or self.workers.closed:
                raise
            if timed_out := isinstance(error, WorkTimedOutError):
                self._timed_out[job.folder] = error
                if budget and timeout == left:
                    budget.cut(job)
            reason = error.message if isinstance(error, SettingError) else str(error)
            worker.store(
                path, (job.failure("timeout" if timed_out else "failed", reason),), is_provisional=True
            )
        if budget:
            budget.note(job, time.monotonic() - began)

    @contextlib.contextmanager
    def _explaining(self, job: Job, log: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except archive.DamagedError as error:
            message = f"{error} Run the same command again, to make it anew."
            error.path.unlink(missing_ok=True)
            raise UserError(message) from None
        except SettingError as error:
            raise UserError(f"{self._config}: {error.within(job.place) if job.place else error}") from None
        except WorkFailedError as error:
            raise UserError(f"{job.rule} {job.label} failed: {error}. Details are in {log[0]}") from None

    def _interrupt(self, number: int, frame: Any) -> None:
        self.workers.close()
        with contextlib.suppress(OSError):
            self.console.fail("Stopped. Finished work is kept: run the same command to go on.")
        if self._engine.is_local:
            self._engine.leave(130)  # Every write is atomic, so there is nothing to wait for.
        raise KeyboardInterrupt  # Snakemake then cancels the cluster's jobs.
