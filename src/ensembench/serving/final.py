"""Models and ensembles fitted on all rows."""

import pickle
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.recipes import Recipe
from ensembench.config.table import SplitSettings
from ensembench.data.table import Columns, Table
from ensembench.ensembles.combine import evidence_of, learn, usable_members
from ensembench.ensembles.contract import Combiner
from ensembench.ensembles.selection import best_candidate
from ensembench.ensembles.votes import SoftVote
from ensembench.models.fit import context_for, wants_held_rows
from ensembench.models.inner_folds import fit_fold, fit_guided
from ensembench.models.member import Member, fit_members
from ensembench.splits.final import final_split
from ensembench.splits.make import NO_ROWS
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Outcome, Pickled, Prediction, join_predictions


@dataclass(frozen=True)
class Combination:
    combiner: Combiner
    members: tuple[Member, ...]
    averages: bool
    names: tuple[str, ...] = ()

    @property
    def rows_learnt(self) -> int:
        return max(member.rows_learnt for member in self.members)

    def predict(self, columns: Columns) -> Prediction:
        given = [
            own.predict_averaged(columns) if self.averages else own.predict(columns) for own in self.members
        ]
        return self.combiner.apply(given, columns)


Final = Member | Combination


@dataclass(frozen=True)
class Pool:
    """The members' validation predictions from all of the study's splits, each row once."""

    rows: Array
    members: list[Outcome]
    seed: int


def fit_on_all_rows(
    recipe: Recipe, table: Table, settings: SplitSettings, seed: int, threads: int
) -> list[Member]:
    """One model, or one for each size of a sweep."""
    split = final_split(table, settings, seed)
    context = context_for(table, split.seed, threads)
    if not (split.inner and wants_held_rows(recipe)):
        return fit_members(recipe, table, split, context)
    folds = [fit_fold(recipe, table, split, number, context) for number in range(len(split.inner))]
    return [
        replace(member, inner=tuple(fold[size].fitted for fold in folds if recipe.stops))
        for size, member in enumerate(fit_guided(recipe, table, split, context, folds))
    ]


def pool_validation(splits: Sequence[Split], members: Sequence[Sequence[Outcome]]) -> Pool:
    """An ensemble that learns from these leaves every row for its members' last fits."""
    # Backwards, because in time order a later split's models have learnt from more.
    rows, first = np.unique(np.concatenate([split.validation for split in splits[::-1]]), return_index=True)
    joined = (join_predictions([own.predictions["validation"] for own in member[::-1]]) for member in members)
    return Pool(
        rows, [Outcome(predictions={"validation": own.take(first)}) for own in joined], splits[0].seed
    )


def choose(mix: EnsembleRecipe, pool: Pool, table: Table) -> int:
    """The position of a tuned model's best candidate."""
    return int(
        best_candidate(mix, evidence_of(mix, pool.members, table, pool.rows, pool.seed)).shares.argmax()
    )


def combine(
    mix: EnsembleRecipe, candidates: Mapping[str, Member], pool: Pool | None, table: Table
) -> Combination:
    if pool is None:
        # A vote learns nothing, but must see what each member can give.
        samples = [
            Outcome(predictions={"sample": own.predict(table.columns[:1])}) for own in candidates.values()
        ]
        pool = Pool(NO_ROWS, samples, 0)
    usable = usable_members(mix, pool.members)
    names = [name for number, name in enumerate(candidates) if number in usable]
    outcomes = [pool.members[number] for number in usable]
    combiner = learn(mix, evidence_of(mix, outcomes, table, pool.rows, pool.seed))
    if isinstance(combiner, SoftVote):
        # A member with no share would only cost time and space.
        names = [name for name, share in zip(names, combiner.shares, strict=True) if share]
        combiner = SoftVote(combiner.shares[combiner.shares > 0])
    return Combination(combiner, tuple(candidates[name] for name in names), mix.traits.averages, tuple(names))


def pack(models: Sequence[Final]) -> Pickled:
    # A user's pipeline may hold a lambda, which the standard pickler refuses.
    return Pickled(content=np.frombuffer(cloudpickle.dumps(list(models)), np.uint8))


def unpack(stored: Pickled) -> list[Any]:
    assert stored.content is not None
    # A user's estimators lie in the project's folder, which the `ensembench` command does not import from.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return pickle.loads(stored.content.data)
