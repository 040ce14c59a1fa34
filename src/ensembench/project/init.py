"""Making a folder into a project in which Snakemake and DVC work. Nothing that is there is overwritten."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ensembench.config.load import DEFAULT_CONFIG, holds_a_study
from ensembench.config.schema import json_schema
from ensembench.errors import UserError
from ensembench.pipeline.study import StudyPlan
from ensembench.project.stages import track
from ensembench.store.files import UNFINISHED_SUFFIX, write_bytes
from ensembench.workflow import PROFILE

TEMPLATES = Path(__file__).with_name("templates")


def init_project(folder: Path) -> list[str]:
    """Returns the names of the stages that `dvc repro` will run."""
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):
        Path("data").mkdir(exist_ok=True)
        wanted = {
            Path("Snakefile"): (TEMPLATES / "Snakefile").read_bytes(),
            **{
                Path("profiles", profile.parent.name, profile.name): profile.read_bytes()
                for profile in PROFILE.parent.glob("*/config.yaml")
            },
            DEFAULT_CONFIG: (TEMPLATES / "config.yaml").read_bytes(),
        }
        for path, content in wanted.items():
            if not path.exists():
                write_bytes(path, content)
        write_bytes(Path("config/schema.json"), json_schema().encode())
        _add_lines(Path(".gitignore"), (TEMPLATES / "gitignore").read_text())
        _start_dvc()
        _add_lines(Path(".dvcignore"), f"__pycache__\n*{UNFINISHED_SUFFIX}\n")
        return [
            track(StudyPlan([config]))
            for config in sorted(Path("config").glob("*.yaml"))
            if holds_a_study(config)
        ]


def _add_lines(path: Path, lines: str) -> None:
    present = path.read_text() if path.exists() else ""
    if lines not in present:
        write_bytes(path, "\n".join(filter(None, [present, lines])).encode())


def _start_dvc() -> None:
    if Path(".dvc").exists():
        return
    if not shutil.which("git"):
        raise UserError("DVC needs git, which is not installed. Snakemake works here all the same.")
    top = subprocess.run(["git", "rev-parse", "--show-prefix"], capture_output=True, text=True, check=False)
    if top.returncode:
        _call("git", "init", "--quiet")
    _call(sys.executable, "-m", "dvc", "init", "--quiet", *(["--subdir"] if top.stdout.strip() else []))
    write_bytes(Path(".dvc/config"), b"[core]\n    analytics = false\n    check_update = false\n")


def _call(*command: str) -> None:
    # Analytics can be switched off in the project only once it exists.
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"DVC_NO_ANALYTICS": "1"}, check=False
    )
    if done.returncode:
        raise UserError(f"`{' '.join(command[-3:])}` failed: {done.stderr.strip()}")
