"""The outputs that have fixed paths: the report's files, `predictions.parquet` and `splits.parquet`."""

import contextlib
import hashlib
import io
import json
import platform
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ruamel.yaml import YAML

from ensembench.config.study import Study
from ensembench.errors import UserError
from ensembench.scoring.stored import load_outcomes, load_splits, load_table
from ensembench.store import archive
from ensembench.store.files import file_sha256, replacing, write_bytes
from ensembench.store.layout import ONLY_FILE, Layout
from ensembench.store.provenance import FILE, RunRecord, StoredDataset, read_provenance

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

KEPT_IN_GIT = ("leaderboard.csv", "metrics.json")


@dataclass(frozen=True)
class Report:
    study: Study
    record: RunRecord
    figures: dict[str, tuple[Path, ...]]
    inputs: tuple[Path, ...] = ()
    """The study file, and the user's data and code."""
    spelled_out: dict[str, Any] | None = None
    evaluations: dict[str, Path] | None = None
    """In place of the record's own."""
    command: str = ""
    """What the user typed."""


def report(given: Report, threads: int) -> RunRecord:
    from ensembench.report.across import across_report
    from ensembench.report.figure import Figure
    from ensembench.report.origin import Provenance
    from ensembench.report.pages import render
    from ensembench.report.terminal import summary
    from ensembench.scoring.evaluation import Evaluation

    study, record = given.study, _with_origin(given)
    paths = given.evaluations or {name: Path(own.evaluation) for name, own in record.datasets.items()}
    evaluations = [archive.load(path, Evaluation, "evaluation") for path in paths.values()]
    figures = {
        name: [figure for path in own for figure in archive.load(path, tuple[Figure, ...])]
        for name, own in given.figures.items()
    }
    checksums = {name: dataset.checksums for name, dataset in record.datasets.items()}
    provenance = Provenance(
        study.name,
        study.description,
        study.seed,
        record.study,
        checksums,
        record.versions,
        record.command,
        record.commit,
    )
    questions = {name: own.question for name, own in study.datasets.items() if own.question}
    across = across_report([own for own in evaluations if own.name not in questions], study.reference)
    files = render(provenance, evaluations, figures, across, questions, record.unusable)
    failures = [
        f"{own.name}: {' of '.join(filter(None, [fault.analysis, fault.model]))} failed: {fault.reason}"
        for own in evaluations
        for fault in own.failures
    ]
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())}
    record = replace(
        record,
        # A page that other code has rebuilt is not the one that this key stands for.
        key=record.key if record.files in ({}, digests) else "",
        winners={own.name: own.winner for own in evaluations},
        verdicts={own.name: own.verdict for own in evaluations},
        summary=summary(evaluations, questions, record.unusable, across.headline),
        failures=(*failures, *(f"{name} could not be used: {why}" for name, why in record.unusable.items())),
        files=digests,
    )
    ReportFolder(Layout(study.name)).write({**files, FILE: record.to_json()})
    return record


def _with_origin(given: Report) -> RunRecord:
    """How these results came to be. The first run to report them decides, so all copies of a page agree."""
    record = given.record
    if given.spelled_out is None:
        return record
    with contextlib.suppress(archive.DamagedError):
        first = archive.load(Layout(record.name).results / "report" / record.key / ONLY_FILE, RunRecord)
        return replace(
            record, versions=first.versions, study=first.study, command=first.command, commit=first.commit
        )
    text = io.StringIO()
    YAML().dump(without_folders(given.spelled_out), text)
    return replace(
        record,
        versions={
            "ensembench": version("ensembench"),
            "python": platform.python_version(),
            **record.versions,
        },
        study=text.getvalue(),
        command=given.command,
        commit=_last_commit(given.inputs),
    )


def typed_command() -> str:
    program = Path(sys.argv[0])
    name = program.parent.name if program.name == "__main__.py" else program.name
    return shlex.join([name, *(without_folders(word, "source") for word in sys.argv[1:])])


def without_folders(value: Any, key: str = "") -> Any:
    """A page is passed on, and an absolute path tells of the machine and often of its user."""
    if isinstance(value, dict):
        return {name: without_folders(own, str(name)) for name, own in value.items()}
    if not (isinstance(value, str) and key.endswith("source")):
        return value
    flag, equals, path = value.partition("=") if value.startswith("-") else ("", "", value)
    if not Path(path).is_absolute():
        return value
    is_inside = Path(path).is_relative_to(Path.cwd())
    return flag + equals + (str(Path(path).relative_to(Path.cwd())) if is_inside else Path(path).name)


def _last_commit(inputs: Iterable[Path]) -> str:
    inside = [str(path) for path in inputs if path.absolute().resolve().is_relative_to(Path.cwd())]
    paths = [*inside, *(f"{path}.dvc" for path in inside)]

    def git(*words: str) -> str:
        command = ["git", "--literal-pathspecs", *words, "--", *paths]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    with contextlib.suppress(OSError):
        if paths and (commit := git("log", "-1", "--format=%H")):
            is_edited = git("status", "--porcelain", "--untracked-files=no")
            return f"{commit}, with changes that were not committed" if is_edited else commit
    return ""


class ReportFolder:
    """Replaces and removes only the files that we made.

    It keeps a list of its own beside `provenance.json`, which Snakemake deletes before the step runs.
    """

    def __init__(self, layout: Layout) -> None:
        self._folder, self._list = layout.report, layout.state / "report.json"
        self._made: dict[str, list[str]] = {}
        with contextlib.suppress(OSError, ValueError):
            self._made = json.loads(self._list.read_bytes())
        if record := read_provenance(self._folder):
            self._note({**record.files, FILE: file_sha256(self._folder / FILE)})

    def make_way(self, names: Iterable[str]) -> list[str]:
        """Refuse to go on if one of these is someone else's file. Returns a note on each edited one."""
        others = [name for name in names if (self._folder / name).exists() and not self._is_as_made(name)]
        if foreign := [name for name in others if name not in self._made]:
            raise UserError(
                f"{self._folder / foreign[0]} is not ensembench's, and the report would replace it. "
                "Move it, or give the study another `name`."
            )
        notes = []
        for path in (self._folder / name for name in others if name != FILE):
            kept = path.with_stem(f"{path.stem}.edited-{file_sha256(path)[:6]}")
            path.rename(kept)
            notes.append(f"{path} had been edited. That version is kept as {kept.name}.")
        write_bytes(self._list, json.dumps(self._made).encode())
        return notes

    def write(self, files: Mapping[str, bytes]) -> None:
        self.make_way(files)
        for name in self._made.keys() - files.keys():
            if (self._folder / name).is_file() and self._is_as_made(name):
                (self._folder / name).unlink()
        self._note({name: hashlib.sha256(content).hexdigest() for name, content in files.items()})
        write_bytes(self._list, json.dumps({name: self._made[name] for name in files}).encode())
        for folder in ("figures", "paper"):  # DVC expects them.
            (self._folder / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_bytes(self._folder / name, content)

    def _note(self, digests: Mapping[str, str]) -> None:
        for name, sha in digests.items():
            # The names come from a file that a remote supplied.
            if (self._folder / name).resolve().is_relative_to(self._folder.resolve()):
                self._made[name] = [*(own for own in self._made.get(name, ()) if own != sha), sha][-3:]

    def _is_as_made(self, name: str) -> bool:
        board = self._folder / KEPT_IN_GIT[0]
        # Git brings these two by itself, from any commit, and leaves its marks in them during a merge.
        if (
            name in KEPT_IN_GIT
            and board.is_file()
            and b"dataset,model,metric,mean," in board.read_bytes()[:200]
        ):
            return True
        return file_sha256(self._folder / name) in self._made.get(name, ())


@dataclass(frozen=True)
class Parquet(Generic[T]):
    datasets: dict[str, T]
    path: Path
    key: str


def predictions(given: Parquet[StoredDataset], threads: int) -> None:
    import pandas as pd

    from ensembench.serving.predictions import stored_predictions

    parts = []
    for dataset, stored in given.datasets.items():
        for name in (name for name, model in stored.models.items() if model.listed):
            if all(own.status == "ok" for own in load_outcomes(stored, name)):
                part = stored_predictions(stored, name).assign(dataset=dataset, model=name)
                parts.append(part[list(dict.fromkeys(["dataset", "model", "split", *part]))])
    if len({part[column].dtype for part in parts for column in ("actual", "prediction")}) > 1:
        # A column has one type, and the datasets' targets have several.
        kind = float if all(part.actual.dtype.kind in "if" for part in parts) else str
        parts = [part.astype({"actual": kind, "prediction": kind}) for part in parts]
    _write_parquet(pd.concat(parts), given.path, given.key)


def splits(given: Parquet[tuple[Path, Path, int]], threads: int) -> None:
    """Each dataset is its table, its splits, and how many of those are the study's own."""
    import numpy as np
    import pandas as pd

    parts = []
    for dataset, (table, divisions, count) in given.datasets.items():
        for number, split in enumerate(load_splits(divisions)[:count]):
            # Out of fold, the validation rows are training rows too.
            roles = {
                "train": split.train,
                "validation": np.setdiff1d(split.validation, split.train),
                "test": split.test,
            }
            parts += [
                pd.DataFrame(
                    {"dataset": dataset, "split": number, "row": _rows(load_table(table), rows), "role": role}
                )
                for role, rows in roles.items()
                if len(rows)
            ]
    _write_parquet(pd.concat(parts), given.path, given.key)


def _rows(table: Any, positions: Any) -> Any:
    return (positions if table.source_rows is None else table.source_rows[positions]).astype("int64")


def _write_parquet(frame: "pd.DataFrame", path: Path, key: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata({"ensembench": key})
    with replacing(path) as temporary:
        pq.write_table(table, temporary)


def parquet_key(path: Path) -> str | None:
    """The key of the results that a table of ours was made from."""
    if not path.exists():
        return None
    import pyarrow.parquet as pq

    try:
        key = (pq.read_schema(path).metadata or {}).get(b"ensembench")
    except (OSError, ValueError):
        return None
    if key is None:
        raise UserError(f"{path} was not written by ensembench, and would be replaced. Move it.")
    return key.decode()
