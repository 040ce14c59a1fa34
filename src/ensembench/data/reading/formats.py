"""Opening a file of any format as a stream of batches."""

import csv
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import arff
import pyarrow as pa
from python_calamine import CalamineError

from ensembench.data.reading import delimited, typed, weka, workbook
from ensembench.data.reading.stream import (
    ENCODING_SAMPLE_BYTES,
    ReadOptions,
    Stream,
    detect_encoding,
    open_bytes,
    zip_members,
)
from ensembench.data.sources import folder_files
from ensembench.errors import SettingError, UserError

FORMATS = "A table must be CSV, TSV, Excel, OpenDocument, Parquet, Feather, Stata, ARFF or npz."
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TYPED_FORMATS = {
    rb"PAR1": typed.read_parquet,
    rb"ARROW1\0": typed.read_feather,
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": typed.read_stata,
}
_OTHER_FORMATS = {
    r'\s*(\[\s*[{\[]|\{\s*")': "JSON",
    r"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
    r"%PDF": "a PDF",
    r"version https://git-lfs": "a Git LFS pointer",
    r"PAR1|PK\x03\x04": "a compressed Parquet file or workbook, to be unpacked first",
    r"[^\n]*[\0-\x08]": "not text",
}
_ARFF = re.compile(r"(?i)(\s++|%[^\r\n]*+)*+@relation")
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, struct.error, csv.Error),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, CalamineError, arff.ArffException),
)


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a file into a message that names it."""
    try:
        yield
    except SettingError as error:
        raise SettingError(error.place, f"{path}: {error.message}") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except UnicodeError as error:
        expected = getattr(error, "encoding", "").replace("charmap", "") or "the expected encoding"
        message = f"{path} is not text in {expected} throughout. Save it as UTF-8, or set `encoding`."
        raise SettingError("encoding", message) from error
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise UserError(f"{path} cannot be read, or is damaged: {cause.rstrip('.')}.") from error


def open_stream(source: Path | tuple[Path, Path], options: ReadOptions) -> Stream:
    """Open a file, a folder of Parquet parts, or idx images with their labels. Use it within `faults_of`."""
    stream = typed.read_idx(*source) if isinstance(source, tuple) else _by_format(source, options)
    return replace(
        stream,
        names=[name.strip() for name in stream.names],
        categories=frozenset(name.strip() for name in stream.categories),
        types={name.strip(): kind for name, kind in stream.types.items()},
    )


def _by_format(path: Path, options: ReadOptions) -> Stream:
    """Formats go by content, as a download may have no suffix."""
    if path.is_dir():
        return typed.read_parquet(path, folder_files(path))
    with path.open("rb") as file:
        start = file.read(16)
    members = zip_members(path) if start.startswith(_ZIP) else []
    if start.startswith(_OLD_EXCEL) or _WORKBOOK_MEMBERS.intersection(members):
        return workbook.read(path, options)
    if options.sheet is not None:
        raise SettingError("sheet", "it is not a workbook, so it has no sheets.")
    if members and all(member.endswith(".npy") for member in members):
        return typed.read_npz(path)
    for signature, read in _TYPED_FORMATS.items():
        if re.match(signature, start):
            return read(path)
    return _as_text(path, options)


def _as_text(path: Path, options: ReadOptions) -> Stream:
    with open_bytes(path) as file:
        start = file.read(ENCODING_SAMPLE_BYTES)
    encoding = options.encoding or detect_encoding(start, options.usual_encoding)
    try:
        text = start.decode(encoding, "replace").removeprefix("\ufeff")
    except LookupError as error:
        raise SettingError("encoding", f"there is no encoding {encoding!r}.") from error
    for signature, name in _OTHER_FORMATS.items():
        if re.match(signature, text[:1000]):
            raise UserError(f"it is {name}. {FORMATS}")
    return weka.read(path, encoding) if _ARFF.match(text) else delimited.read(path, encoding, options)


def named(names: list[str]) -> list[str]:
    """The header with a name for each column that has none."""
    return [name or f"column {position + 1}" for position, name in enumerate(names)]
