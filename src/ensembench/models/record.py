"""What is stored of a model on one split: predictions and timings, never the model."""

import time

import numpy as np

from ensembench import probes
from ensembench.arrays import Array
from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.models.fit import context_for
from ensembench.models.fitted import Fitted
from ensembench.models.member import Member, fit_members
from ensembench.outcomes import Growth, Outcome
from ensembench.splits.split import Split

GROWTH_POINTS = 10


def run_model(
    recipe: Recipe, table: Table, split: Split, is_first: bool, threads: int = 1
) -> tuple[Outcome, ...]:
    """One outcome, or one for each size of a sweep. The first split also records what figures need."""
    context = context_for(table, split.seed, threads, records_train=is_first)
    stopwatch = Stopwatch(threads)
    members = fit_members(recipe, table, split, context)
    seconds = stopwatch.lap()
    largest = max(members[-1].fitted.size, 1)
    return tuple(
        _outcome(member, table, split, is_first, seconds * (member.fitted.size / largest or 1), stopwatch)
        for member in members
    )


class Stopwatch:
    """Counts the CPU time of threaded work, so that costs compare whatever the number of cores."""

    def __init__(self, threads: int = 1) -> None:
        self._clock = time.process_time if threads > 1 else time.perf_counter
        self._last = self._clock()

    def lap(self) -> float:
        start, self._last = self._last, self._clock()
        return self._last - start


def _outcome(
    member: Member, table: Table, split: Split, is_first: bool, fit_seconds: float, stopwatch: Stopwatch
) -> Outcome:
    fitted, test = member.fitted, table.values[split.test]
    stopwatch.lap()
    predictions = {"test": fitted.predict(test)}
    predict_seconds = stopwatch.lap()
    averaged = {"test": member.predict_averaged(test)} if member.inner else {}
    if member.validation is not None:
        predictions["validation"] = member.validation
    growth = None
    if is_first:
        train = table.values[probes.sample(split.train)]
        predictions["train"] = fitted.predict(train)
        if (grid := probes.grid(table)) is not None:
            predictions["grid"] = fitted.predict(grid)
            if member.inner:
                averaged["grid"] = member.predict_averaged(grid)
        if fitted.size > 1 and member.stopping is None:
            growth = _growth(fitted, train, table.values[probes.sample(split.test)], grid)
    return Outcome(
        predictions=predictions,
        averaged=averaged,
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        rows_learnt=member.rows_learnt,
        out_of_bag=member.out_of_bag,
        stopping=member.stopping,
        growth=growth,
    )


def _growth(fitted: Fitted, train: Array, test: Array, grid: Array | None) -> Growth:
    few = fitted.size <= GROWTH_POINTS
    sizes = (
        np.arange(1, fitted.size + 1)
        if few
        else np.unique(np.geomspace(1, fitted.size, GROWTH_POINTS).round())
    )
    stages = [fitted.first(int(size)) for size in sizes]
    both = fitted.encoder.transform(np.concatenate([train, test]))
    points = np.array([stage.predict_encoded(both).point for stage in stages])
    running = steps = None
    if grid is not None and fitted.size <= probes.MAX_DRAWN_ROUNDS and fitted.recipe.family != "bagged":
        encoded = fitted.encoder.transform(grid)
        running = np.array([stage.predict_encoded(encoded).point for stage in stages])
        if fitted.recipe.family == "adaptive":
            steps = np.array(
                [fitted.coding.decode(learner.predict(encoded)) for learner in fitted.estimator.estimators_]
            )
        elif fitted.recipe.task == "regression":
            steps = np.diff(running, axis=0, prepend=0)
        else:
            running = None
    return Growth(sizes.astype(int), points[:, : len(train)], points[:, len(train) :], running, steps)
