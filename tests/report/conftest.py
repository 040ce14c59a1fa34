"""Datasets with every kind of result in them, made up without fitting anything."""

import dataclasses

import numpy as np
import pytest

from ensembench.config.metrics import Metric
from ensembench.config.table import SplitSettings
from ensembench.data.table import Feature, Finding, Table
from ensembench.metrics.compute import score
from ensembench.report.across import across_report
from ensembench.report.figures.draw import draw
from ensembench.report.origin import Provenance
from ensembench.report.pages import render
from ensembench.scoring.evaluate import evaluate
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits import plotted
from ensembench.splits.make import make_splits
from ensembench.store.outcomes import (
    Analysis,
    BiasVariance,
    Growth,
    Importance,
    LearningCurve,
    Outcome,
    Prediction,
    StoppingCurve,
)

AWKWARD = ("<b>x", "$a_$", "=1+1", "a|b", "*[1](x)*", "1. 模型\x07\n../")
KINDS = (("gbdt", "learner"), ("tree", "single"), ("random_forest", "learner"))


def _predict(table, values, noise, rng):

    signal = values.sum(axis=1) + noise * rng.normal(size=len(values))
    if not table.classes:
        return Prediction(signal)
    centres = np.linspace(-1, 1, len(table.classes))
    odds = np.exp(2 * signal[:, None] * centres - 2 * centres**2)
    return Prediction(odds.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True), True)


def _outcome(table, split, noise, rng, boosted):
    rows = {"test": table.values[split.test], "train": table.values[plotted.sample(split.train)]}
    predictions = {name: _predict(table, values, noise, rng) for name, values in rows.items()}
    if (grid := plotted.grid(table)) is not None:
        predictions["grid"] = _predict(table, grid.values, 0, rng)
    outcome = Outcome(predictions=predictions, rows_learnt=len(split.train))
    if not boosted:
        return outcome

    def rounds(values, noise):
        return np.array([_predict(table, values * n / 2, noise, rng).point for n in (1, 2)])

    sampled = table.values[plotted.sample(split.test)]
    growth = Growth(np.array([1, 2]), rounds(rows["train"], noise), rounds(sampled, noise))
    if grid is not None:
        running = rounds(grid.values, 0)
        steps = running if table.classes else np.diff(running, axis=0, prepend=0)
        growth = dataclasses.replace(growth, grid=running, grid_steps=steps)
    curve = StoppingCurve("log_loss", np.array([0.5, 0.4, 0.45]), np.array([0.5, 0.3, 0.2]), 2)
    return dataclasses.replace(outcome, growth=growth, stopping=curve)


def _results(
    name="toy", models=("boost", "tree", "forest"), classes=("no", "yes"), columns=("u", "v"), seed=0
):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(150, len(columns)))
    table = Table(
        values,
        tuple(Feature(column, column) for column in columns),
        np.zeros(len(values)),
        columns[0] + " target",
        "classification" if classes else "regression",
        classes,
        findings=(
            Finding(columns[0], "leak", f"{columns[0]} alone predicts the target.", serious=True),
            Finding("", "missing_target", "Left out 3 rows without a target."),
        ),
    )
    table = dataclasses.replace(table, target=_predict(table, values, 0.5, rng).point)
    metric = (
        Metric("accuracy", 1 if len(classes) == 2 else None, classes=classes) if classes else Metric("rmse")
    )
    splits = make_splits(table, SplitSettings(folds=3, repeats=1), seed)

    def results_of(name, kind, role, outcomes, **more):
        seconds = (float(rng.lognormal(-2, 1.5)),) * len(splits)
        return ModelResults(
            name, kind, role, tuple(outcomes), seconds, tuple(s / 20 for s in seconds), **more
        )

    constants = [Outcome(predictions={"test": _predict(table, 0 * values[s.test], 0, rng)}) for s in splits]
    scored = [results_of("baseline", "baseline", "baseline", constants)]
    for index, model in enumerate(models):
        kind, role = KINDS[index % 3]
        outcomes = [_outcome(table, split, 0.2 + index / len(models), rng, index == 0) for split in splits]
        scored.append(results_of(model, kind, role, outcomes, sweep=models[0], swept={columns[0]: index}))
    stacked = []
    for number, split in enumerate(splits):
        tests = [member.outcomes[number].predictions["test"] for member in scored[1:]]
        stacked.append(
            Outcome(
                predictions={"test": _predict(table, values[split.test], 0.1, rng)},
                rows_learnt=len(split.validation),
                members=tuple(range(len(models))),
                weights=(1 / len(models),) * len(models),
                without=tuple({metric.name: score(metric, table.target[split.test], test)} for test in tests),
            )
        )
    scored.append(results_of("stack", "stacking", "combiner", stacked, members=(*models, "broken")))
    scored.append(
        results_of("broken", "svm", "single", [Outcome("failed", f"No {columns[0]}.")] * len(splits))
    )
    curve = LearningCurve(np.array([20, 80]), np.array([[1, 0.9]]), np.array([[0.6, 0.8]]))
    importance = Importance(columns, rng.random((3, len(columns))), np.full(len(columns), 1 / len(columns)))
    analyses = {
        "bias_variance": {
            model: Analysis(bias_variance=BiasVariance(0.3 + index / 50, 0.2, 0.1 + index / 50))
            for index, model in enumerate(models)
        },
        "learning_curve": {
            models[0]: Analysis(learning_curve=curve),
            models[1]: Analysis("timeout", "Slow."),
        },
        "importance": {models[0]: Analysis(importance=importance)},
    }
    scored.sort(key=lambda one: one.name)
    return DatasetResults(
        name, f"About {name}.", table, splits, metric, None, seed, tuple(scored), (), analyses
    )


def _report(evaluations, figures=None, reference=None, **more):
    provenance = Provenance(
        evaluations[0].name,
        "A made-up study.",
        0,
        "name: '```'\nseed: 0\n",
        {evaluation.name: {"table.csv": "0f" * 32} for evaluation in evaluations},
        {"numpy": "2.0"},
    )
    compared = [own for own in evaluations if own.name not in more.get("questions", ())]
    return render(provenance, evaluations, figures or {}, across_report(compared, reference), **more)


@pytest.fixture(scope="session")
def make_results():
    return _results


@pytest.fixture(scope="session")
def make_report():
    return _report


@pytest.fixture(scope="session")
def awkward_names():
    return AWKWARD


@pytest.fixture(scope="session")
def plain():
    return evaluate(_results())


@pytest.fixture(scope="session")
def plain_figures(plain):
    return draw(plain)


@pytest.fixture(scope="session")
def awkward_report():
    """Every name that a user can choose is markup, mathematics or a formula."""
    first, second = (evaluate(_results(name, AWKWARD, AWKWARD[:3], AWKWARD[:2])) for name in ("<b>x", "=1+1"))
    return _report([first, second], {first.name: draw(first)})
