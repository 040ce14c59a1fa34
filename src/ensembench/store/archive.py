"""Dataclasses on disk, as a zip of one JSON document and `.npy` arrays. Nothing is pickled."""

import dataclasses
import io
import json
import os
import struct
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from ensembench.errors import UserError
from ensembench.store.arrays import Array
from ensembench.store.files import FORMAT_VERSION, replacing

T = TypeVar("T")

DOCUMENT = "content.json"
MAP_FROM_BYTES = 8 << 20
UNREADABLE = (zipfile.BadZipFile, OSError, KeyError, ValueError, EOFError, RuntimeError, zlib.error)


class DamagedError(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is {'damaged' if self.path.exists() else 'missing'}."


def save(path: Path, value: Any) -> None:
    """Write a tree of dataclasses, containers, scalars and arrays. Equal values give equal bytes."""
    arrays: dict[str, Array] = {}

    def plain(item: Any) -> Any:
        if dataclasses.is_dataclass(item):
            return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
        if item.ndim == 0:
            return item.item()
        name = f"{len(arrays)}.npy"
        arrays[name] = item
        return {"$array": name}

    document = json.dumps({"format": FORMAT_VERSION, "content": value}, default=plain)
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), document)
        for name, array in arrays.items():
            from numpy.lib.format import write_array

            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                write_array(member, array, allow_pickle=False)


def load(path: Path, shape: type[T], part: str | None = None) -> T:
    """Read back what `save` wrote, or one entry of a saved mapping. Every byte read is checked by its CRC."""
    try:
        with zipfile.ZipFile(path) as archive:

            def restore(item: dict[str, Any]) -> Any:
                return _read_array(path, archive, item["$array"]) if item.keys() == {"$array"} else item

            text = archive.read(DOCUMENT)
            document = json.loads(text, object_hook=None if part else restore)
            content = (
                json.loads(json.dumps(document["content"][part]), object_hook=restore)
                if part
                else document["content"]
            )
    except UNREADABLE as error:
        raise DamagedError(path) from error
    if document["format"] > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer ensembench. Upgrade ensembench to read it.")
    return _adapter(shape).validate_python(content)  # type: ignore[arg-type]


def exists(path: str) -> bool:
    """Whether an archive is there and ends as a zip does, which a truncated one does not."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - planning calls this for every result.
            file.seek(-22, os.SEEK_END)
            return file.read(4) == b"PK\x05\x06"
    except OSError:
        return False


def is_intact(path: Path) -> bool:
    """Whether every byte of an archive's members matches its CRC."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except UNREADABLE:
        return False


@cache
def _adapter(shape: type[T]) -> TypeAdapter[T]:
    return TypeAdapter(shape)


def _read_array(path: Path, archive: zipfile.ZipFile, name: str) -> Array:
    # Imported here because planning reads manifests, which hold no array, on every call.
    import numpy as np

    member = archive.getinfo(name)
    if member.file_size < MAP_FROM_BYTES:
        return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
    # Members are stored uncompressed, after a 30-byte header that ends with two lengths.
    whole = np.memmap(path, mode="r")
    start = member.header_offset + 30
    start += sum(struct.unpack("<HH", whole[start - 4 : start].tobytes()))
    content = whole[start : start + member.file_size]
    if zlib.crc32(content.data) != member.CRC:
        raise DamagedError(path)
    header = io.BytesIO(content[:4096].tobytes())
    np.lib.format.read_magic(header)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(header)
    return np.frombuffer(content[header.tell() :], dtype).reshape(shape, order="F" if fortran_order else "C")
