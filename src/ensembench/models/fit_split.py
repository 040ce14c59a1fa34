"""A model on one split, of which predictions and timings are stored, and the model on all rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ensembench.config.kinds import model_kind
from ensembench.config.recipes import Recipe, is_dart
from ensembench.data.table import Columns, Table
from ensembench.features.memo import Stopwatch
from ensembench.models.fit import by_size, first_of, fit, size_of
from ensembench.models.fitted import Fitted, mean_prediction
from ensembench.models.growth import growth_of
from ensembench.models.out_of_bag import OutOfBag, out_of_bag
from ensembench.splits import plotted, varied
from ensembench.splits.split import Fold, Split
from ensembench.store.outcomes import Outcome, Prediction, Sigmoid, join_predictions

ROUNDS_GROWTH = 0.6
"""A booster's best round grows with its rows, to about this power."""

Outcomes = tuple[Outcome, ...]
"""One, or one for each size of a sweep."""


def run_model(
    recipe: Recipe,
    table: Table,
    split: Split,
    is_first: bool,
    threads: int = 1,
    folds: Sequence[Outcomes] = (),
) -> Outcomes:
    """The first split also records what figures need. Inner `folds` that are not given are fitted here."""

    def run_folds() -> list[Outcomes]:
        return [run_fold(recipe, table, split, fold, is_first, threads) for fold in range(len(split.inner))]

    is_guided = bool(split.inner) and recipe.needs_held_rows
    if is_guided:
        folds = folds or run_folds()
    stopwatch = Stopwatch()
    if is_guided:
        models = _fit_guided(recipe, table, split, folds, threads)
    else:
        models = fit_on_split(recipe, table, split, threads, records_train=is_first)
    outcomes = _outcomes(recipe, models, stopwatch, table, split, is_first, threads)
    if split.inner and any("validation" not in outcome.predictions for outcome in outcomes):
        inner = zip(*(folds or run_folds()), strict=True)
        outcomes = [_with_folds(own, parts, table) for own, parts in zip(outcomes, inner, strict=True)]
    if is_first:
        outcomes = [
            _with_training(recipe, *pair, table, split) for pair in zip(outcomes, models, strict=True)
        ]
    return tuple(outcomes)


def run_fold(recipe: Recipe, table: Table, split: Split, fold: int, is_first: bool, threads: int) -> Outcomes:
    stopwatch, own = Stopwatch(), split.inner[fold]
    fitted = fit(recipe, table, own.fit, own.held, split.seed + 1 + fold, threads, is_first and not fold)
    return tuple(_outcomes(recipe, by_size(recipe, fitted), stopwatch, table, split, is_first, threads, own))


def fit_on_split(
    recipe: Recipe, table: Table, split: Split, threads: int = 1, records_train: bool = False
) -> list[Fitted]:
    """One model, or one for each size of a sweep, from a single fit with whatever held rows it needs."""
    rows = Fold(split.train, split.validation)
    # A sigmoid's two numbers cannot wear out the validation rows, as the choice of a round could.
    if recipe.stops or (recipe.needs_held_rows and not len(split.validation)):
        rows = split.stopping
    return by_size(recipe, fit(recipe, table, rows.fit, rows.held, split.seed, threads, records_train))


def fit_on_all_rows(
    recipe: Recipe, position: int, outcomes: Sequence[Outcome], table: Table, seed: int, threads: int = 1
) -> Fitted:
    """The model at `position` of a sweep, holding no row back: its `outcomes` tell it when to stop."""
    rows = np.arange(len(table.target) - table.fixed_test_rows)
    if recipe.sizes:
        size = str(model_kind(recipe.kind).size)
        recipe = replace(recipe.with_params(**{size: recipe.sizes[position]}), sizes=())
    # With more rows an MLP takes more steps in each epoch, and so needs no more of them.
    growth = 0 if recipe.adapter == "mlp" else ROUNDS_GROWTH
    best = [
        own.stopping.best_round * (len(rows) / own.rows_learnt) ** growth for own in outcomes if own.stopping
    ]
    if recipe.rounds and best:
        recipe = recipe.with_params(
            **{recipe.rounds: min(round(np.mean(best)), recipe.params[recipe.rounds])}
        )
    return fit(recipe, table, rows, None, seed % 2**30, threads, sigmoids=_sigmoids(outcomes))


def _fit_guided(
    recipe: Recipe, table: Table, split: Split, folds: Sequence[Outcomes], threads: int
) -> list[Fitted]:
    """Fit on all non-test rows, taking the round count or the calibration from the inner folds."""
    counts = [0]
    if rounds := recipe.rounds:
        counts = [
            round(np.mean([fold.stopping.best_round for fold in own if fold.stopping] or [limit]))
            for own, limit in zip(
                zip(*folds, strict=True), recipe.sizes or (recipe.params[rounds],), strict=True
            )
        ]
        recipe = recipe.with_params(**{rounds: max(counts)})
    sigmoids = _sigmoids([fold[0] for fold in folds])
    fitted = fit(recipe, table, split.train, None, split.seed, threads, sigmoids=sigmoids)
    return [first_of(recipe, fitted, count) for count in counts]


def _sigmoids(outcomes: Sequence[Outcome]) -> list[Sigmoid]:
    return [outcome.sigmoid for outcome in outcomes if outcome.sigmoid]


def _outcomes(
    recipe: Recipe,
    models: list[Fitted],
    stopwatch: Stopwatch,
    table: Table,
    split: Split,
    is_first: bool,
    threads: int,
    fold: Fold | None = None,
) -> list[Outcome]:
    """`stopwatch` has run since before the fit."""
    shared_seconds, largest = stopwatch.lap(), max(size_of(recipe, models[-1]), 1)
    # Only a learner that stops early gains enough from being averaged with its inner models.
    predicts_test = fold is None or recipe.stops
    drawn = (
        {"grid": plotted.grid(table), "varied": varied.rows(table, split)}
        if is_first and predicts_test
        else {}
    )
    threads = threads if recipe.adapter == "bagged" else 1
    outcomes = []
    for model in models:
        stopwatch.lap()
        predictions, bag = _validate(recipe, model, table, split, fold, threads)
        fit_seconds = shared_seconds * (size_of(recipe, model) / largest or 1) + stopwatch.lap()
        if predicts_test:
            predictions["test"] = _predict(model, table.columns[split.test], threads)
        predict_seconds = stopwatch.lap()
        predictions |= {name: model.predict(rows) for name, rows in drawn.items() if rows is not None}
        outcomes.append(
            Outcome(
                predictions=predictions,
                fit_seconds=fit_seconds,
                predict_seconds=predict_seconds,
                rows_learnt=model.rows_learnt,
                out_of_bag=bag.score if bag else None,
                stopping=model.stopping,
                sigmoid=getattr(model.estimator, "sigmoid", None) if recipe.adapter == "svm" else None,
            )
        )
    return outcomes


def _validate(
    recipe: Recipe, model: Fitted, table: Table, split: Split, fold: Fold | None, threads: int
) -> tuple[dict[str, Prediction], OutOfBag | None]:
    """Out of fold, a model's own fit has validation predictions only where out-of-bag ones can stand in."""
    if fold:
        return {"validation": model.predict(table.columns[fold.held])}, None
    bag = out_of_bag(recipe, model, table, split.train, split.seed, threads)
    if split.inner and bag and bag.reliable:
        return {"validation": bag.prediction.take(np.searchsorted(split.train, split.validation))}, bag
    if split.inner or not len(split.validation):
        return {}, bag
    return {"validation": _predict(model, table.columns[split.validation], threads)}, bag


def _predict(model: Fitted, columns: Columns, threads: int) -> Prediction:
    """Threads share a forest's rows: sharing its trees would add them up in the order that they finish."""
    if threads == 1:
        return model.predict(columns)
    with ThreadPoolExecutor(threads) as pool:
        parts = np.array_split(np.arange(len(columns)), min(threads, len(columns)))
        return join_predictions(list(pool.map(lambda rows: model.predict(columns[rows]), parts)))


def _with_folds(own: Outcome, folds: Outcomes, table: Table) -> Outcome:
    def gathered(rows: str, outcomes: Outcomes) -> list[Prediction]:
        return [outcome.predictions[rows] for outcome in outcomes]

    return replace(
        own,
        predictions=own.predictions | {"validation": join_predictions(gathered("validation", folds))},
        averaged={
            rows: mean_prediction(gathered(rows, (own, *folds)), len(table.classes))
            for rows in folds[0].predictions
            if rows != "validation"
        },
        fit_seconds=own.fit_seconds + sum(fold.fit_seconds + fold.predict_seconds for fold in folds),
        averaging_seconds=sum(fold.predict_seconds for fold in folds),
        stopping=folds[0].stopping,
    )


def _with_training(recipe: Recipe, outcome: Outcome, model: Fitted, table: Table, split: Split) -> Outcome:
    train = model.predict(table.columns[plotted.sample(split.train)])
    grows = size_of(recipe, model) > 1 and outcome.stopping is None and not is_dart(recipe.params)
    return replace(
        outcome,
        predictions=outcome.predictions | {"train": train},
        growth=growth_of(recipe, model, table, split) if grows else None,
    )
