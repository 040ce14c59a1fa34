"""Dataclasses on disk, as a zip of one JSON document and `.npy` arrays. Nothing is pickled."""

import dataclasses
import json
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from ensembench.errors import UserError
from ensembench.store.arrays import Array
from ensembench.store.files import FORMAT_VERSION, replacing, write_bytes
from ensembench.store.layout import Layout

T = TypeVar("T")

DOCUMENT = "content.json"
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
                if item.keys() != {"$array"}:
                    return item
                # Imported here because planning reads manifests, which hold no array, on every call.
                from numpy.lib.format import read_array

                with archive.open(item["$array"]) as member:
                    return read_array(member, allow_pickle=False)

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


def is_ours(path: Path) -> bool:
    """Whether `save` wrote this file."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(DOCUMENT) as document:
            return document.read(10) == b'{"format":'
    except UNREADABLE:
        return False


def is_intact(path: Path) -> bool:
    """Whether every byte of an archive's members matches its CRC."""
    try:
        with zipfile.ZipFile(path) as archive:
            return DOCUMENT in archive.namelist() and archive.testzip() is None
    except UNREADABLE:
        return False


class Inventory:
    """Which of a study's results are stored and whole. Only those written since the last run are read."""

    def __init__(self, layout: Layout) -> None:
        self._mark = layout.state / "checked"
        self._checked_until = self._mark.stat().st_mtime_ns if self._mark.exists() else 0
        self._whole: set[str] = set()

    def has(self, path: str) -> bool:
        try:
            if Path(path).stat().st_ctime_ns < self._checked_until or path in self._whole:
                return True
        except OSError:
            return False
        if is_intact(Path(path)):
            self._whole.add(path)
        return path in self._whole

    def mark_checked(self) -> None:
        write_bytes(self._mark, b"")


@cache
def _adapter(shape: type[T]) -> TypeAdapter[T]:
    return TypeAdapter(shape)
