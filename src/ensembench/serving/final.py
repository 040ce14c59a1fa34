"""Models and ensembles fitted on all rows."""

import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np

from ensembench.arrays import Array
from ensembench.config.recipes import Mix, Recipe
from ensembench.data.table import Table
from ensembench.ensembles.combine import AVERAGING_KINDS, evidence_of, learn, usable_members
from ensembench.ensembles.contract import Combiner
from ensembench.ensembles.selection import Choice
from ensembench.ensembles.votes import SoftVote
from ensembench.models.fit import context_for
from ensembench.models.member import Member, fit_members
from ensembench.outcomes import Outcome, Pickled, Prediction
from ensembench.splits.split import Split


@dataclass(frozen=True)
class Combination:
    combiner: Combiner
    members: tuple["Member | Combination", ...]
    averages: bool

    @property
    def rows_learnt(self) -> int:
        return max(member.rows_learnt for member in self.members)

    def predict(self, values: Array) -> Prediction:
        given = [
            member.predict_averaged(values)
            if self.averages and isinstance(member, Member)
            else member.predict(values)
            for member in self.members
        ]
        return self.combiner.apply(given, values)


Final = Member | Combination


def fit_model(recipe: Recipe, table: Table, split: Split, threads: int) -> list[Final]:
    return list(fit_members(recipe, table, split, context_for(table, split.seed, threads)))


def fit_combination(mix: Mix, candidates: Sequence[Final], table: Table, split: Split) -> Final:
    outcomes = [Outcome(predictions={"validation": _sample(member, table)}) for member in candidates]
    usable = usable_members(mix, outcomes)
    members = [candidates[number] for number in usable]
    combiner = learn(mix, evidence_of(mix, [outcomes[number] for number in usable], table, split))
    if isinstance(combiner, Choice):
        return members[int(combiner.shares.argmax())]
    if isinstance(combiner, SoftVote):
        # A member with no share would only cost time and space.
        members = [member for member, share in zip(members, combiner.shares, strict=True) if share]
        combiner = SoftVote(combiner.shares[combiner.shares > 0])
    return Combination(combiner, tuple(members), mix.kind in AVERAGING_KINDS)


def _sample(member: Final, table: Table) -> Prediction:
    """Its validation predictions or, for a vote that learns nothing, one that shows what it can give."""
    if isinstance(member, Member) and member.validation is not None:
        return member.validation
    return member.predict(table.values[:1])


def pack(models: Sequence[Final]) -> Pickled:
    # A user's pipeline may hold a lambda, which the standard pickler refuses.
    return Pickled(content=np.frombuffer(cloudpickle.dumps(list(models)), np.uint8))


def unpack(stored: Pickled) -> list[Final]:
    assert stored.content is not None
    # A user's estimators lie in the project's folder, which the `ensembench` command does not import from.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return pickle.loads(stored.content.data)
