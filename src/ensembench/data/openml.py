"""What OpenML says of a dataset, a task or a suite. Its answers are recorded, so it is asked only once."""

import csv
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from urllib.parse import quote

import numpy as np
from pydantic import TypeAdapter

from ensembench.config.base import Task
from ensembench.data import transfer
from ensembench.data.sources import recall, record_of
from ensembench.data.table import Finding, PublishedSplit
from ensembench.errors import UserError
from ensembench.store.files import write_bytes

SERVER_VARIABLE = "ENSEMBENCH_OPENML_SERVER"
SERVER = "https://www.openml.org"
TASK_TYPES: dict[str, Task] = {
    "Supervised Classification": "classification",
    "Supervised Regression": "regression",
}
_ADDRESS = re.compile(
    r"openml:\s*(?:task[/:](?P<task>\d+)|(?P<id>\d+)|(?P<name>[^@/\s]+)(?:@(?P<version>\d+))?)", re.IGNORECASE
)
T = TypeVar("T")


@dataclass(frozen=True)
class Description:
    url: str
    md5: str
    target: str | None
    ignored: tuple[str, ...]
    """Row identifiers, and columns that the uploader marked as unfit to be features."""
    name: str = ""
    targets: tuple[str, ...] = ()
    """Every column that is declared as a target. None of them is a feature."""
    warnings: tuple[str, ...] = ()
    task: Task | None = None
    splits_url: str | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(Finding("", "source", warning, serious=True) for warning in self.warnings)


def describe(address: str, records: Path) -> Description:
    """A dataset, or a task's. The answer stays in `records`, so a name keeps meaning the same version."""
    return _recorded(address, records, Description, _ask)


def suite_tasks(address: str, records: Path) -> dict[str, str]:
    """The address of each of a suite's tasks, by its dataset's name."""

    def ask(address: str) -> dict[str, str]:
        suite = _get(f"study/{quote(re.split('[/:]', address, maxsplit=2)[2].strip())}")["study"]
        tasks: dict[str, str] = {}
        for number in _listed(suite["tasks"]["task_id"]):
            task = f"openml:task/{int(number)}"
            try:
                name = describe(task, records).name
            except transfer.RefusedError:
                name = ""  # It is refused again when its turn comes, and is then one failed dataset.
            tasks[name if name and name not in tasks else f"{name or 'task'}-{number}"] = task
        return tasks

    return _recorded(address, records, dict[str, str], ask)


def read_splits(path: Path) -> tuple[PublishedSplit, ...]:
    """A task's splits file is ARFF, with a line for each row of each split: type, rowid, repeat, fold."""
    rows: dict[tuple[int, int], dict[str, list[int]]] = defaultdict(lambda: {"TRAIN": [], "TEST": []})
    try:
        header, body = re.split(r"(?im)^@data\s*$", path.read_text("utf-8"))
        names = re.findall(r"(?im)^@attribute\s+['\"]?(\w+)", header)
        lines = (line for line in body.splitlines() if line.strip() and not line.startswith("%"))
        for line in csv.DictReader(lines, names, quotechar="'", skipinitialspace=True):
            rows[int(line["repeat"]), int(line["fold"])][line["type"]].append(int(line["rowid"]))
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} does not hold the splits of an OpenML task.") from error
    return tuple(
        PublishedSplit(*place, np.unique(np.array(own["TRAIN"], int)), np.unique(np.array(own["TEST"], int)))
        for place, own in sorted(rows.items())
    )


def _recorded(address: str, records: Path, kind: type[T], ask: Callable[[str], T]) -> T:
    record = record_of(address, records)
    if not record.exists():
        with _asking_for(address):
            write_bytes(record, TypeAdapter(kind).dump_json(ask(address), indent=2) + b"\n")
    return recall(record, kind)


@contextmanager
def _asking_for(address: str) -> Iterator[None]:
    try:
        yield
    except _UnknownError as error:
        raise transfer.RefusedError(
            f"OpenML did not give {address}; check its id, or name and version. {error}"
        ) from error
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"OpenML's reply on {address} is not as its API describes. Try again later."
        ) from error


class _UnknownError(Exception):
    """OpenML has no such thing."""


def _ask(address: str) -> Description:
    match = _ADDRESS.fullmatch(address)
    if match is None:
        raise UserError(
            f"{address!r} is not like openml:61, openml:mnist_784@1, openml:task/31 or openml:suite/99."
        )
    if match["task"]:
        return _task(match["task"])
    return _dataset(match["id"] or _number_of(match["name"], match["version"]))


def _dataset(number: int | str) -> Description:
    reply = _get(f"data/{int(number)}")["data_set_description"]
    targets = _names(reply.get("default_target_attribute"))
    warnings = [
        f"OpenML's {key} on this dataset: {reply[key]}" for key in ("error", "warning") if key in reply
    ]
    if (status := reply.get("status", "active")) != "active":
        warnings.append(
            f"On OpenML this version of the dataset is {status.replace('_', ' ')}, so it may have faults. "
            "Look there for an active one."
        )
    return Description(
        reply["url"],
        reply["md5_checksum"],
        targets[0] if len(targets) == 1 else None,
        _names(reply.get("row_id_attribute")) + _names(reply.get("ignore_attribute")),
        reply.get("name", ""),
        targets,
        tuple(warnings),
    )


def _task(number: str) -> Description:
    reply = _get(f"task/{number}")["task"]
    if reply["task_type"] not in TASK_TYPES:
        raise transfer.RefusedError(
            f"OpenML's task {number} is of the type {reply['task_type']!r}. Only supervised "
            "classification and regression can be run."
        )
    inputs = {own["name"]: own for own in _listed(reply["input"])}
    dataset = inputs["source_data"]["data_set"]
    return replace(
        _dataset(dataset["data_set_id"]),
        target=dataset["target_feature"],
        task=TASK_TYPES[reply["task_type"]],
        splits_url=inputs["estimation_procedure"]["estimation_procedure"]["data_splits_url"],
    )


def _number_of(name: str, version: str | None) -> int:
    search = f"data/list/data_name/{quote(name.lower())}/limit/2"
    if version is None:
        return _oldest(f"{search}/status/active")
    try:
        return _oldest(f"{search}/data_version/{version}")
    except _UnknownError:  # A search that names no status covers only the active versions.
        return _oldest(f"{search}/data_version/{version}/status/deactivated")


def _oldest(search: str) -> int:
    return int(min(_get(search)["data"]["dataset"], key=lambda dataset: int(dataset["version"]))["did"])


def _listed(given: Any) -> list[Any]:
    """OpenML makes its JSON from XML, in which a list of one is no list."""
    return given if isinstance(given, list) else [given]


def _names(given: str | list[str] | None) -> tuple[str, ...]:
    return tuple(name.strip(' "') for names in _listed(given or []) for name in names.split(",") if name)


def _get(query: str) -> Any:
    server = os.environ.get(SERVER_VARIABLE, SERVER).rstrip("/")
    with TemporaryDirectory() as folder:
        path = Path(folder, "reply.json")
        try:
            transfer.download(f"{server}/api/v1/json/{query}", None, path, None)
        except transfer.RefusedError as error:
            raise _UnknownError(error) from error
        reply = json.loads(path.read_bytes())
    if "error" in reply:
        raise _UnknownError(f"It says: {reply['error']['message']}.")
    return reply
