"""One run of a study: what is left to do, and the doing of each job. It knows nothing of Snakemake."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from ensembench.config.base import ANALYSES
from ensembench.errors import SettingError, UserError
from ensembench.pipeline.backlog import Backlog
from ensembench.pipeline.console import Console
from ensembench.pipeline.layout import LOCK
from ensembench.pipeline.reasons import explain
from ensembench.pipeline.stamp import read_stamp
from ensembench.pipeline.study import StudyPlan
from ensembench.pipeline.task import Task
from ensembench.pipeline.workers import Workers, WorkFailedError, WorkTimedOutError
from ensembench.project.stages import refresh_stage
from ensembench.store import archive, retry

SURVIVABLE = ("inner_fit", "fit", "combine", "finalise", *ANALYSES)
"""Rules whose failure is stored as a record, so that what does not need them goes on."""
FINDINGS_SHOWN = 6


class Run:
    def __init__(self, plan: StudyPlan, console: Console, is_forced: Callable[[str], bool]) -> None:
        self.plan, self.console = plan, console
        self.workers = Workers()
        self.backlog = Backlog(self._is_done)
        self.is_audited = False
        self._is_in_charge = False
        self._is_forced = is_forced
        self._lock = FileLock(LOCK, timeout=0, thread_local=False)
        self._retried: set[str] = set()
        self._in_demand: set[str] = set()
        self._timed_out: dict[str, WorkFailedError] = {}

    def lock(self) -> None:
        """The system releases this lock however the process ends, so none is ever left behind."""
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(
                "Another ensembench run is under way in this folder. Wait for it, or stop it."
            ) from None

    def take_over(self, retried_rules: str | None) -> None:
        """Clear the last run's failures in the rules that match a pattern, so that they are tried again."""
        layout = self.plan.layout
        self._is_in_charge = True
        if retried_rules:
            self.note_failures(retried_rules)
            retry.clear(layout.results, retried_rules)
        shutil.rmtree(layout.state, ignore_errors=True)
        for folder in (layout.results, layout.raw):
            folder.mkdir(parents=True, exist_ok=True)
        refresh_stage(self.plan)

    def note_failures(self, rules: str = "*") -> None:
        self._retried = {path.as_posix() for path in retry.marked(self.plan.layout.results, rules)}

    def _is_done(self, task: Task) -> bool:
        if self._is_forced(task.rule) or task.output in self._retried:
            return False
        if task.serves:
            return self._is_done(task.serves)
        if task.rule == "report":
            return not self.backlog.targets(task.needs) and self.plan.current_stamp() is not None
        # Reading every byte is worth it only where something is going to be built on the result.
        path = Path(task.output)
        is_whole = archive.is_intact(path) if task.series in self._in_demand else archive.exists(task.output)
        if not is_whole and self._is_in_charge:
            path.unlink(missing_ok=True)  # Snakemake would take a damaged file for a finished one.
        return is_whole

    def check_models(self) -> None:
        if self.plan.study.models or self.plan.study.ensembles:
            try:
                self.workers.call("ensembench.models.check:check_study", self.plan.study)
            except (SettingError, WorkFailedError) as error:
                raise UserError(f"{self.plan.config}: {error}") from None

    def audit(self) -> None:
        """Plan the rest of the study, now that every table is known to be sound."""
        evaluations = [dataset.evaluation for dataset in self.plan.datasets.values()]
        if self._is_in_charge:
            unscored = [evaluation for evaluation in evaluations if not self._is_done(evaluation)]
            self._in_demand = {series for evaluation in unscored for series in evaluation.needs}
        self.backlog.add(self.plan.late_tasks)
        self.is_audited = True

    def announce(self) -> None:
        pending = [
            task for task in self.backlog.pending() if task.rule not in ("download", "prepare", "split")
        ]
        for name, dataset in self.plan.datasets.items():
            if any(task.series == dataset.evaluation.series for task in pending):
                findings = sorted(dataset.manifest.findings, key=lambda finding: not finding[0])
                shown = max(FINDINGS_SHOWN, sum(serious for serious, _ in findings))
                for serious, message in findings[:shown]:
                    self.console.say(f"{'! ' if serious else ''}{name}: {message}")
                if len(findings) > shown:
                    self.console.say(
                        f"{name}: {len(findings) - shown} more findings will be in findings.csv."
                    )
        last = read_stamp(self.plan.layout.report)
        if last and last.config != self.plan.config.as_posix() and Path(last.config).exists():
            self.console.say(f"{last.config} has the same `name`. This report takes the place of its report.")
        for line in explain(self.plan, pending, (path.rpartition("/")[0] for path in self._retried)):
            self.console.say(line)
        self.console.expect(len(pending))

    def do(self, output: str, threads: int, log: Path) -> None:
        """Compute each missing result of the job that `output` names."""
        for task in self.backlog.job(output):
            self.console.start(f"{task.rule} {task.label}")
            try:
                self._attempt(task, threads, log)
            except archive.DamagedError as error:
                message = f"{error} Run the same command again, to make it anew."
                error.path.unlink(missing_ok=True)
                raise UserError(message) from None
            except SettingError as error:
                raise UserError(f"{self.plan.config}: {error.within(task.place)}") from None
            except WorkFailedError as error:
                raise UserError(f"{task.rule} {task.label} failed: {error}. Details are in {log}") from None
            self.console.advance()

    def _attempt(self, task: Task, threads: int, log: Path) -> None:
        try:
            if task.series in self._timed_out:
                raise self._timed_out[task.series]  # Its other splits would only wait as long again.
            self.workers.call(
                "ensembench.pipeline.perform:perform", task, threads, log=log, timeout=task.timeout
            )
        except WorkFailedError as error:
            if task.rule not in SURVIVABLE or self.workers.closed:
                raise
            timed_out = isinstance(error, WorkTimedOutError)
            if timed_out:
                self._timed_out[task.series] = error
            status = "timeout" if timed_out else "failed"
            self.workers.call("ensembench.pipeline.perform:record_failure", task, status, str(error), log=log)

    def conclude(self) -> None:
        """Print the leaderboard, and fail if any model did."""
        layout = self.plan.layout
        stamp = read_stamp(layout.report)
        assert stamp is not None
        self.console.answer(f"\n{stamp.summary.rstrip()}\n\nReport: {layout.report / 'index.html'}")
        if stamp.failures:
            advice = f"Details are under logs/{layout.study}/. The next run retries only what failed."
            raise UserError("\n".join([*stamp.failures, advice]))
