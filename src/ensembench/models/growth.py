"""A model's predictions as its trees or rounds are added."""

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.models.fit import first_of, size_of
from ensembench.models.fitted import Fitted
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.outcomes import Growth

POINTS = 10


def growth_of(recipe: Recipe, fitted: Fitted, table: Table, split: Split) -> Growth:
    size = size_of(recipe, fitted)
    sizes = np.arange(1, size + 1)
    if size > POINTS:
        sizes = np.unique(np.geomspace(1, size, POINTS).round().astype(int))
    stages = [first_of(recipe, fitted, int(count)) for count in sizes]
    train, test, grid = plotted.sample(split.train), plotted.sample(split.test), plotted.grid(table)
    encode, coding, estimator = fitted.encoder.transform, fitted.coding, fitted.estimator
    both = encode(table.columns[np.concatenate([train, test])])
    points = np.array([stage.predict_encoded(both).point for stage in stages])
    running = steps = weights = None
    if grid is not None and size <= plotted.MAX_DRAWN_ROUNDS and recipe.adapter != "bagged":
        encoded = encode(grid)
        running = np.array([stage.predict_encoded(encoded).point for stage in stages])
        if recipe.adapter == "adaboost":
            steps = np.array([coding.decode(learner.predict(encoded)) for learner in estimator.estimators_])
        elif recipe.task == "regression":
            steps = np.diff(running, axis=0, prepend=0)
        else:
            running = None
        if hasattr(estimator, "row_weights"):
            rows = split.train
            weights = estimator.row_weights(
                encode(table.columns[rows]), coding.encode(table.target[rows]), table.weights_of(rows)
            )
    return Growth(sizes, points[:, : len(train)], points[:, len(train) :], running, steps, weights)
