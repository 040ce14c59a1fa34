"""Results whose predictions a test dictates."""

import numpy as np
import pytest

from ensembench.config.metrics import MetricSettings, choose_metric
from ensembench.config.table import SplitSettings
from ensembench.data.table import Feature, Table
from ensembench.metrics.compute import summarise_target
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits.make import make_splits
from ensembench.store.outcomes import Outcome, Prediction

ROLES = {"baseline": "baseline", "forest": "learner", "vote": "combiner", "stack": "combiner"}


def _results(
    target,
    models,
    metric="accuracy",
    split=None,
    seconds=None,
    margin=None,
    values=None,
    validated=False,
    **table,
):
    """Each of `models` is a prediction for every row, an outcome, or a function from a split to either."""
    target = np.asarray(target)
    classes = () if target.dtype.kind == "f" else tuple(f"c{label}" for label in range(target.max() + 1))
    values = np.zeros((len(target), 3)) if values is None else values
    features = tuple(Feature(f"x{column}", f"x{column}") for column in range(values.shape[1]))
    data = Table(
        values, features, target, "y", "classification" if classes else "regression", classes, **table
    )
    splits = make_splits(data, SplitSettings(**split or {}), 0)

    def constant(split):
        if not classes:
            return Prediction(np.full(len(target), target[split.train].mean()))
        shares = np.bincount(target[split.train], minlength=len(classes)) / len(split.train)
        return Prediction(np.full(len(target), shares.argmax()), np.tile(shares, (len(target), 1)), True)

    def outcome(given, split):
        given = given(split) if callable(given) else given
        if isinstance(given, Outcome):
            return given
        prediction = given if isinstance(given, Prediction) else Prediction(given)
        rows = {"test": split.test, "validation": split.validation} if validated else {"test": split.test}
        return Outcome(predictions={name: prediction.take(own) for name, own in rows.items()})

    fitted = tuple(
        ModelResults(
            name,
            name,
            ROLES.get(name, "single"),
            tuple(outcome(given, split) for split in splits),
            ((seconds or {}).get(name, 1.0),) * len(splits),
            (0.0,) * len(splits),
            estimated_seconds=(seconds or {}).get(name, 1.0),
        )
        for name, given in sorted({"baseline": constant, **models}.items())
    )
    settings = MetricSettings(**metric if isinstance(metric, dict) else {"metric": metric})
    metric = choose_metric(settings, summarise_target(data))
    return DatasetResults("toy", "", data, splits, metric, margin, 0, fitted)


@pytest.fixture(scope="session")
def make_results():
    return _results


@pytest.fixture(scope="session")
def flipped():
    """Two-class labels with a share of them made wrong."""

    def flip(target, share, seed):
        return np.where(np.random.default_rng(seed).random(len(target)) < share, 1 - target, target)

    return flip
