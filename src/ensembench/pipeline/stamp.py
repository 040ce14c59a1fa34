"""`provenance.json`: what a report was made from, and where those results lie."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ensembench.store.files import FORMAT_VERSION, file_sha256, write_bytes

FILE = "provenance.json"


@dataclass(frozen=True)
class ContenderStamp:
    series: str
    position: int
    ingredients: dict[str, str]
    """What its key was made from, so that a later run can say why it fits again."""


@dataclass(frozen=True)
class DatasetStamp:
    table: str
    splits: str
    files: tuple[str, ...]
    """The name of each split's file within a series."""
    checksums: dict[str, str]
    contenders: dict[str, ContenderStamp]


@dataclass(frozen=True)
class Stamp:
    name: str
    config: str
    key: str
    versions: dict[str, str]
    datasets: dict[str, DatasetStamp]
    winners: dict[str, str | None] = field(default_factory=dict)
    verdicts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    summary: str = ""
    failures: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    """The sha256 of each file of the report."""
    format: int = FORMAT_VERSION

    def is_current(self, key: str, folder: Path) -> bool:
        return (
            key == self.key
            and not self.failures
            and all(
                (folder / name).is_file() and file_sha256(folder / name) == sha
                for name, sha in self.files.items()
            )
        )


def read_stamp(folder: Path) -> Stamp | None:
    try:
        return TypeAdapter(Stamp).validate_json((folder / FILE).read_bytes())
    except (OSError, ValidationError):
        return None


def write_stamp(folder: Path, stamp: Stamp) -> None:
    write_bytes(folder / FILE, TypeAdapter(Stamp).dump_json(stamp, indent=1) + b"\n")
