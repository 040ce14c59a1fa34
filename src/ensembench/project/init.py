"""Making a folder into a project in which Snakemake and DVC work. No file of the user's is overwritten."""

import contextlib
import os
from pathlib import Path

from ensembench.config.json_schema import SCHEMA, SCHEMA_LINE, is_our_schema, json_schema
from ensembench.config.load import DEFAULT_CONFIG, holds_a_study
from ensembench.errors import UserError
from ensembench.project import pins
from ensembench.project.stages import IGNORED_HEADING, TEMPLATES, add_lines, track
from ensembench.project.tools import ask_git, dvc, git
from ensembench.store.files import UNFINISHED_SUFFIX, file_sha256, write_bytes
from ensembench.workflow import PROFILE

OUTDATED = (
    "39e09051dfab0064f848c828ee2847681e113933fd79050ca5c86fa075b02b20",
    "9f10af0e04c8c5b7bb7f01f2fa37a67b70574d0adb7e20f716c6770b85041ae1",
)
"""The sha256 of each profile that 0.2.0 wrote. They switch off reruns for the user's own rules."""
NEXT_STEPS = """\
  snakemake --cores all                      runs config/config.yaml
  ensembench run TABLE --target COLUMN       adds a study of your own table
  dvc remote add -d shared PATH_OR_URL       chooses where results are shared
  dvc repro && dvc push                      records and shares them"""


def init_project(folder: Path) -> str:
    """Returns what to tell the user."""
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):
        notes = _write_files()
        add_lines(Path(".gitignore"), ["__pycache__/", "/.snakemake/", "/logs/", IGNORED_HEADING])
        _start_dvc()
        add_lines(Path(".dvcignore"), ["__pycache__", f"*{UNFINISHED_SUFFIX}"])
        # The example goes first, so that it gives way to the user's own studies.
        for config in sorted(Path("config").glob("*.y*ml"), key=lambda path: (path != DEFAULT_CONFIG, path)):
            try:
                if holds_a_study(config):
                    track(config)
            except UserError as error:
                notes.append(f"{config} was not added to dvc.yaml. {error}")
    return "\n".join([*notes, f"{folder.resolve()} is ready. In it:", NEXT_STEPS])


def _write_files() -> list[str]:
    """Returns a note on each file of the user's that stands in the way."""
    Path("data").mkdir(exist_ok=True)
    notes, example = [], (TEMPLATES / "config.yaml").read_text()
    if not os.path.lexists(SCHEMA) or is_our_schema(SCHEMA):
        write_bytes(SCHEMA.resolve(), json_schema().encode())
    else:
        notes.append(f"{SCHEMA} was left as it is. Delete it and run this again to get today's schema.")
        example = example.removeprefix(SCHEMA_LINE)
    wanted = {
        Path("Snakefile"): (TEMPLATES / "Snakefile").read_text(),
        **{
            Path("profiles", *own.parts[-2:]): own.read_text() for own in PROFILE.parent.glob("*/config.yaml")
        },
        DEFAULT_CONFIG: example,
        pins.FILE: pins.pinned_environment(),
    }
    for path, content in wanted.items():
        if not os.path.lexists(path) or (path.is_file() and file_sha256(path) in OUTDATED):
            write_bytes(path, content.encode())
    if b"ensembench" not in Path("Snakefile").read_bytes():
        notes.append(f"Your Snakefile was left as it is. To run studies, add:\n{wanted[Path('Snakefile')]}")
    return notes


def _start_dvc() -> None:
    if Path(".dvc").exists():
        return
    prefix = ask_git("rev-parse", "--show-prefix")
    if prefix is None:
        git("init", "--quiet")
    dvc("init", "--quiet", *(["--subdir"] if prefix and prefix.strip() else []))
    write_bytes(Path(".dvc/config"), b"[core]\n    analytics = false\n    check_update = false\n")
