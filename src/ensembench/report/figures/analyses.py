"""Bias and variance, and the importance of columns."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Sheet

from ensembench.config.base import BASELINE
from ensembench.config.wording import capitalised, listed, number, percent
from ensembench.data.table import RANDOM
from ensembench.report.families import family_of
from ensembench.report.figure import safe_name
from ensembench.report.figures import marks, sheets
from ensembench.report.figures.sheets import Key
from ensembench.report.figures.style import ACCENT, BLUE, INK, MUTED, Chart
from ensembench.scoring.evaluation import Evaluation
from ensembench.store.arrays import Array
from ensembench.store.outcomes import BiasVariance, Importance

MAX_COLUMNS = 15
MAX_IN_CAPTION = 3
MAX_IMPORTANCES = 6
PARTS = (Key("bias and noise", BLUE, "s"), Key("variance", ACCENT, "s"))


def decompositions(evaluation: Evaluation) -> dict[str, BiasVariance]:
    results = evaluation.analyses.get("bias_variance", {})
    return {name: r.bias_variance for name, r in results.items() if r.bias_variance and name != BASELINE}


def loss_title(evaluation: Evaluation) -> str:
    return "squared error" if evaluation.task == "regression" else "error rate"


def bias_variance(evaluation: Evaluation) -> Iterator[Chart]:
    parts = dict(sorted(decompositions(evaluation).items(), key=lambda item: item[1].loss))
    if not parts:
        return
    caption = f"The expected {loss_title(evaluation)} over resampled training rows, and its parts."
    finding = "; ".join(
        f"{name} has a bias of {number(part.bias)} and a variance of {number(part.variance)}"
        for name, part in list(parts.items())[::-1][:MAX_IN_CAPTION]
    )
    if any(part.variance < 0 for part in parts.values()):
        caption += " It is negative where varying corrects more mistakes than it causes."
    yield Chart(
        "bias-variance",
        "Bias and variance",
        caption,
        partial(_bias_variance, evaluation, parts),
        f"{finding}.",
    )


def importance(evaluation: Evaluation) -> Iterator[Chart]:
    results = evaluation.analyses.get("importance", {})
    found = [
        (scored, result)
        for scored in evaluation.leaderboard
        if scored.name != BASELINE and scored.name in results
        if (result := results[scored.name].importance) is not None and np.isfinite(result.permutation).all()
    ]
    for scored, result in found[:MAX_IMPORTANCES]:
        shown = _leading_columns(result)
        caption = (
            f"How much worse the test {evaluation.ranking.title} gets with a column shuffled; "
            "the lines span the repeats."
        )
        if result.impurity is not None:
            caption += " Impurity is measured on training rows, and favours columns with many values."
        if len(shown) < len(result.columns):
            caption += f" Shown are {len(shown)} of {len(result.columns):,} columns."
        paint = partial(_importance, result, shown, family_of(scored).colour)
        yield Chart(
            f"importance-{safe_name(scored.name)}",
            f"What {scored.name} relies on",
            caption,
            paint,
            _importance_finding(evaluation, result),
        )


def _places(values: Array) -> Array:
    return np.argsort(np.argsort(-values, kind="stable"))


def _leading_columns(result: Importance) -> Array:
    """The columns that lead on either measure, in the order of the first."""
    by_shuffling = _places(result.permutation.mean(axis=0))
    best = by_shuffling if result.impurity is None else np.minimum(by_shuffling, _places(result.impurity))
    chosen = np.argsort(best, kind="stable")[:MAX_COLUMNS]
    return chosen[np.argsort(by_shuffling[chosen])]


def _importance_finding(evaluation: Evaluation, result: Importance) -> str:
    losses = result.permutation.mean(axis=0)

    def cost(column: int) -> str:
        loss = f"{number(losses[column])} in {evaluation.ranking.title}" if losses[column] > 0 else "nothing"
        return f"shuffling {result.columns[column]} costs {loss}"

    finding = f"{capitalised(cost(int(losses.argmax())))}, the most of any column."
    if result.impurity is None:
        return finding
    if RANDOM in result.columns:
        column = result.columns.index(RANDOM)
        return (
            f"The column of random numbers gets {percent(result.impurity[column])} of the impurity decrease, "
            f"which is place {_places(result.impurity)[column] + 1} of {len(losses)}. "
            f"Yet {cost(column)}, while {cost(int(losses.argmax()))}."
        )
    idle = (losses <= 2 * result.permutation.std(axis=0)) & (result.impurity >= 0.03)
    if shown := sorted(np.flatnonzero(idle), key=lambda column: losses[column])[:MAX_IN_CAPTION]:
        shares = listed([f"{result.impurity[column]:.0%} to {result.columns[column]}" for column in shown])
        finding += f" Impurity gives {shares}, where shuffling has no clear cost."
    return finding


def _bias_variance(evaluation: Evaluation, parts: Mapping[str, BiasVariance]) -> Sheet:
    sheet, (axes,) = sheets.row_panels(
        list(parts), [loss_title(evaluation)], [*PARTS, Key("total", INK, "o")]
    )
    bias, loss = np.array([(part.bias, part.loss) for part in parts.values()]).T
    marks.bars(axes, 0, bias, BLUE)
    marks.bars(axes, bias, loss, ACCENT)
    marks.dots(axes, loss, np.arange(len(loss)), INK, 4.5)
    axes.set_xlim(0, marks.padded([0, *bias, *loss])[1])
    return sheet


def _importance(result: Importance, shown: Array, colour: str) -> Sheet:
    labels = ["loss when shuffled"] + ([] if result.impurity is None else ["share of impurity"])
    sheet, panels = sheets.row_panels([result.columns[column] for column in shown], labels)
    losses, rows = result.permutation[:, shown], np.arange(len(shown))
    marks.bars(panels[0], 0, losses.mean(axis=0), colour)
    marks.segments(panels[0], losses.min(axis=0), rows, losses.max(axis=0), rows, color=INK, linewidth=0.8)
    if result.impurity is not None:
        marks.bars(panels[1], 0, result.impurity[shown], MUTED)
    return sheet
