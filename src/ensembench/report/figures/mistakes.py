"""Where the recommended model is right and wrong."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import PercentFormatter

from ensembench.config.wording import capitalised, number, percent
from ensembench.report.families import shown_colour
from ensembench.report.figures import marks, sheets
from ensembench.report.figures.heatmap import heatmap
from ensembench.report.figures.sheets import Key
from ensembench.report.figures.style import ACCENT, CLASS_COLOURS, DASHED, MUTED, Chart
from ensembench.scoring.evaluation import (
    ClassCurve,
    Coverage,
    Evaluation,
    Matrix,
    ReliabilityCurve,
    RocCurve,
    Threshold,
    ThresholdCurve,
)
from ensembench.store.arrays import Array

CORNER = 0.2
FALSE_ALARMS = 0.05


def confusion(evaluation: Evaluation) -> Iterator[Chart]:
    if (matrix := evaluation.inspection.confusion) is None:
        return
    errors, finding = matrix.values * (1 - np.eye(len(matrix.rows))), "It makes no mistake on these rows."
    if errors.any():
        actual, called = np.unravel_index(errors.argmax(), errors.shape)
        finding = (
            f"The commonest mistake is to take “{matrix.rows[actual]}” for “{matrix.rows[called]}”, "
            f"as it does for {percent(errors[actual, called] / matrix.values[actual].sum())} of them."
        )
    what = "The weights of " * evaluation.design.weighted + _rows_shown(evaluation)
    caption = f"{capitalised(what)}, shaded by their share of the actual class."
    yield Chart("confusion", f"Mistakes of {evaluation.shown}", caption, partial(_confusion, matrix), finding)


def threshold(evaluation: Evaluation) -> Iterator[Chart]:
    curve, chosen = evaluation.inspection.threshold_curve, evaluation.inspection.threshold
    if curve is None or chosen is None or np.isnan(chosen.value):
        return
    finding = (
        f"At the threshold of {number(chosen.value, 2)}, {percent(chosen.flagged)} of the rows are flagged."
    )
    caption = "The curve is of test rows. The threshold was set without them, so it may miss the best point."
    paint = partial(_threshold, evaluation, curve, chosen)
    yield Chart("threshold", f"{capitalised(curve.measure)} against the threshold", caption, paint, finding)


def precision_recall(evaluation: Evaluation) -> Iterator[Chart]:
    if not (curves := evaluation.inspection.precision_recall):
        return
    half = [float(own.y[own.x >= 0.5].max()) for own in curves]
    hardest = int(np.argmin(half))
    finding = (
        f"To find half of the “{curves[hardest].label}” rows{', the hardest class' * (len(curves) > 1)}, "
        f"it flags rows of which {percent(half[hardest])} are right."
    )
    caption = "Each point of a curve is a threshold." + " The dot is the one in use." * bool(
        evaluation.inspection.threshold
    )
    paint = partial(_precision_recall, evaluation, curves)
    yield Chart("precision-recall", "Precision against recall", caption, paint, finding)


def roc(evaluation: Evaluation) -> Iterator[Chart]:
    if not (curves := evaluation.inspection.roc):
        return
    found = [float(np.interp(FALSE_ALARMS, own.false_positives, own.true_positives)) for own in curves]
    hardest = int(np.argmin(found))
    finding = (
        f"Where it wrongly flags {FALSE_ALARMS:.0%} of the other rows, it finds {percent(found[hardest])} "
        f"of the “{curves[hardest].label}” rows{', the hardest class' * (len(curves) > 1)}."
    )
    caption = "Only the top left corner is shown." if _hug_the_corner(curves) else "The diagonal is guessing."
    yield Chart("roc", "ROC curve", caption, partial(_roc, evaluation, curves), finding)


def calibration(evaluation: Evaluation) -> Iterator[Chart]:
    if (bins := evaluation.inspection.calibration) is None:
        return
    positive = evaluation.ranking.positive
    which = (
        f"“{evaluation.classes[positive]}”"
        if positive is not None and len(evaluation.classes) == 2
        else "the predicted class"
    )
    finding = (
        f"They are off by {bins.error:.3f} on average; chance alone would give about "
        f"{bins.error_by_chance:.3f} on so many rows."
    )
    caption = f"The probability given to {which}, against how often that was right."
    paint = partial(_calibration, evaluation, bins)
    yield Chart("calibration", "Do the probabilities hold?", caption, paint, finding)


def predicted(evaluation: Evaluation) -> Iterator[Chart]:
    if (pairs := evaluation.inspection.actual_and_predicted) is None:
        return
    typical, large = np.quantile(np.abs(pairs[0] - pairs[1]), [0.5, 0.9])
    finding = f"Half of the errors are under {number(typical)}, and nine in ten under {number(large)}."
    caption = f"{pairs.shape[1]:,} test rows. Perfect predictions would lie on the diagonal."
    paint = partial(_predicted, evaluation, pairs)
    yield Chart("predicted", f"Predictions of {evaluation.shown}", caption, paint, finding)


def coverage(evaluation: Evaluation) -> Iterator[Chart]:
    if (held := evaluation.inspection.coverage) is None:
        return
    finding = (
        f"The {held.level:.0%} intervals hold {percent(held.overall)} of the test rows, and from "
        f"{percent(held.covered.min())} to {percent(held.covered.max())} by size of prediction."
    )
    caption = "Test rows in groups of equal size, from the lowest predictions to the highest."
    yield Chart("coverage", "Do the intervals hold?", caption, partial(_coverage, evaluation, held), finding)


def _rows_shown(evaluation: Evaluation) -> str:
    shown, splits = evaluation.inspection.splits, evaluation.design.splits
    if shown == splits:
        return "the test rows"
    first = "split" if shown == 1 else f"{shown} splits"
    return f"the test rows of the first {first} of {splits}, so that no row counts twice"


def _hug_the_corner(curves: Sequence[RocCurve]) -> bool:
    return all(np.interp(CORNER / 2, c.false_positives, c.true_positives) > 1 - CORNER / 2 for c in curves)


def _diagonal(axes: Axes, limits: tuple[float, float]) -> None:
    axes.plot(limits, limits, color=MUTED, linewidth=0.7, linestyle=DASHED)
    axes.set(xlim=limits, ylim=limits)


def _confusion(matrix: Matrix) -> Sheet:
    def text(count: float) -> str:
        return "" if not count else f"{count:,.0f}" if count == round(count) else number(count)

    # The root makes a few mistakes visible beside many hits.
    shades = np.sqrt(matrix.values / matrix.values.sum(axis=1, keepdims=True))
    return heatmap(matrix, shades, text, "actual", "predicted")


def _class_panel(evaluation: Evaluation, labels: Sequence[str], x: str, y: str) -> tuple[Sheet, Axes]:
    """A panel whose lines take the classes' colours in turn."""
    colours = CLASS_COLOURS if len(labels) > 1 else [shown_colour(evaluation)]
    keys = [Key(label, colour) for label, colour in zip(labels, colours, strict=False)]
    sheet, axes = sheets.single_panel(x, y, keys if keys[1:] else [], height=160)
    axes.set_prop_cycle(color=colours)
    return sheet, axes


def _roc(evaluation: Evaluation, curves: Sequence[RocCurve]) -> Sheet:
    labels = [curve.label for curve in curves]
    sheet, axes = _class_panel(evaluation, labels, "false positive rate", "true positive rate")
    _diagonal(axes, (-0.02, 1.02))
    if _hug_the_corner(curves):
        axes.set(xlim=(-0.02 * CORNER, CORNER), ylim=(1 - CORNER, 1 + 0.02 * CORNER))
    for curve in curves:
        axes.plot(curve.false_positives, curve.true_positives, linewidth=1.2)
    return sheet


def _precision_recall(evaluation: Evaluation, curves: Sequence[ClassCurve]) -> Sheet:
    sheet, axes = _class_panel(evaluation, [curve.label for curve in curves], "recall", "precision")
    for curve in curves:
        axes.plot(curve.x, curve.y, linewidth=1.2)
    if chosen := evaluation.inspection.threshold:
        marks.dots(axes, [chosen.recall], [chosen.precision], ACCENT, 7)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return sheet


def _threshold(evaluation: Evaluation, curve: ThresholdCurve, chosen: Threshold) -> Sheet:
    key = Key("threshold in use", ACCENT, line=":")
    sheet, axes = sheets.single_panel("threshold", curve.measure, [key], height=150)
    axes.plot(curve.thresholds, curve.values, color=shown_colour(evaluation))
    axes.axvline(chosen.value, color=key.colour, linestyle=key.line)
    return sheet


def _coverage(evaluation: Evaluation, held: Coverage) -> Sheet:
    sheet, (shares, widths) = sheets.small_panels(["rows inside their interval", "width of the interval"])
    for axes, values in ((shares, held.covered), (widths, held.width)):
        axes.plot(held.predicted, values, color=shown_colour(evaluation), marker="o", markersize=4)
        sheets.label_axes(sheet, axes, f"predicted {evaluation.target_name}")
    shares.axhline(held.level, color=MUTED, linewidth=0.7, linestyle=DASHED)
    shares.set_ylim(min(held.covered.min(), held.level) - 0.1, 1.01)
    shares.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    widths.set_ylim(0, marks.padded([0, *held.width])[1])
    return sheet


def _calibration(evaluation: Evaluation, bins: ReliabilityCurve) -> Sheet:
    sheet, axes = sheets.single_panel("predicted probability", "observed frequency", height=160)
    _diagonal(axes, marks.padded([*bins.predicted, *bins.observed]))
    axes.plot(bins.predicted, bins.observed, color=shown_colour(evaluation), marker="o", markersize=4.5)
    return sheet


def _predicted(evaluation: Evaluation, pairs: Array) -> Sheet:
    target = evaluation.target_name
    sheet, axes = sheets.single_panel(f"actual {target}", f"predicted {target}", height=220)
    marks.dots(axes, pairs[0], pairs[1], shown_colour(evaluation), alpha=0.7)
    _diagonal(axes, marks.padded(pairs))
    return sheet
