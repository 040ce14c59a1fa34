"""What is stored of a model on one split: predictions and timings, never the model."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.data.table import Columns, Table
from ensembench.models.fit import context_for, wants_held_rows
from ensembench.models.fitted import mean_prediction
from ensembench.models.growth import growth_of
from ensembench.models.inner_folds import fit_fold, fit_guided
from ensembench.models.member import Member, fit_members
from ensembench.models.out_of_bag import OutOfBag, out_of_bag
from ensembench.models.rows import rows_of
from ensembench.models.stopwatch import Stopwatch
from ensembench.splits import plotted
from ensembench.splits.split import Fold, Split
from ensembench.store.outcomes import Outcome, Prediction, join_predictions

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

    context = context_for(table, split.seed, threads, records_train=is_first)
    is_guided = bool(split.inner) and wants_held_rows(recipe)
    if is_guided:
        folds = folds or run_folds()
    stopwatch = Stopwatch(threads)
    members = (
        fit_guided(recipe, table, split, context, folds)
        if is_guided
        else fit_members(recipe, table, split, context)
    )
    outcomes = _outcomes(members, stopwatch, table, split, is_first)
    if split.inner and any("validation" not in outcome.predictions for outcome in outcomes):
        inner = zip(*(folds or run_folds()), strict=True)
        outcomes = [_with_folds(own, parts, table) for own, parts in zip(outcomes, inner, strict=True)]
    if is_first:
        outcomes = [_with_training(*pair, table, split) for pair in zip(outcomes, members, strict=True)]
    return tuple(outcomes)


def run_fold(recipe: Recipe, table: Table, split: Split, fold: int, is_first: bool, threads: int) -> Outcomes:
    context = context_for(table, split.seed, threads, records_train=is_first)
    stopwatch = Stopwatch(threads)
    members = fit_fold(recipe, table, split, fold, context)
    # Only a learner that stops early gains enough from being averaged with its inner models.
    return tuple(_outcomes(members, stopwatch, table, split, is_first, split.inner[fold], recipe.stops))


def _outcomes(
    members: list[Member],
    stopwatch: Stopwatch,
    table: Table,
    split: Split,
    is_first: bool,
    fold: Fold | None = None,
    predicts_test: bool = True,
) -> list[Outcome]:
    """`stopwatch` has run since before the fit."""
    shared_seconds, largest = stopwatch.lap(), max(members[-1].fitted.size, 1)
    outcomes = []
    for member in members:
        stopwatch.lap()
        predictions, bag = _validate(member, table, split, fold, stopwatch.threads)
        fit_seconds = shared_seconds * (member.fitted.size / largest or 1) + stopwatch.lap()
        if predicts_test:
            predictions["test"] = _predict(member, table.columns[split.test], stopwatch.threads)
        predict_seconds = stopwatch.lap()
        if predicts_test and is_first and (grid := plotted.grid(table)) is not None:
            predictions["grid"] = member.predict(grid)
        outcomes.append(
            Outcome(
                predictions=predictions,
                fit_seconds=fit_seconds,
                predict_seconds=predict_seconds,
                rows_learnt=member.rows_learnt,
                out_of_bag=bag.score if bag else None,
                stopping=member.stopping,
                sigmoid=member.sigmoid,
            )
        )
    return outcomes


def _validate(
    member: Member, table: Table, split: Split, fold: Fold | None, threads: int
) -> tuple[dict[str, Prediction], OutOfBag | None]:
    """Out of fold, a model's own fit has validation predictions only where out-of-bag ones can stand in."""
    if fold:
        return {"validation": member.predict(table.columns[fold.held])}, None
    bag = None
    if member.fitted.recipe.family == "bagged":
        bag = out_of_bag(member.fitted, rows_of(table, split.train), table, split.train, threads)
    if split.inner and bag and bag.reliable:
        return {"validation": bag.prediction.take(np.searchsorted(split.train, split.validation))}, bag
    if split.inner or not len(split.validation):
        return {}, bag
    return {"validation": _predict(member, table.columns[split.validation], threads)}, bag


def _predict(member: Member, columns: Columns, threads: int) -> Prediction:
    """Threads share a forest's rows: sharing its trees would add them up in the order that they finish."""
    if threads == 1 or member.fitted.recipe.family != "bagged":
        return member.predict(columns)
    with ThreadPoolExecutor(threads) as pool:
        parts = np.array_split(np.arange(len(columns)), min(threads, len(columns)))
        return join_predictions(list(pool.map(lambda rows: member.predict(columns[rows]), parts)))


def _with_folds(own: Outcome, folds: Outcomes, table: Table) -> Outcome:
    def gathered(rows: str, outcomes: Outcomes) -> list[Prediction]:
        return [outcome.predictions[rows] for outcome in outcomes]

    return replace(
        own,
        predictions=own.predictions | {"validation": join_predictions(gathered("validation", folds))},
        averaged={
            rows: mean_prediction(gathered(rows, (own, *folds)), len(table.classes))
            for rows in ("test", "grid")
            if rows in folds[0].predictions
        },
        fit_seconds=own.fit_seconds + sum(fold.fit_seconds + fold.predict_seconds for fold in folds),
        averaging_seconds=sum(fold.predict_seconds for fold in folds),
        stopping=folds[0].stopping,
    )


def _with_training(outcome: Outcome, member: Member, table: Table, split: Split) -> Outcome:
    train = member.predict(table.columns[plotted.sample(split.train)])
    grows = member.fitted.size > 1 and outcome.stopping is None
    return replace(
        outcome,
        predictions=outcome.predictions | {"train": train},
        growth=growth_of(member.fitted, table, split) if grows else None,
    )
