"""Opening a file of any format as a stream of batches."""

import csv
import lzma
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import arff
import pyarrow as pa
from python_calamine import CalamineError

from ensembench.config.wording import quoted
from ensembench.data.reading import delimited, typed, weka, workbook
from ensembench.data.reading.decoding import encoding_of
from ensembench.data.reading.packed import ZIP, signature, unpacked, zip_members
from ensembench.data.reading.stream import Request, Stream
from ensembench.errors import SettingError, UserError

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_OTHER_FORMATS = {
    (b'{"', b"{\n", b"[{", b"[\n"): "JSON",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML",
    (b"%PDF",): "a PDF",
    (b"version https://git-lfs",): "a Git LFS pointer",
    (b"PAR1", ZIP): "a compressed Parquet file or workbook, to be unpacked first",
}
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
        message = (
            f"{path} is not text in Unicode or the expected encoding. Save it as UTF-8, or set `encoding`."
        )
        raise SettingError("encoding", message) from error
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise UserError(f"{path} cannot be read, or is damaged: {cause.rstrip('.')}.") from error


def open_stream(files: list[Path], request: Request) -> Stream:
    """Open one file, or a pair of idx images and labels. Use it within `faults_of`."""
    stream = typed.read_idx(*files) if len(files) == 2 else _by_format(files[0], request)
    return replace(stream, names=[name.strip() for name in stream.names])


def _by_format(path: Path, request: Request) -> Stream:
    start = signature(path)
    members = zip_members(path) if start.startswith(ZIP) else []
    if start.startswith(_OLD_EXCEL) or _WORKBOOK_MEMBERS.intersection(members):
        return workbook.read(path, request)
    if request.sheet is not None:
        raise SettingError("sheet", "it is not a workbook, so it has no sheets.")
    if start.startswith(b"PAR1"):
        return typed.read_parquet(path)
    if members and all(member.endswith(".npy") for member in members):
        return typed.read_npz(path)
    _refuse_other_formats(path)
    encoding = encoding_of(path, request.encoding)
    if weka.is_arff(path, encoding):
        return weka.read(path, encoding)
    return delimited.read(path, encoding, request)


def _refuse_other_formats(path: Path) -> None:
    with unpacked(path) as file:
        start = file.read(64).lstrip()
    for signatures, name in _OTHER_FORMATS.items():
        if start.startswith(signatures):
            raise UserError(f"it is {name}. A table must be CSV, TSV, Excel, Parquet, ARFF or npz.")


def named(names: list[str]) -> list[str]:
    """The header with a name for each column that has none."""
    return [name or f"column {position + 1}" for position, name in enumerate(names)]


def refuse_repeats(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"the header has {quoted(repeated)} more than once. Give each column its own name.")
