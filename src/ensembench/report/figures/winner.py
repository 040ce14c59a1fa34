"""Where the best model is right and wrong."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet

from ensembench.config.wording import number
from ensembench.report.families import family_of
from ensembench.report.figures import layout, marks
from ensembench.report.figures.heatmap import heatmap
from ensembench.report.figures.layout import Key
from ensembench.report.figures.style import CLASS_COLOURS, DASHED, MUTED, Chart
from ensembench.scoring.evaluation import Calibration, Evaluation, Matrix, RocCurve
from ensembench.store.arrays import Array

CORNER = 0.2


def confusion(evaluation: Evaluation) -> Iterator[Chart]:
    if (matrix := evaluation.inspection.confusion) is None:
        return
    counted = "Weights of the test rows" if evaluation.design.weighted else "Test rows"
    caption = f"{counted}, shaded by their share of the actual class."
    errors = matrix.values * (1 - np.eye(len(matrix.rows)))
    if errors.any():
        actual, called = np.unravel_index(errors.argmax(), errors.shape)
        caption += f" The commonest mistake is to take {matrix.rows[actual]} for {matrix.rows[called]}."
    yield Chart("confusion", f"Confusion matrix of {evaluation.winner}", caption, partial(_confusion, matrix))


def roc(evaluation: Evaluation) -> Iterator[Chart]:
    if not (curves := evaluation.inspection.roc):
        return
    which = "Each class" if len(curves) == len(evaluation.classes) else "Each of the commonest classes"
    which = f"Class {curves[0].label}" if len(curves) == 1 else which
    caption = f"{which} against the rest, on the test rows taken together. "
    caption += (
        "Only the top left corner is shown." if _hug_the_corner(curves) else "The diagonal is guessing."
    )
    yield Chart("roc", f"ROC curve of {evaluation.winner}", caption, partial(_roc, evaluation, curves))


def calibration(evaluation: Evaluation) -> Iterator[Chart]:
    if (bins := evaluation.inspection.calibration) is None:
        return
    which = f"class {evaluation.classes[1]}" if len(evaluation.classes) == 2 else "the predicted class"
    caption = (
        f"The probability given to {which} against how often that was right. The mean gap is "
        f"{bins.error:.3f}; chance alone would give about {bins.error_by_chance:.3f} on so many rows."
    )
    yield Chart(
        "calibration", f"Calibration of {evaluation.winner}", caption, partial(_calibration, evaluation, bins)
    )


def predicted(evaluation: Evaluation) -> Iterator[Chart]:
    if (pairs := evaluation.inspection.actual_and_predicted) is None:
        return
    caption = f"{pairs.shape[1]:,} test rows. Perfect predictions would lie on the diagonal."
    title = f"Predictions of {evaluation.winner}"
    yield Chart("predicted", title, caption, partial(_predicted, evaluation, pairs))


def _hug_the_corner(curves: Sequence[RocCurve]) -> bool:
    return all(np.interp(CORNER / 2, c.false_positives, c.true_positives) > 1 - CORNER / 2 for c in curves)


def _colour(evaluation: Evaluation) -> str:
    return family_of(evaluation.ranked[0]).colour


def _diagonal(axes: Axes, limits: tuple[float, float]) -> None:
    axes.plot(limits, limits, color=MUTED, linewidth=0.7, linestyle=DASHED)
    axes.set(xlim=limits, ylim=limits)


def _confusion(matrix: Matrix) -> Sheet:
    def text(count: float) -> str:
        return "" if not count else f"{count:,.0f}" if count == round(count) else number(count)

    # The root makes a few mistakes visible beside many hits.
    shades = np.sqrt(matrix.values / matrix.values.sum(axis=1, keepdims=True))
    return heatmap(matrix, shades, text, "actual", "predicted")


def _roc(evaluation: Evaluation, curves: Sequence[RocCurve]) -> Sheet:
    colours = CLASS_COLOURS if len(curves) > 1 else [_colour(evaluation)]
    keys = [Key(curve.label, colour) for curve, colour in zip(curves, colours, strict=False)]
    sheet, axes = layout.single_panel("false positive rate", "true positive rate", keys if keys[1:] else [])
    _diagonal(axes, (-0.02, 1.02))
    if _hug_the_corner(curves):
        axes.set(xlim=(-0.02 * CORNER, CORNER), ylim=(1 - CORNER, 1 + 0.02 * CORNER))
    for curve, key in zip(curves, keys, strict=True):
        axes.plot(curve.false_positives, curve.true_positives, color=key.colour, linewidth=1.2)
    return sheet


def _calibration(evaluation: Evaluation, bins: Calibration) -> Sheet:
    sheet, axes = layout.single_panel("predicted probability", "observed frequency")
    _diagonal(axes, marks.padded([*bins.predicted, *bins.observed]))
    axes.plot(bins.predicted, bins.observed, color=_colour(evaluation), marker="o", markersize=4.5)
    return sheet


def _predicted(evaluation: Evaluation, pairs: Array) -> Sheet:
    target = evaluation.target_name
    sheet, axes = layout.single_panel(f"actual {target}", f"predicted {target}", height=220)
    marks.dots(axes, pairs[0], pairs[1], _colour(evaluation), alpha=0.7)
    _diagonal(axes, marks.padded(pairs))
    return sheet
