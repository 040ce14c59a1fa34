"""Why votes and stacks win or lose."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ensembench.config.wording import listed, number
from ensembench.report.figures.heatmap import heatmap
from ensembench.report.figures.sheets import MAX_ROWS
from ensembench.report.figures.style import Chart
from ensembench.scoring.evaluation import Evaluation, Matrix


def correlation(evaluation: Evaluation) -> Iterator[Chart]:
    if (full := evaluation.diversity.error_correlation) is None:
        return
    values = np.where(np.tri(len(full.rows), k=-1, dtype=bool), full.values, np.nan)[1:, :-1]
    if np.isnan(values).all():
        return
    matrix = Matrix(full.rows[1:], full.columns[:-1], values)
    row, column = np.unravel_index(np.nanargmin(values), values.shape)
    errors = "residuals" if evaluation.task == "regression" else "mistakes"
    caption = f"Correlation of the models' {errors} on test rows. Combining helps most where it is low."
    finding = f"The least alike are {matrix.columns[column]} and {matrix.rows[row]}." * (values.size > 1)
    paint = partial(heatmap, matrix, values, partial(number, decimals=2))
    yield Chart("error-correlation", "Do the models err alike?", caption, paint, finding)


def weights(evaluation: Evaluation) -> Iterator[Chart]:
    if (matrix := evaluation.diversity.weights) is None:
        return
    caption = (
        "Each member's share of a vote, or how much a blender relies on it, averaged over the splits. "
        "Members that err alike can stand in for one another, so a small share need not mean a poor model."
    )
    if len(matrix.rows) > MAX_ROWS:
        caption += f" Shown are the {MAX_ROWS} with the largest shares, of {len(matrix.rows):,}."
        kept = np.sort(np.argsort(-np.nanmax(matrix.values, axis=1), kind="stable")[:MAX_ROWS])
        matrix = Matrix(tuple(matrix.rows[row] for row in kept), matrix.columns, matrix.values[kept])
    paint = partial(heatmap, matrix, matrix.values / max(0.5, np.nanmax(matrix.values)), "{:.0%}".format)
    heaviest = np.nanargmax(np.nan_to_num(matrix.values), axis=0)
    leanings = [
        f"{ensemble} leans most on {matrix.rows[row]} ({shares[row]:.0%})"
        for ensemble, row, shares in zip(matrix.columns, heaviest, matrix.values.T, strict=True)
        if np.nanmax(shares) > np.nanmin(shares)
    ]
    finding = f"{listed(leanings[:3])}." if leanings else "Every member counts alike."
    yield Chart("weights", "Weights of the members", caption, paint, finding)


def left_out(evaluation: Evaluation) -> Iterator[Chart]:
    if (gains := evaluation.diversity.gain_without) is None:
        return
    metric = evaluation.ranking.named(evaluation.diversity.metric or evaluation.metric)
    changes = Matrix(gains.rows, gains.columns, metric.sign * gains.values)
    text = partial(number, decimals=evaluation.decimals, signed=True)
    caption = (
        f"The change in each ensemble's test {metric.title} without one member, on the first few splits and "
        f"untested. Blue: the ensemble needs it. Orange: it does better without."
    )
    if approximate := evaluation.diversity.approximate:
        caption += (
            f" For {listed(approximate)} the blender was kept, and given the others' mean in its place."
        )
    # Changes well within the winner's own uncertainty stay pale.
    best = evaluation.ranked[0]
    scale = np.nanmax([np.nanmax(np.abs(gains.values)), (best.high - best.low) / 2]) or 1
    paint = partial(heatmap, changes, -gains.values / scale, text)
    member, ensemble = np.unravel_index(np.nanargmax(np.abs(gains.values)), gains.values.shape)
    change = "better" if gains.values[member, ensemble] > 0 else "worse"
    finding = f"The largest change: {gains.columns[ensemble]} does {change} without {gains.rows[member]}."
    yield Chart(
        "left-out", "Leaving a member out", caption, paint, finding * bool(np.nan_to_num(gains.values).any())
    )
