"""What a reader is asked for and what it gives, and the bytes and text that it reads."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

import chardet
import pyarrow as pa
from xopen import xopen

from ensembench.config.wording import quoted
from ensembench.data import limits
from ensembench.data.table import Finding
from ensembench.errors import UserError

Batch = list[pa.Array]
BATCH_CELLS = 1_000_000
ENCODING_SAMPLE_BYTES = 8 << 20
WINDOWS = "cp1252"
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")


@dataclass(frozen=True)
class ReadOptions:
    """What is stated is followed. What is usual comes from the training file, and settles doubts."""

    names: tuple[str, ...] = ()
    """Columns that the table should have. They tell the header from a title, and one sheet from another."""
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    usual_sheet: str | None = None
    usual_encoding: str | None = None
    usual_separator: str | None = None
    keeps_every_record: bool = False
    """For rows to predict, where dropping one by a wrong guess would shift all the rest."""


@dataclass(frozen=True)
class Stream:
    names: list[str]
    """The header as it stands: names can be blank or repeated."""
    batches: Iterator[Batch]
    separator: str | None = None
    sheet: str | None = None
    categories: frozenset[str] = frozenset()
    """Columns that the file itself declares to be categories."""
    types: dict[str, pa.DataType] = field(default_factory=dict)
    """The types that the file itself declares."""
    is_laid_out: bool = False
    """Whether people arrange such files by eye, with titles, gaps and totals."""
    findings: list[Finding] = field(default_factory=list)


def batch_rows(columns: int) -> int:
    return max(1000, BATCH_CELLS // max(columns, 1))


def zip_members(path: Path) -> list[str]:
    """The files in a zip, without the hidden ones that macOS adds."""
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not name.endswith("/")]
    return [name for name in names if not PurePosixPath(name).name.startswith(".")]


def open_bytes(path: Path) -> IO[bytes]:
    if not zipfile.is_zipfile(path):
        return xopen(path, "rb", threads=0)
    members = zip_members(path)
    if len(members) != 1:
        raise UserError(f"it holds {len(members)} files ({quoted(members)}). Unpack it and name one of them.")
    with zipfile.ZipFile(path) as archive:
        return archive.open(members[0])


def open_text(path: Path, encoding: str) -> TextIO:
    return io.TextIOWrapper(open_bytes(path), encoding)


def detect_encoding(start: bytes, legacy: str | None) -> str:
    """Unicode, or else `legacy` or Windows-1252: a few accented names cannot tell code pages apart."""
    candidates = (*_UNICODE, "ascii", WINDOWS)
    found = chardet.detect(start, max_bytes=len(start) + 1, include_encodings=candidates, compat_names=False)
    encoding = found["encoding"]
    return encoding if encoding in _UNICODE else legacy or WINDOWS if encoding == WINDOWS else "utf-8"


def lines_of(file: TextIO) -> Iterator[str]:
    while line := file.readline(limits.LONGEST_LINE_BYTES):
        limits.check_line(len(line))
        yield line.removeprefix("\ufeff")
