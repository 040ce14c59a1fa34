"""Writing where the user says, without losing a file that is not ours."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ensembench.errors import UserError
from ensembench.store import trust
from ensembench.store.files import replacing


def is_standard_output(path: Path) -> bool:
    with suppress(OSError):
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(1))
    return False


def is_stream(path: Path) -> bool:
    """Whether it is standard output, a pipe or a device, rather than a file."""
    return is_standard_output(path) or (path.exists() and not path.is_file() and not path.is_dir())


def companions(export: Path) -> list[Path]:
    """Where an export's card and requirements go."""
    endings = () if is_stream(export) else (".md", ".requirements.txt")
    return [export.with_name(export.name + ending) for ending in endings]


def require_replaceable(path: Path, force: bool) -> None:
    if is_stream(path):
        return
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file for --output.")
    if path.exists() and path.stat().st_size and not (force or trust.was_made_here(path)):
        raise UserError(
            f"{path} exists, and is not as ensembench wrote it in this project. "
            "Name another file for --output, or add --force to replace it."
        )


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file is replaced only once it is written whole. A link stays a link to it."""
    if is_standard_output(path):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif is_stream(path):
        with path.open("wb") as file:
            yield file
    else:
        target = path.resolve()
        with replacing(target) as temporary, temporary.open("wb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
        trust.remember(target)
