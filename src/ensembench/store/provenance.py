"""`provenance.json`: what a report was made from, and where those results lie."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ensembench.store.files import file_sha256
from ensembench.store.layout import ONLY_FILE

FILE = "provenance.json"
FORMAT = 2


@dataclass(frozen=True, kw_only=True)
class StoredModel:
    """A model or an ensemble on one dataset. `folder` has a file for each split that it ran on."""

    name: str
    kind: str
    role: str = ""
    """Empty in format 1."""
    folder: str = ""
    position: int = 0
    """Among the sizes that share one fit. A file has an outcome for each."""
    splits: int = 0
    """How many of the dataset's splits it ran on, from the first."""
    members: tuple[str, ...] = ()
    listed: bool = True
    """False for a tuned model's candidates, whose test scores would invite picking by hand."""
    defined_by: str | None = None
    """The name under `models` that it comes from."""
    swept: dict[str, Any] = field(default_factory=dict)
    family: str | None = None
    title: str | None = None
    stopped: bool = False
    """Whether it was plainly beaten on the first split, and got no more."""
    averages: bool = False
    """Whether it takes the mean of each member and that member's inner models."""
    sparse: bool = True
    """Whether a member with no weight need not predict."""
    estimated_seconds: float = 0.0
    ingredients: dict[str, str] = field(default_factory=dict)
    """What its key was made from, so that a later run can say why it fits again."""

    @property
    def identity(self) -> tuple[str, int]:
        """Without its name, so that renaming a member recombines nothing."""
        return Path(self.folder).name, self.position

    @property
    def is_tuned(self) -> bool:
        return bool(self.members) and self.role != "combiner"


@dataclass(frozen=True)
class StoredDataset:
    table: str
    splits: str
    files: tuple[str, ...]
    """The name of each split's file within a model's folder."""
    checksums: dict[str, str]
    models: dict[str, StoredModel]
    planned_splits: int
    """Any further splits were added for the contenders alone."""
    analyses: dict[str, dict[str, StoredModel]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    unseen_model: str | None = None
    """The model that was also scored on unseen identifiers."""
    unseen_files: tuple[str, ...] = ()
    evaluation: str = ""
    metric: dict[str, Any] | None = None
    """For `scoring.stored.load_metric`. None in format 1."""
    calibrate: bool = True

    def results(self) -> set[str]:
        analysed = (model for models in self.analyses.values() for model in models.values())
        return {
            self.table,
            self.splits,
            *(
                f"{model.folder}/{file}"
                for model in self.models.values()
                for file in self.files[: model.splits]
            ),
            *(f"{model.folder}/{ONLY_FILE}" for model in analysed),
            *(f"{self.models[self.unseen_model or ''].folder}/{file}" for file in self.unseen_files),
        }


@dataclass(frozen=True)
class RunRecord:
    name: str
    config: str
    """The study file's path."""
    key: str
    versions: dict[str, str]
    datasets: dict[str, StoredDataset]
    unusable: dict[str, str] = field(default_factory=dict)
    """Why each of a suite's other tables could not be used."""
    other_results: tuple[str, ...] = ()
    """Scores, figures and the decisions that planning rests on."""
    study: str = ""
    """As YAML, with its defaults filled in."""
    budget: float | None = None
    command: str = ""
    commit: str = ""
    winners: dict[str, str | None] = field(default_factory=dict)
    verdicts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    summary: str = ""
    failures: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    """The sha256 of each file of the report."""
    format: int = 1

    def results(self) -> set[str]:
        """The path of every result that the report rests on."""
        return set(self.other_results).union(*(dataset.results() for dataset in self.datasets.values()))

    def is_whole(self, folder: Path) -> bool:
        return all(
            (folder / name).is_file() and file_sha256(folder / name) == sha
            for name, sha in self.files.items()
        )

    def to_json(self) -> bytes:
        current = replace(self, format=FORMAT)
        return TypeAdapter(RunRecord).dump_json(current, indent=1, exclude_defaults=True) + b"\n"


def read_provenance(folder: Path) -> RunRecord | None:
    try:
        given = json.loads((folder / FILE).read_bytes())
        return TypeAdapter(RunRecord).validate_python(
            _from_format_1(given) if given["format"] == 1 else given
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _from_format_1(given: dict[str, Any]) -> dict[str, Any]:
    for dataset in given["datasets"].values():
        dataset["planned_splits"] = len(dataset["files"])
        dataset["models"] = {
            name: {
                **model,
                "name": name,
                "kind": Path(model["series"]).name.rpartition("-")[0],
                "folder": model["series"],
                "splits": len(dataset["files"]),
            }
            for name, model in dataset["contenders"].items()
        }
    return given
