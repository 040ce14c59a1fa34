"""The samples that the verdict is measured on: models' test predictions, beside their scores on fresh rows.

A sample is stored as plain values, so that an earlier release can judge it too.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import signal, special
from tables import problem

from ensembench.config.base import BASELINE
from ensembench.config.ensembles import default_ensembles, make_ensemble_recipe
from ensembench.config.kinds import model_kind
from ensembench.config.lineup import default_models
from ensembench.config.metrics import Metric, MetricSettings, choose_metric
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import make_recipe
from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.prepare import prepare
from ensembench.data.table import Feature, Table
from ensembench.ensembles.combine import run_ensemble
from ensembench.features.shape import shape_of
from ensembench.metrics.compute import score_rows, summarise_target
from ensembench.models.fit_split import run_model
from ensembench.scoring.results import decided
from ensembench.splits.make import make_splits
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Outcome, Prediction

REAL_TABLES = ("adult", "bank_marketing", "LetterRecognition", "california_housing", "diamonds", "protein")
REAL_METRICS = {"classification": ("accuracy", "roc_auc", "brier", "log_loss"), "regression": ("rmse",)}
FRESH_ROWS = 2500
MADE_UP_ROWS = 500
EQUALS = 6

Sample = dict[str, Any]
Random = np.random.Generator
Learner = Callable[[Table, Array, Array, Random], Array]
"""From a table, training rows and test rows, to a value or the second class's probability for each."""


def _sample(
    table: Table, splits: Sequence[Split], metric: Metric, outcomes: Mapping[str, Sequence[Outcome]]
) -> Sample:
    """Where an outcome has more test predictions than its split has test rows, the rest are of fresh rows."""
    rows = 1 + max(int(own.max()) for split in splits for own in (split.train, split.test))
    fresh, models = np.arange(len(table.target) - FRESH_ROWS, len(table.target)), {}
    for name, own in outcomes.items():
        if any(outcome.status != "ok" for outcome in own):
            continue
        pairs = [
            (outcome.predictions["test"], len(split.test)) for outcome, split in zip(own, splits, strict=True)
        ]
        models[name] = {
            "tested": [vars(given.take(np.arange(count))) for given, count in pairs],
            "fresh": [
                score_rows(table, metric, fresh, given.take(slice(count, None)))
                for given, count in pairs
                if len(given.point) > count
            ],
            "used": [(outcome.members, outcome.weights) for outcome in own],
        }
    return {
        "table": {
            key: None if (own := getattr(table, key)) is None else own[:rows]
            for key in ("target", "weights", "groups", "times")
        },
        "metric": vars(metric),
        "splits": [(len(split.train) + len(split.validation), split.test, split.repeat) for split in splits],
        "models": models,
    }


def _rows_of(table: Table, rows: Array) -> Table:
    per_row = [own.name for own in fields(Table) if isinstance(getattr(table, own.name), np.ndarray)]
    return replace(table, **{name: getattr(table, name)[rows] for name in per_row})


def _with_fresh_rows(table: Table, splits: Sequence[Split]) -> list[Split]:
    """The first split of each repeat, or every split of a single one, predicts the table's last rows too."""
    fresh, repeats = np.arange(len(table.target) - FRESH_ROWS, len(table.target)), splits[-1].repeat + 1
    step = len(splits) // repeats if repeats > 1 else 1
    return [
        split if at % step else replace(split, test=np.append(split.test, fresh))
        for at, split in enumerate(splits)
    ]


@cache
def _real_table(name: str) -> Table:
    given = problem(name)
    if name == "LetterRecognition":
        given.frame[given.target] = np.where(given.frame[given.target] <= "M", "A to M", "N to Z")
    with TemporaryDirectory() as folder:
        given.frame.to_csv(path := Path(folder, "table.csv"), index=False)
        table = prepare(TableSettings(source=str(path), target=given.target), 0, Path(folder)).table
    return replace(table, times=None)


def real_samples(name: str, rows: int, seed: int) -> Iterator[tuple[str, Sample]]:
    """The default line-up, with its ensembles and decisions, on a sample of a table. One for each metric."""
    whole = _real_table(name)
    table = _rows_of(whole, np.random.default_rng(seed).permutation(len(whole.target))[: rows + FRESH_ROWS])
    drawn = _rows_of(table, np.arange(rows))
    splits = make_splits(drawn, SplitSettings(), seed)
    extended, shape = _with_fresh_rows(table, splits), shape_of(drawn, len(splits[-1].train))
    settings = default_models(shape, None)[0]
    recipes = {
        key: make_recipe(own, table.task)
        for key, own in {BASELINE: ModelSettings(kind=BASELINE), **settings}.items()
    }
    by_split = [
        {key: run_model(own, table, split, False)[0] for key, own in recipes.items()} for split in extended
    ]
    outcomes = {key: [own[key] for own in by_split] for key in recipes}
    facts = {
        key: {
            "kind": own.kind,
            "role": "single" if model_kind(own.kind).single else "learner",
            "seconds": own.seconds(shape),
        }
        for key, own in recipes.items()
    }
    combined: dict[str, list[Outcome]] = {}
    for metric_name in REAL_METRICS[table.task]:
        metric = choose_metric(MetricSettings(metric=metric_name), summarise_target(drawn))
        for key, own in default_ensembles(shape, True).items():
            recipe = make_ensemble_recipe(own, table.task, metric, None)
            if repr(recipe) not in combined:
                combined[repr(recipe)] = [
                    run_ensemble(recipe, {member: fitted[member] for member in settings}, table, split, False)
                    for fitted, split in zip(by_split, extended, strict=True)
                ]
            outcomes[key] = combined[repr(recipe)]
            facts[key] = {"kind": own.kind, "role": "combiner", "members": tuple(settings)}
        after = {
            key: [decided(table, *pair, metric, True) for pair in zip(splits, own, strict=True)]
            for key, own in outcomes.items()
        }
        sample = _sample(table, splits, metric, after)
        for key, model in sample["models"].items():
            model |= facts[key]
        yield metric_name, sample


def _least_squares(columns: Sequence[int], table: Table, train: Array, test: Array, random: Random) -> Array:
    """Among classes, this is linear discriminant analysis."""
    values, target = (
        np.column_stack([np.ones(len(table.target)), table.values[:, columns]]),
        table.target[train],
    )
    slopes = np.linalg.lstsq(values[train], target)[0]
    if not table.classes:
        return values[test] @ slopes
    share, unexplained = target.mean(), np.var(target - values[train] @ slopes)
    middle = np.mean([(values[train] @ slopes)[target == label].mean() for label in (0, 1)])
    return special.expit((values[test] @ slopes - middle) / unexplained + special.logit(share))


def _random_stump(column: int, table: Table, train: Array, test: Array, random: Random) -> Array:
    """It cuts at random, so its score varies far more from fit to fit than from test set to test set."""
    values = table.values[:, column]
    sides = (values > random.uniform(*np.quantile(values[train], [0.02, 0.98]))).astype(int)
    return (np.bincount(sides[train], table.target[train]) / np.bincount(sides[train]))[sides[test]]


def _neighbours(count: int, table: Table, train: Array, test: Array, random: Random) -> Array:
    known = table.values[train]
    distances = (known**2).sum(axis=1) - 2 * table.values[test] @ known.T
    return table.target[train][distances.argpartition(count, axis=1)[:, :count]].mean(axis=1)


def _constant(table: Table, train: Array, test: Array, random: Random) -> Array:
    return np.full(len(test), table.target[train].mean())


@dataclass(frozen=True)
class MadeUp:
    """Tables whose first columns are all equally telling, so that the models named `equal` truly tie."""

    metrics: tuple[str, ...]
    learners: Mapping[str, Learner]
    signal: float = 1.0
    """0 for pure noise."""
    first_columns: float = 1.2
    positives: float = 0.5
    group_rows: int = 1
    timed: bool = False
    weighted: bool = False
    long_tails: bool = False

    def table(self, random: Random, is_regression: bool) -> Table:
        rows = MADE_UP_ROWS + FRESH_ROWS
        draws = random.normal(size=(rows, EQUALS + 3))
        groups = np.arange(rows) // self.group_rows if self.group_rows > 1 else None
        if groups is not None:
            draws = (draws + random.normal(size=draws.shape)[groups]) / math.sqrt(2)
        if self.timed:
            draws = 0.6 * signal.lfilter([1], [1, -0.8], draws, axis=0)
        if self.long_tails:
            draws = np.expm1(0.8 * draws)
        target = (
            draws[:, -1]
            if is_regression
            else (draws[:, -1] > special.ndtri(1 - self.positives)).astype(np.int64)
        )
        values = draws[:, :-1] + self.signal * target[:, None] * [*[self.first_columns] * EQUALS, 0.95, 0.7]
        return Table(
            values,
            tuple(Feature(f"x{at}", f"x{at}") for at in range(values.shape[1])),
            target,
            "y",
            "regression" if is_regression else "classification",
            () if is_regression else ("0", "1"),
            weights=random.lognormal(size=rows) if self.weighted else None,
            groups=groups,
            times=np.arange(float(rows)) if self.timed else None,
        )


def _each_column(learner: Callable[..., Array], columns: Callable[[int], Any]) -> dict[str, Learner]:
    return {
        f"{'equal' if at < EQUALS else 'poorer'}{at}": partial(learner, columns(at))
        for at in range(EQUALS + 2)
    }


LINEAR = _each_column(_least_squares, lambda at: [at])
MIXED: dict[str, Learner] = {
    "linear": partial(_least_squares, range(EQUALS + 2)),
    "nearest": partial(_neighbours, 1),
    "neighbours": partial(_neighbours, 15),
    **{f"column{at}": partial(_least_squares, [at]) for at in range(3)},
    "stump": partial(_random_stump, 3),
}
NEAR_IDENTICAL = {f"equal{at}": partial(_least_squares, [at, EQUALS, EQUALS + 1]) for at in range(EQUALS)}
"""They share the two columns that tell, and each has a useless one of its own."""
MADE_UP = {
    "ties": MadeUp(("accuracy", "log_loss"), LINEAR),
    "two tied": MadeUp(("accuracy",), {name: LINEAR[name] for name in ("equal0", "equal1", "poorer6")}),
    "near-identical": MadeUp(("rmse",), NEAR_IDENTICAL, first_columns=0),
    "unstable": MadeUp(("accuracy",), _each_column(_random_stump, lambda at: at)),
    "long tails": MadeUp(("rmse",), LINEAR, long_tails=True),
    "weights": MadeUp(("accuracy",), LINEAR, weighted=True),
    "50 groups": MadeUp(("accuracy",), LINEAR, group_rows=10),
    "10 groups": MadeUp(("rmse",), LINEAR, group_rows=50),
    "time": MadeUp(("rmse",), LINEAR, timed=True),
    "a class of 4%": MadeUp(("roc_auc", "average_precision"), LINEAR, positives=0.04),
    "noise": MadeUp(("accuracy", "roc_auc", "f1"), MIXED, 0),
    "noise, a class of 4%": MadeUp(("roc_auc", "average_precision"), MIXED, 0, positives=0.04),
    "noise, long tails": MadeUp(("mae",), MIXED, 0, long_tails=True),
    "noise, 50 groups": MadeUp(("roc_auc",), MIXED, 0, group_rows=10),
    "noise, time": MadeUp(("roc_auc",), MIXED, 0, timed=True),
}


def made_up_samples(name: str, seed: int) -> Iterator[tuple[str, Sample]]:
    """With six repeats, of which a verdict uses as many as it asks for."""
    case, random = MADE_UP[name], np.random.default_rng(seed)
    table = case.table(random, case.metrics[0] in ("rmse", "mae"))
    drawn = _rows_of(table, np.arange(MADE_UP_ROWS))
    splits = make_splits(drawn, SplitSettings(repeats=None if case.timed else 6, validation=0), seed)

    def outcome(learner: Learner, split: Split) -> Outcome:
        given = learner(table, split.train, split.test, random)
        if not table.classes:
            return Outcome(predictions={"test": Prediction(given)})
        return Outcome(
            predictions={
                "test": Prediction((given > 0.5).astype(int), np.column_stack([1 - given, given]), True)
            }
        )

    # Noise needs no fresh rows: nothing can be learnt from it.
    extended = _with_fresh_rows(table, splits) if case.signal else splits
    learners = {BASELINE: _constant, **case.learners}
    outcomes = {key: [outcome(learner, split) for split in extended] for key, learner in learners.items()}
    for metric in case.metrics:
        ranking = Metric(metric, 1 if table.classes else None, classes=table.classes)
        yield metric, _sample(table, splits, ranking, outcomes)
