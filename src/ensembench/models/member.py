"""Fitting a model on a split, so that it can be scored and can serve in ensembles."""

from dataclasses import dataclass, replace

import numpy as np

from ensembench.arrays import Array
from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.models.family import family_of, stopping_curve
from ensembench.models.fit import Context, fit, wants_held_rows
from ensembench.models.fitted import Fitted, join_predictions, mean_prediction
from ensembench.models.out_of_bag import OutOfBag, out_of_bag
from ensembench.models.rows import all_rows
from ensembench.outcomes import Prediction, StoppingCurve
from ensembench.splits.split import Split


@dataclass(frozen=True)
class Member:
    fitted: Fitted
    rows_learnt: int
    stopping: StoppingCurve | None = None
    out_of_bag: float | None = None
    validation: Prediction | None = None
    inner: tuple[Fitted, ...] = ()
    """The inner folds' models of a learner that stops early. Others gain too little from theirs."""

    def predict(self, values: Array) -> Prediction:
        return self.fitted.predict(values)

    def predict_averaged(self, values: Array) -> Prediction:
        """The mean of the model and its inner models, which has less of the noise of stopping early."""
        if not self.inner:
            return self.predict(values)
        models = (self.fitted, *self.inner)
        return mean_prediction([model.predict(values) for model in models], self.fitted.coding.classes)


def fit_members(recipe: Recipe, table: Table, split: Split, context: Context) -> list[Member]:
    """One member, or one for each size of a sweep."""
    return (_out_of_fold if split.inner else _held_out)(recipe, table, split, context)


def _held_out(recipe: Recipe, table: Table, split: Split, context: Context) -> list[Member]:
    learnt, held = split.train, None
    if wants_held_rows(recipe):
        # A sigmoid's two numbers cannot wear out the validation rows, as the choice of a round could.
        on_validation = not recipe.stops and len(split.validation)
        learnt, held = (
            (learnt, split.validation) if on_validation else (split.stopping.fit, split.stopping.held)
        )
    rows = all_rows(table)
    whole = fit(recipe, rows.take(learnt), None if held is None else rows.take(held), context)
    members = []
    for fitted, curve in _by_size(recipe, *whole):
        bag = _out_of_bag(fitted, table, learnt)
        validation = fitted.predict(table.values[split.validation]) if len(split.validation) else None
        members.append(Member(fitted, len(learnt), curve, bag.score if bag else None, validation))
    return members


def _out_of_fold(recipe: Recipe, table: Table, split: Split, context: Context) -> list[Member]:
    rows = all_rows(table)
    own = None
    if not wants_held_rows(recipe):
        own = [fitted for fitted, _ in _by_size(recipe, *fit(recipe, rows.take(split.train), None, context))]
    bags = (
        [_out_of_bag(fitted, table, split.train) for fitted in own]
        if own
        else [None] * len(recipe.sizes or [0])
    )
    if own and all(bag and bag.reliable for bag in bags):
        positions = np.searchsorted(split.train, split.validation)
        return [
            Member(fitted, len(split.train), None, bag.score, bag.prediction.take(positions))
            for fitted, bag in zip(own, bags, strict=True)
            if bag
        ]
    folds = []
    for number, fold in enumerate(split.inner):
        fold_context = replace(
            context, seed=context.seed + 1 + number, records_train=context.records_train and not number
        )
        folds.append(_by_size(recipe, *fit(recipe, rows.take(fold.fit), rows.take(fold.held), fold_context)))
    by_size = list(zip(*folds, strict=True))
    own = own or _guided_by_folds(recipe, table, split, context, by_size)
    members = []
    for fitted, bag, inner in zip(own, bags, by_size, strict=True):
        parts = [
            model.predict(table.values[fold.held])
            for (model, _), fold in zip(inner, split.inner, strict=True)
        ]
        members.append(
            Member(
                fitted,
                len(split.train),
                stopping=inner[0][1],
                out_of_bag=bag.score if bag else None,
                validation=join_predictions(parts),
                inner=tuple(model for model, _ in inner) if recipe.stops else (),
            )
        )
    return members


def _guided_by_folds(
    recipe: Recipe,
    table: Table,
    split: Split,
    context: Context,
    by_size: list[tuple[tuple[Fitted, StoppingCurve | None], ...]],
) -> list[Fitted]:
    """Fit on all non-test rows, taking the round count or the calibration from the inner folds."""
    rounds = family_of(recipe).rounds
    counts = [0]
    if rounds:
        limits = recipe.sizes or (recipe.params[rounds],)
        counts = [
            round(np.mean([curve.best_round for _, curve in inner if curve] or [limit]))
            for inner, limit in zip(by_size, limits, strict=True)
        ]
        recipe = recipe.with_params(**{rounds: max(counts)})
    siblings = [model for model, _ in by_size[-1]]
    fitted, _ = fit(recipe, all_rows(table).take(split.train), None, context, siblings)
    return [fitted.first(count) for count in counts]


def _by_size(
    recipe: Recipe, fitted: Fitted, curve: StoppingCurve | None
) -> list[tuple[Fitted, StoppingCurve | None]]:
    if not recipe.sizes:
        return [(fitted, curve)]
    if curve is None:
        return [(fitted.first(size), None) for size in recipe.sizes]
    curves = [
        stopping_curve(curve.loss, curve.held_out[:size], None if curve.train is None else curve.train[:size])
        for size in recipe.sizes
    ]
    return [(fitted.first(part.best_round), part) for part in curves]


def _out_of_bag(fitted: Fitted, table: Table, learnt: Array) -> OutOfBag | None:
    if fitted.recipe.family != "bagged" or table.times is not None:
        return None  # In time order, a row's out-of-bag trees have seen its future.
    return out_of_bag(
        fitted, all_rows(table).take(learnt), None if table.groups is None else table.groups[learnt]
    )
