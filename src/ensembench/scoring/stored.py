"""Reading stored tables, splits and outcomes. A process keeps the last few: a key's content is fixed."""

from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from pydantic import TypeAdapter

from ensembench.config.base import Role
from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.splits.split import Split
from ensembench.store import archive
from ensembench.store.layout import ONLY_FILE
from ensembench.store.outcomes import Analysis, Outcome
from ensembench.store.provenance import StoredDataset, StoredModel

if TYPE_CHECKING:  # Planning imports this module, and must not load NumPy.
    from ensembench.scoring.results import ModelResults, UnseenIdentifiers

R = TypeVar("R")


@lru_cache(maxsize=4)
def load_table(path: Path) -> Table:
    return archive.load(path, Table, "table")


@lru_cache(maxsize=8)
def load_splits(path: Path, part: str = "splits") -> tuple[Split, ...]:
    """The study's own splits, and then any that are kept in reserve for added repeats."""
    return archive.load(path, tuple[Split, ...], part)


def load_result(model: StoredModel, file: str, shape: type[R]) -> R:
    sizes: tuple[R, ...] = archive.load(Path(model.folder, file), tuple[shape, ...])  # type: ignore[valid-type]
    return _at_size(sizes, model)


def _at_size(sizes: tuple[R, ...], model: StoredModel) -> R:
    """A fit that failed has a single record for all its sizes."""
    return sizes[min(model.position, len(sizes) - 1)]


def load_outcomes(dataset: StoredDataset, name: str) -> tuple[Outcome, ...]:
    """One for each split that the model ran on."""
    model = dataset.models[name]
    return tuple(load_result(model, file, Outcome) for file in dataset.files[: model.splits])


def load_metric(dataset: StoredDataset) -> Metric:
    return TypeAdapter(Metric).validate_python(dataset.metric)


def load_analyses(dataset: StoredDataset) -> dict[str, dict[str, Analysis]]:
    return {
        analysis: {name: load_result(model, ONLY_FILE, Analysis) for name, model in models.items()}
        for analysis, models in dataset.analyses.items()
    }


def load_unseen(dataset: StoredDataset) -> "UnseenIdentifiers | None":
    from ensembench.scoring.results import UnseenIdentifiers

    if dataset.unseen_model is None:
        return None
    model = dataset.models[dataset.unseen_model]
    outcomes = tuple(load_result(model, file, Outcome) for file in dataset.unseen_files)
    return UnseenIdentifiers(model.name, load_splits(Path(dataset.splits), "unseen"), outcomes)


def load_models(dataset: StoredDataset) -> tuple["ModelResults", ...]:
    """Every row of the leaderboard, by name, with the time of all that it rests on."""
    from ensembench.scoring.results import ModelResults

    models, outcomes = dataset.models, dict[str, list[Outcome]]()
    for folder, sharing in groupby(sorted(models.values(), key=attrgetter("folder")), attrgetter("folder")):
        read = cache(partial(archive.load, shape=tuple[Outcome, ...]))
        for model in sharing:
            own = (_at_size(read(Path(folder, file)), model) for file in dataset.files[: model.splits])
            outcomes[model.name] = [_with_known_members(outcome, model) for outcome in own]

    def fits(name: str, split: int) -> dict[str, float]:
        """The seconds of each fit. Sizes that share a fit count it once."""
        found = {models[name].folder: outcomes[name][split].fit_seconds}
        for position in outcomes[name][split].members:
            for folder, seconds in fits(models[name].members[position], split).items():
                found[folder] = max(seconds, found.get(folder, 0.0))
        return found

    def predict_seconds(name: str, split: int) -> float:
        outcome, model = outcomes[name][split], models[name]
        weights = outcome.weights if outcome.weights and model.sparse else [1.0] * len(outcome.members)
        used = [model.members[at] for at, weight in zip(outcome.members, weights, strict=True) if weight]
        averaging = sum(outcomes[own][split].averaging_seconds for own in used) if model.averages else 0
        return outcome.predict_seconds + averaging + sum(predict_seconds(own, split) for own in used)

    return tuple(
        ModelResults(
            name=name,
            kind=model.kind,
            role=cast(Role, model.role),
            outcomes=tuple(outcomes[name]),
            fit_seconds=tuple(sum(fits(name, split).values()) for split in range(model.splits)),
            predict_seconds=tuple(predict_seconds(name, split) for split in range(model.splits)),
            members=model.members,
            tuned=model.is_tuned,
            sweep=model.defined_by if model.swept else None,
            swept=model.swept,
            estimated_seconds=model.estimated_seconds,
            family=model.family,
            title=model.title,
            stopped=model.stopped,
        )
        for name, model in sorted(models.items())
        if model.listed
    )


def _with_known_members(outcome: Outcome, model: StoredModel) -> Outcome:
    """Format 1 did not record where a tuned model's candidates lie."""
    return outcome if model.members else replace(outcome, members=(), weights=None, without=())
