"""What the command line and the Python functions ask of the workflow."""

import math
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import proclimits
import psutil

from ensembench.config.load import read_yaml
from ensembench.errors import UserError
from ensembench.execution import worker
from ensembench.execution.rebuild import rebuild_report
from ensembench.execution.workers import Workers, WorkFailedError, take_server
from ensembench.pipeline.budget import BEGAN_VARIABLE
from ensembench.pipeline.jobs import Job
from ensembench.pipeline.plan import StudyPlan, plan_study
from ensembench.pipeline.report import typed_command
from ensembench.store import archive, retry, trust
from ensembench.store.layout import Layout
from ensembench.store.outcomes import Pickled

__all__ = ["RunFailedError", "final_model", "prepare_study", "rebuild_report", "run_study", "verify_study"]

INCLUDES_OURS = re.compile(rb"""^\s*include:\s*(\S*SNAKEFILE|["']workflow/Snakefile)""", re.MULTILINE)
COMMAND_VARIABLE = "ENSEMBENCH_COMMAND"
"""What the user typed, as Snakemake is told."""
BRIEF_SECONDS = 60
"""A fit on all rows that is estimated at less, and waits for nothing, is not worth starting Snakemake for."""
WORKFLOW = Path(__file__).parents[1] / "workflow"


class RunFailedError(UserError):
    """Snakemake ended with an error, and has already said why."""

    def __init__(self, status: int, said: str) -> None:
        super().__init__(said or "The run failed, for the reason printed above.")
        self.status = status


def run_study(
    config: Path,
    cores: int | None,
    *,
    dry_run: bool = False,
    relay: bool = False,
    budget: float | None = None,
) -> None:
    """With `relay` the messages pass through this process, as a notebook needs."""
    if dry_run:
        prepare_study(config, cores, relay)  # What would be fitted depends on the tables' sizes.
    flags = ["--dry-run", "--quiet", "rules", "progress", "host"] if dry_run else []
    _snakemake(config, cores, ["all"], relay, budget, flags)


def prepare_study(config: Path, cores: int | None, relay: bool = False) -> None:
    _snakemake(config, cores, ["split_all"], relay)


def verify_study(config: Path, cores: int | None, everything: bool) -> None:
    _snakemake(config, cores, ["verify_all" if everything else "verify"])


def final_model(plan: StudyPlan, dataset: str, model: str, cores: int | None, relay: bool = False) -> Pickled:
    """A model of a prepared study, fitted on all rows."""
    config = plan.config
    if model not in plan.datasets[dataset].models or not plan.datasets[dataset].models[model].splits:
        run_study(config, cores, relay=relay)
        plan = plan_study(config)
    job = plan.datasets[dataset].final_job(model)
    if job is None:
        raise UserError(
            f"{model} rests on another system's predictions, and cannot be fitted here. Choose another model."
        )
    path = Path(job.path)
    if trust.is_trusted(path) and (stored := archive.load(path, tuple[Pickled])[0]).status == "ok":
        return stored
    path.unlink(missing_ok=True)
    is_ready = all(plan.context.is_stored(own) for needed in job.needs for own in needed.paths)
    if is_ready and job.seconds < BRIEF_SECONDS and not retry.marked(plan.layout.results):
        _fit_here(job, plan.layout, cores)
    else:
        _snakemake(config, cores, [job.path], relay, plan.study.budget)
    if (stored := archive.load(path, tuple[Pickled])[0]).status != "ok":
        raise UserError(f"{job.label} could not be fitted: {stored.reason}")
    return stored


def _fit_here(job: Job, layout: Layout, cores: int | None) -> None:
    log = layout.logs / job.rule / f"{Path(job.folder).name}.log"
    threads = min(job.threads, cores or math.ceil(proclimits.get_cpu_limit() or os.cpu_count() or 1))
    with closing(Workers()) as workers:
        try:
            workers.call(worker.perform, job.only(), threads, layout, log=log, timeout=job.timeout)
        except WorkFailedError as error:
            raise UserError(f"{job.label} could not be fitted: {error}") from None
    trust.remember(Path(job.path))


def _snakemake(
    config: Path,
    cores: int | None,
    targets: Sequence[str],
    relay: bool = False,
    budget: float | None = None,
    flags: Sequence[str] = (),
) -> None:
    read_yaml(config)  # Snakemake reads the file first, and would tell of a slip in it with a traceback.
    profile = Path("profiles/default")
    arguments = [*targets, "--snakefile", str(_snakefile()), "--cores", str(cores or "all")]
    arguments += ["--workflow-profile", str(profile if profile.is_dir() else WORKFLOW / profile)]
    arguments += ["--configfile", str(config.absolute()), *flags]
    arguments += ["--config", f"budget={budget}"] if budget else []
    is_typed = not relay and "ensembench" in sys.argv[0]
    told = {
        COMMAND_VARIABLE: typed_command() if is_typed else f"ensembench run {os.path.relpath(config)}",
        BEGAN_VARIABLE: str(psutil.Process().create_time() if is_typed else time.time()),
    }
    (theirs, ours), server = os.pipe(), take_server()
    shared = [theirs, server.socket.fileno()]
    arguments = [*map(str, [server.pid, *shared]), *arguments]
    command = [sys.executable, "-P", "-m", "ensembench.execution", *arguments]
    output, errors = (subprocess.DEVNULL, subprocess.PIPE) if relay else (None, None)
    said: list[str] = []
    with (
        server.socket,
        os.fdopen(theirs),
        os.fdopen(ours, "w"),
        subprocess.Popen(
            command, text=True, env=os.environ | told, pass_fds=shared, stdout=output, stderr=errors
        ) as process,
    ):
        try:
            for line in process.stderr or ():
                said.append(line)
                print(line, end="", file=sys.stderr)
            process.wait()
        except KeyboardInterrupt:
            # A terminal interrupts Snakemake too, but a notebook interrupts only this process.
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
    if process.returncode:
        raise RunFailedError(process.returncode, "".join(said).strip())


def _snakefile() -> Path:
    """The project's own, whose rules may make a study's sources, if it takes in ours."""
    for path in (Path("Snakefile"), Path("workflow/Snakefile")):
        if path.is_file() and INCLUDES_OURS.search(path.read_bytes()):
            return path
    return WORKFLOW / "Snakefile"
