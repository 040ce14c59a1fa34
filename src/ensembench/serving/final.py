"""The model that is put to use: fitted on all rows, with all that the study's predictions can teach it."""

import pickle
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cloudpickle
import numpy as np

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.metrics import Metric
from ensembench.config.recipes import Recipe
from ensembench.data.table import Columns, Table
from ensembench.decisions.decision import Decision
from ensembench.decisions.held_out import HeldOut
from ensembench.decisions.intervals import Intervals, learn_intervals, narrowed_for_refit
from ensembench.decisions.learn import decision_from
from ensembench.ensembles.combine import cross_fitted, learn
from ensembench.ensembles.combiner import Combiner, MemberPredictions
from ensembench.ensembles.selection import BestMember
from ensembench.ensembles.stacking import Blend
from ensembench.errors import UserError
from ensembench.metrics.compute import score
from ensembench.models.fit_split import fit_on_all_rows
from ensembench.models.fitted import Fitted
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Outcome, Pickled, Prediction, join_predictions

ENOUGH_ROWS = 50_000
"""Further repeats of the splits add time and next to nothing else, once this many predictions are at hand."""


@dataclass(frozen=True)
class FinalModel:
    members: dict[str, Fitted]
    """A single model is its own one member."""
    combiner: Combiner | None
    decision: Decision
    intervals: Intervals | None = None
    holding_rows: tuple[str, ...] = ()
    """The members, or `blender`, that hold training rows."""
    precision: float | None = None
    recall: float | None = None
    """Of the positive class, on the rows that the decision was learnt from."""

    @property
    def weights(self) -> dict[str, float] | None:
        if self.combiner is None or self.combiner.weights is None:
            return None
        return dict(zip(self.members, self.combiner.weights.tolist(), strict=True))

    @property
    def rows_learnt(self) -> int:
        return max(member.rows_learnt for member in self.members.values())

    def predict_raw(self, columns: Columns) -> Prediction:
        """Before the decision."""
        given = [member.predict(columns) for member in self.members.values()]
        return self.combiner.apply(given, columns) if self.combiner else given[0]

    def predict(self, columns: Columns) -> Prediction:
        return self.decision.apply(self.predict_raw(columns))

    def interval(self, columns: Columns, point: Array, level: float) -> tuple[Array, Array]:
        """The lower and upper ends around `point`, the values that `predict` gave for these rows."""
        if not 0 < level < 1:
            raise UserError(f"An interval's level lies between 0 and 1, as 0.9 does, and {level:g} does not.")
        if self.intervals is None:
            raise UserError("Intervals are for regression, in a study that has validation rows or folds.")
        if level > self.intervals.highest_level:
            raise UserError(
                f"An interval of {level:g} needs more than the {len(self.intervals.ratios):,} held-out rows "
                f"that this model has. Ask for at most {int(1000 * self.intervals.highest_level) / 1000:g}."
            )
        return self.intervals.bounds(columns, point, level)

    def describe(self, classes: Sequence[str]) -> tuple[str, ...]:
        """Its decision, in sentences."""
        said = self.decision.describe(classes)
        if self.precision is None or self.recall is None:
            return said
        return (
            *said,
            f"On held-out rows its precision is {self.precision:.2f} and its recall {self.recall:.2f}.",
        )


@dataclass(frozen=True)
class Scored:
    """A model or an ensemble as the study left it."""

    name: str
    recipe: Recipe | EnsembleRecipe
    outcomes: Sequence[Outcome]
    """One for each split that it ran on, from the first."""
    members: tuple["Scored", ...] = ()
    position: int = 0
    """Among the sizes of a shared fit."""


def finalise(
    model: Scored,
    table: Table,
    splits: Sequence[Split],
    metric: Metric,
    seed: int,
    threads: int = 1,
    calibrate: bool = True,
) -> FinalModel:
    """Learn the weights, the decision and the intervals, and then fit the members that have any weight."""
    members, combiner, held, prediction = _learn_combiner(model, table, splits, seed)
    all_rows = np.arange(len(table.target) - table.fixed_test_rows)
    decision = decision_from(held, prediction, all_rows, metric, calibrate)
    # A tuned member stands for its best candidate.
    chosen = {own.name: _learn_combiner(own, table, splits, seed)[0][0] for own in members}
    holding_rows = [name for name, own in chosen.items() if _recipe_of(own).holds_rows]
    if isinstance(model.recipe, EnsembleRecipe) and model.recipe.blender and model.recipe.blender.holds_rows:
        holding_rows.append("blender")
    final = FinalModel(_fit_all(chosen, table, seed, threads), combiner, decision, None, tuple(holding_rows))
    if prediction is None:
        return final
    decided = decision.apply(prediction)
    if not table.classes:
        intervals = learn_intervals(table, held.rows, decided, seed, decision.floor)
        disagreements = _disagreements(members, combiner, table, splits)
        return replace(
            final, intervals=narrowed_for_refit(intervals, held.target - decided.point, disagreements)
        )
    if metric.positive is None:
        return final
    precision, recall = (
        score(metric.named(name), held.target, decided, held.given_weights)
        for name in ("precision", "recall")
    )
    return replace(final, precision=precision, recall=recall)


def _learn_combiner(
    model: Scored, table: Table, splits: Sequence[Split], seed: int
) -> tuple[list[Scored], Combiner | None, HeldOut, Prediction | None]:
    """The members to fit, what combines them, and the model's own predictions for held-out rows."""
    if failure := next((own for own in model.outcomes if own.status != "ok"), None):
        raise UserError(f"{model.name} did not finish in the study: {failure.reason}")
    if not isinstance(model.recipe, EnsembleRecipe):
        stored = _teaching_predictions([model], table, splits, seed)
        return [model], None, stored.held, stored.predictions[0] if len(stored.held) else None
    # With any other members it would not be the model that was scored.
    members = [model.members[position] for position in model.outcomes[0].members]
    stored = _teaching_predictions(members, table, splits, seed)
    combiner = learn(model.recipe, stored)
    prediction = cross_fitted(model.recipe, stored, combiner)
    if isinstance(combiner, Blend):
        combiner = replace(combiner, held_out=None)  # An export is to hold nothing of single rows.
    if model.recipe.sparse and (weights := combiner.weights) is not None:
        members = [member for member, weight in zip(members, weights, strict=True) if weight]
        combiner = replace(combiner, weights=weights[weights > 0])  # type: ignore[type-var]
    return members, None if isinstance(combiner, BestMember) else combiner, stored.held, prediction


def _teaching_predictions(
    models: Sequence[Scored], table: Table, splits: Sequence[Split], seed: int
) -> MemberPredictions:
    """Those for the test folds, which cover every row, but never those for a fixed test file.

    Where the test rows are few, as with a hold-out, the validation rows are added.
    """
    tested = np.unique(np.concatenate([split.test for split in splits]))
    roles = ("test",) if len(tested) >= len(table.target) / 2 else ("test", "validation")
    return _stored_predictions(
        models, table, splits, ("validation",) if table.fixed_test_rows else roles, seed
    )


def _stored_predictions(
    models: Sequence[Scored], table: Table, splits: Sequence[Split], roles: Sequence[str], seed: int
) -> MemberPredictions:
    """For the rows that have those roles, on the splits that all the models ran on."""
    rows = [splits[0].test[:0]]
    predictions = [[model.outcomes[0].predictions["test"].take(slice(0))] for model in models]
    for split, *outcomes in zip(splits, *(model.outcomes for model in models), strict=False):
        for role in roles:
            if all(role in outcome.predictions for outcome in outcomes):
                rows.append(split.test if role == "test" else split.validation)
                for own, outcome in zip(predictions, outcomes, strict=True):
                    own.append(outcome.predictions[role])
        if sum(map(len, rows)) >= max(ENOUGH_ROWS, len(table.target)):
            break
    return MemberPredictions(
        HeldOut(table, np.concatenate(rows)), list(map(join_predictions, predictions)), seed
    )


def _disagreements(
    members: Sequence[Scored], combiner: Combiner | None, table: Table, splits: Sequence[Split]
) -> Array:
    """Between a row's prediction as a validation row of one split, and as a test row of another."""
    if table.fixed_test_rows or table.times is not None:
        return np.empty(0)  # In time order, two splits' models differ by more than chance.

    def values(role: str) -> tuple[Array, Array]:
        stored = _stored_predictions(members, table, splits, (role,), 0)
        if combiner is None or not len(stored.held):
            return stored.held.rows, stored.predictions[0].point
        return stored.held.rows, combiner.apply(stored.predictions, stored.held.columns).point

    (tested, as_test), (validated, as_validation) = values("test"), values("validation")
    by_row = np.full(len(table.target), np.nan)
    by_row[tested] = as_test
    differences = as_validation - by_row[validated]
    return differences[~np.isnan(differences)]


def _recipe_of(model: Scored) -> Recipe:
    assert isinstance(model.recipe, Recipe)
    return model.recipe


def _fit_all(models: dict[str, Scored], table: Table, seed: int, threads: int) -> dict[str, Fitted]:
    def fit(name: str) -> Fitted:
        own, own_threads = models[name], max(threads // len(models), 1)
        return fit_on_all_rows(_recipe_of(own), own.position, own.outcomes, table, seed, own_threads)

    # A user's estimator may draw from NumPy's global stream, so it is fitted with nothing beside it.
    kinds = {part.kind for own in models.values() for part in _recipe_of(own).parts()}
    slowest_first = sorted(models, key=lambda name: -models[name].outcomes[0].fit_seconds)
    if threads == 1 or len(models) == 1 or not kinds <= MODEL_KINDS.keys():
        return {name: fit(name) for name in models}
    with ThreadPoolExecutor(threads) as pool:
        fitted = dict(zip(slowest_first, pool.map(fit, slowest_first), strict=True))
    return {name: fitted[name] for name in models}


def pack(models: Sequence[FinalModel]) -> Pickled:
    # A user's pipeline may hold a lambda, which the standard pickler refuses.
    return Pickled(content=np.frombuffer(cloudpickle.dumps(list(models)), np.uint8))


def unpack(stored: Pickled) -> list[FinalModel]:
    assert stored.content is not None
    # A user's estimators lie in the project's folder, which the `ensembench` command does not import from.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return pickle.loads(stored.content.data)
