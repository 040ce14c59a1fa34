"""What the first split's probes show: results as trees are added, and predictions over the grid."""

from collections.abc import Sequence

import numpy as np

from ensembench.metrics.formulas import METRICS, score_rows
from ensembench.scoring.evaluation import Curve, Landscape, Surface
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits import plotted
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

MAX_CURVE_POINTS = 200
MAX_SURFACES = 12
MAX_DRAWN_ROWS = 300


def growth_curves(trial: DatasetResults, entries: Sequence[ModelResults]) -> tuple[Curve, ...]:
    # Only labels are stored for each size, so a metric that needs scores gives way to the error rate.
    metric = trial.metric if METRICS[trial.metric].needs == "point" else "accuracy"
    as_error = metric == "accuracy"

    def results(points: Array, rows: Array) -> Array:
        sample = plotted.sample(rows)
        scores = np.array([score_rows(trial.table, metric, sample, Prediction(point)) for point in points])
        return 1 - scores if as_error else scores

    grown = [(e, growth) for e in entries if (growth := e.outcomes[0].growth) and len(growth.sizes) > 1]
    curves = []
    for entry, growth in grown:
        outcome, split = entry.outcomes[0], trial.splits[0]
        # In a sweep over sizes, the longest run holds all the others.
        if (
            entry.sweep
            and any(e.sweep == entry.sweep and g.sizes[-1] > growth.sizes[-1] for e, g in grown)
            and growth.sizes[-1] in entry.swept.values()
        ):
            continue
        kept = plotted.sample(np.arange(len(growth.sizes)), MAX_CURVE_POINTS)
        steps, test = growth.sizes[kept], results(growth.test[kept], split.test)
        if not np.isfinite(test).any():
            continue
        best = np.nanargmax(test * (-1 if as_error else METRICS[metric].sign))
        curves.append(
            Curve(
                entry.name,
                "error rate" if as_error else METRICS[metric].title,
                steps,
                results(growth.train[kept], split.train),
                test,
                int(steps[best]),
                outcome.stopping.best_round if outcome.stopping else None,
            )
        )
    return tuple(curves)


def stopping_curves(entries: Sequence[ModelResults]) -> tuple[Curve, ...]:
    curves = []
    for entry in entries:
        if (curve := entry.outcomes[0].stopping) is not None and len(curve.held_out):
            kept = plotted.sample(np.arange(len(curve.held_out)), MAX_CURVE_POINTS)
            train = None if curve.train is None else curve.train[kept]
            best = curve.best_round
            curves.append(Curve(entry.name, curve.loss, kept + 1, train, curve.held_out[kept], best, best))
    return tuple(curves)


def landscape(trial: DatasetResults, entries: Sequence[ModelResults]) -> Landscape | None:
    table = trial.table
    drawn = [e for e in entries if e.role != "baseline" and "grid" in e.outcomes[0].predictions]
    if not drawn or not (axes := plotted.grid_axes(table)) or not all(np.ptp(axis) > 0 for axis in axes):
        return None
    rows = plotted.sample(trial.splits[0].train, MAX_DRAWN_ROWS)
    rows = rows[np.isfinite(table.values[rows]).all(axis=1)]
    return Landscape(
        tuple(feature.name for feature in table.features),
        tuple(axes),
        table.values[rows].astype(float),
        table.target[rows],
        tuple(_surface(entry) for entry in drawn[:MAX_SURFACES]),
    )


def _surface(entry: ModelResults) -> Surface:
    grid, growth = entry.outcomes[0].predictions["grid"], entry.outcomes[0].growth
    lead = None
    if grid.scores is not None and grid.scores.shape[1] == 2:
        lead = (grid.scores[:, 1] - grid.scores[:, 0]).astype(np.float32)
        # An SVM's calibrated probabilities can disagree with its labels, which are what is scored.
        lead = lead if np.mean((lead > 0) == grid.point) > 0.99 else None
    if growth is None:
        return Surface(entry.name, grid.point, lead)
    return Surface(entry.name, grid.point, lead, growth.grid, growth.grid_steps)
