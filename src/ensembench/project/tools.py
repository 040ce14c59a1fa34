"""Calling git and DVC."""

import os
import shutil
import subprocess
import sys

from ensembench.errors import UserError


def git(*arguments: str) -> str:
    if not shutil.which("git"):
        raise UserError("DVC needs git, which is not installed. Snakemake works here all the same.")
    return _call(["git"], "git", arguments)


def ask_git(*arguments: str) -> str | None:
    """None where git has no answer."""
    try:
        return git(*arguments)
    except UserError:
        return None


def dvc(*arguments: str) -> str:
    return _call([sys.executable, "-m", "dvc"], "dvc", arguments)


def _call(program: list[str], name: str, arguments: tuple[str, ...]) -> str:
    # Analytics can be switched off in the project only once it exists.
    done = subprocess.run(
        [*program, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=os.environ | {"DVC_NO_ANALYTICS": "1"},
        check=False,
    )
    if done.returncode:
        raise UserError(f"`{name} {arguments[0]}` failed: {done.stderr.strip()}")
    return done.stdout
