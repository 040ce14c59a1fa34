"""What only the first split records: results as trees are added, and predictions over the grid."""

from collections.abc import Sequence

import numpy as np

from ensembench.metrics.compute import needs, score_rows
from ensembench.scoring.evaluation import Curve, Landscape, Surface
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits import plotted
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

MAX_CURVE_POINTS = 200
MAX_SURFACES = 12
MAX_DRAWN_ROWS = 300


def growth_curves(results: DatasetResults, models: Sequence[ModelResults]) -> tuple[Curve, ...]:
    # Only labels are stored for each size, so a metric that needs scores gives way to the error rate.
    metric = results.metric if needs(results.metric) == "point" else results.metric.named("accuracy")
    as_error = metric.name == "accuracy"

    def scores_of(points: Array, rows: Array) -> Array:
        sample = plotted.sample(rows)
        scores = np.array([score_rows(results.table, metric, sample, Prediction(point)) for point in points])
        return 1 - scores if as_error else scores

    grown = [(own, growth) for own in models if (growth := own.outcomes[0].growth) and len(growth.sizes) > 1]
    curves = []
    for model, growth in grown:
        outcome, split = model.outcomes[0], results.splits[0]
        # In a sweep over sizes, the longest run holds all the others.
        if (
            model.sweep
            and any(own.sweep == model.sweep and g.sizes[-1] > growth.sizes[-1] for own, g in grown)
            and growth.sizes[-1] in model.swept.values()
        ):
            continue
        kept = plotted.sample(np.arange(len(growth.sizes)), MAX_CURVE_POINTS)
        steps, test = growth.sizes[kept], scores_of(growth.test[kept], split.test)
        if not np.isfinite(test).any():
            continue
        best = np.nanargmax(test * (-1 if as_error else metric.sign))
        curves.append(
            Curve(
                model.name,
                "error rate" if as_error else metric.title,
                steps,
                scores_of(growth.train[kept], split.train),
                test,
                int(steps[best]),
                outcome.stopping.best_round if outcome.stopping else None,
            )
        )
    return tuple(curves)


def stopping_curves(models: Sequence[ModelResults]) -> tuple[Curve, ...]:
    curves = []
    for model in models:
        if (curve := model.outcomes[0].stopping) is not None and len(curve.held_out):
            kept = plotted.sample(np.arange(len(curve.held_out)), MAX_CURVE_POINTS)
            train = None if curve.train is None else curve.train[kept]
            best = curve.best_round
            curves.append(Curve(model.name, curve.loss, kept + 1, train, curve.held_out[kept], best, best))
    return tuple(curves)


def landscape(results: DatasetResults, models: Sequence[ModelResults]) -> Landscape | None:
    table = results.table
    drawn = [own for own in models if own.role != "baseline" and "grid" in own.outcomes[0].predictions]
    if not drawn or not (axes := plotted.grid_axes(table)) or not all(np.ptp(axis) > 0 for axis in axes):
        return None
    train = results.splits[0].train
    points = plotted.sample(np.arange(len(train)), MAX_DRAWN_ROWS)
    points = points[np.isfinite(table.values[train[points]]).all(axis=1)]
    rows = train[points]
    return Landscape(
        tuple(feature.name for feature in table.features),
        tuple(axes),
        table.values[rows].astype(float),
        table.target[rows],
        tuple(_surface(model, points) for model in drawn[:MAX_SURFACES]),
    )


def _surface(model: ModelResults, points: Array) -> Surface:
    """`points` are the positions, among the training rows, of those that are drawn."""
    grid, growth = model.outcomes[0].predictions["grid"], model.outcomes[0].growth
    lead = None
    if grid.scores is not None and grid.scores.shape[1] == 2:
        lead = (grid.scores[:, 1] - grid.scores[:, 0]).astype(np.float32)
        # An SVM's calibrated probabilities can disagree with its labels, which are what is scored.
        lead = lead if np.mean((lead > 0) == grid.point) > 0.99 else None
    if growth is None:
        return Surface(model.name, grid.point, lead)
    weights = None if growth.row_weights is None else growth.row_weights[:, points]
    return Surface(model.name, grid.point, lead, growth.grid, growth.grid_steps, weights)
