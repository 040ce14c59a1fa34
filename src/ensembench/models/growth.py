"""A model's predictions as its trees or rounds are added."""

import numpy as np

from ensembench.data.table import Table
from ensembench.models.fitted import Fitted
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.outcomes import Growth

POINTS = 10


def growth_of(fitted: Fitted, table: Table, split: Split) -> Growth:
    sizes = np.arange(1, fitted.size + 1)
    if fitted.size > POINTS:
        sizes = np.unique(np.geomspace(1, fitted.size, POINTS).round().astype(int))
    stages = [fitted.first(int(size)) for size in sizes]
    train, test, grid = plotted.sample(split.train), plotted.sample(split.test), plotted.grid(table)
    both = fitted.encoder.transform(table.columns[np.concatenate([train, test])])
    points = np.array([stage.predict_encoded(both).point for stage in stages])
    running = steps = None
    if grid is not None and fitted.size <= plotted.MAX_DRAWN_ROUNDS and fitted.recipe.family != "bagged":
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
    return Growth(sizes, points[:, : len(train)], points[:, len(train) :], running, steps)
