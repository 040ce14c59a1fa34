"""Starting Snakemake on the installed workflow."""

import contextlib
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ensembench.config.load import read_yaml
from ensembench.errors import UserError
from ensembench.workflow import PROFILE, SNAKEFILE


class RunFailedError(UserError):
    """Snakemake ended with an error, and has already said why."""

    def __init__(self, status: int, said: str) -> None:
        super().__init__(said or "The run failed, for the reason printed above.")
        self.status = status


def snakemake(
    config: Path,
    cores: int | None,
    targets: Sequence[str] = (),
    *,
    dry_run: bool = False,
    relay: bool = False,
) -> None:
    """Run the workflow. With `relay` its messages pass through this process, as a notebook needs."""
    read_yaml(config)  # Snakemake reads the file first, and would tell of a slip in it with a traceback.
    own_profile = Path("profiles/default")
    command = [
        sys.executable,
        "-P",
        "-m",
        "ensembench.pipeline.quiet_snakemake",
        *targets,
        "--snakefile",
        str(SNAKEFILE),
    ]
    command += ["--workflow-profile", str(own_profile if own_profile.is_dir() else PROFILE)]
    command += ["--cores", str(cores or "all"), "--configfile", str(config.absolute())]
    command += ["--dry-run", "--quiet", "rules", "progress", "host"] if dry_run else []
    said: list[str] = []
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} if relay else {}
    with subprocess.Popen(command, text=True, **pipes) as process:  # type: ignore[call-overload]
        try:
            for line in process.stderr or ():
                said.append(line)
                print(line, end="", file=sys.stderr)
            process.wait()
        except KeyboardInterrupt:
            # A terminal interrupts Snakemake too, but a notebook interrupts only this process.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.kill()
            raise
    if process.returncode:
        raise RunFailedError(process.returncode, "".join(said).strip())
