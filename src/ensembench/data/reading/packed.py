"""The bytes of a file that may be compressed. Formats go by content, as a download may have no suffix."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from ensembench.config.wording import quoted
from ensembench.data import limits
from ensembench.errors import UserError

ZIP = b"PK\x03\x04"


def zip_members(path: Path) -> list[str]:
    """The files in a zip, without the hidden ones that macOS adds."""
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not name.endswith("/")]
    return [name for name in names if not PurePosixPath(name).name.startswith(".")]


def _only_member(path: Path) -> IO[bytes]:
    members = zip_members(path)
    if len(members) != 1:
        raise UserError(f"it holds {len(members)} files ({quoted(members)}). Unpack it and name one of them.")
    with zipfile.ZipFile(path) as archive:
        return archive.open(members[0])


_OPENERS: dict[tuple[bytes, ...], Callable[[Path], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
    (b"\x28\xb5\x2f\xfd",): lambda path: io.BufferedReader(pa.input_stream(path, compression="zstd")),
    (ZIP,): _only_member,
}


def signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def unpacked(path: Path) -> IO[bytes]:
    start = signature(path)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)
    return opener(path) if opener else path.open("rb")
