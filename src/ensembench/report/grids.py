"""The tables on the pages."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from ensembench.config.base import BASELINE
from ensembench.config.wording import (
    MISSING,
    capitalised,
    decimals_for,
    duration,
    number,
    p_clause,
    p_value,
    percent,
    span,
)
from ensembench.report.blocks import Cell, Grid, Header, Pairs
from ensembench.report.families import family_of
from ensembench.report.figure import safe_name
from ensembench.scoring.evaluation import ColumnSummary, Comparison, Evaluation, ScoredModel, Segment

Row = TypeVar("Row")
STATUS_WORDS = {"failed": "Failed", "timeout": "Ran out of time", "not_applicable": "Not applicable"}
EMPTY = Cell(MISSING)


STANDING_WORDS = {"best": "best", "as_good": "as good", "undecided": "undecided", "worse": "worse"}
MAX_COLUMNS = 200


@dataclass(frozen=True)
class Field(Generic[Row]):
    title: str
    cell: Callable[[Row], Cell]
    numeric: bool = True
    higher_is_better: bool = False
    choice: str = ""


def tabulate(rows: Sequence[Row], fields: Sequence[Field[Row]], legend: str = "") -> Grid:
    """A column that has nothing in it is left out. The first one names the rows."""
    filled = [(field, [field.cell(row) for row in rows]) for field in fields]
    filled = [(field, cells) for field, cells in filled if any(cell.text != MISSING for cell in cells)]
    columns = tuple(
        Header(field.title, field.numeric, field.higher_is_better, field.choice, names_row=field is fields[0])
        for field, _ in filled
    )
    return Grid(columns, tuple(zip(*(cells for _, cells in filled), strict=True)), legend)


def figure_cell(value: float, decimals: int | None = None, signed: bool = False) -> Cell:
    return Cell(number(value, decimals, signed), value) if math.isfinite(value) else EMPTY


def p_cell(p: float) -> Cell:
    return EMPTY if math.isnan(p) else Cell(p_value(p), p)


def model_cell(scored: ScoredModel, remark: str = "", strong: bool = False) -> Cell:
    return Cell(scored.label, remark=remark, colour=family_of(scored).colour, strong=strong)


def dataset_anchor(evaluation: Evaluation) -> str:
    return f"dataset-{safe_name(evaluation.name)}"


def status_remark(scored: ScoredModel) -> str:
    return scored.note if scored.status == "ok" else f"{STATUS_WORDS[scored.status]}: {scored.reason}"


def standing_word(scored: ScoredModel) -> str:
    return STANDING_WORDS.get(scored.standing or "", MISSING)


def leaderboard(evaluation: Evaluation) -> Grid:
    """The ranking metric's columns come with a choice of the others in their place."""
    decimals, metric = evaluation.decimals, evaluation.ranking
    title = capitalised(metric.title)

    def model(scored: ScoredModel) -> Cell:
        chosen = scored.name == evaluation.winner
        return model_cell(
            scored, " ".join(filter(None, ["Recommended." * chosen, status_remark(scored)])), chosen
        )

    def seconds(scored: ScoredModel, value: float) -> Cell:
        return Cell(duration(value), value) if scored.scores else EMPTY

    def standing(scored: ScoredModel) -> Cell:
        return Cell(standing_word(scored), scored.rank)

    def chance(scored: ScoredModel) -> Cell:
        return Cell(f"{scored.chance_best:.0%}", scored.chance_best) if scored.standing else EMPTY

    ranking = partial(Field[ScoredModel], higher_is_better=metric.sign > 0, choice=title)
    fields: list[Field[ScoredModel]] = [
        Field("Model", model, numeric=False),
        ranking(title, lambda s: figure_cell(s.mean, decimals)),
        ranking("95% interval", lambda s: _span_cell(s.low, s.high, decimals)),
        ranking("Without repeated rows", lambda s: figure_cell(s.unseen_score, decimals)),
        Field("Standing", standing, numeric=False, choice=title),
        Field("Chance that it is best", chance, higher_is_better=True, choice=title),
        *(_other_metric(evaluation, name) for name in evaluation.metrics if name != evaluation.metric),
        Field("Fit", lambda s: seconds(s, s.fit_seconds)),
        Field("Predict", lambda s: seconds(s, s.predict_seconds)),
    ]
    legend = (
        f"For {metric.title}, {'higher' if metric.sign > 0 else 'lower'} is better. A model is as good when "
        f"it is shown to be within {number(evaluation.margin, decimals)} of the best, worse when it is shown "
        "to be behind, and otherwise undecided. Times are for one split, with those of an ensemble's members."
    )
    return tabulate(evaluation.leaderboard, fields, legend)


def _other_metric(evaluation: Evaluation, name: str) -> Field[ScoredModel]:
    metric = evaluation.ranking.named(name)
    typical = next((scored.means[name] for scored in evaluation.leaderboard if name in scored.means), 0.0)
    decimals, title = decimals_for(0.5 if metric.sign > 0 else typical, 0), capitalised(metric.title)
    return Field(
        title, lambda s: figure_cell(s.means.get(name, math.nan), decimals), True, metric.sign > 0, title
    )


def training(evaluation: Evaluation) -> Grid:
    metric = evaluation.ranking
    fields: list[Field[ScoredModel]] = [
        Field("Model", lambda s: model_cell(s, "" if s.kind == s.name else s.kind), numeric=False),
        Field(
            f"{capitalised(metric.title)} on training rows",
            lambda s: figure_cell(s.training_score, evaluation.decimals),
            higher_is_better=metric.sign > 0,
        ),
        Field(
            f"Out-of-bag {'R²' if evaluation.task == 'regression' else 'accuracy'}",
            lambda s: figure_cell(s.out_of_bag, 3),
            higher_is_better=True,
        ),
        Field("Rows learnt from", lambda s: figure_cell(s.rows_learnt or math.nan, 0), higher_is_better=True),
        Field("Splits", lambda s: figure_cell(s.splits, 0), higher_is_better=True),
    ]
    legend = "For a vote or a stack, the rows are those that it learnt its weights from."
    return tabulate([scored for scored in evaluation.leaderboard if scored.means], fields, legend)


def pairs(evaluation: Evaluation) -> Pairs:
    decimals, ranked = evaluation.decimals, evaluation.ranked
    place = {scored.name: position for position, scored in enumerate(ranked)}

    def lead(comparison: Comparison) -> tuple[int, int, str, str, str, bool]:
        ahead, behind = sorted((place[comparison.model], place[comparison.reference]))
        sign = evaluation.ranking.sign * (1 if ahead == place[comparison.model] else -1)
        low, high = sorted((sign * comparison.low, sign * comparison.high))
        gain = sign * comparison.difference
        shown = number(gain, decimals) if round(gain, decimals) else ""
        return (
            ahead,
            behind,
            shown,
            span(low, high, decimals),
            p_clause(comparison.p_holm),
            comparison.outcome != "unclear",
        )

    against_shown = [own for s in ranked if (own := evaluation.comparison(s.name, str(evaluation.shown)))]
    fields: list[Field[Comparison]] = [
        Field("Model", lambda c: Cell(c.model), numeric=False),
        Field(
            f"Difference from {evaluation.shown}", lambda c: figure_cell(c.difference, decimals, signed=True)
        ),
        Field("95% interval", lambda c: _span_cell(c.low, c.high, decimals, signed=True)),
        Field("Adjusted p", lambda c: p_cell(c.p_holm)),
    ]
    shown = place[str(evaluation.shown)]
    return Pairs(
        evaluation.ranking.title,
        tuple(scored.label for scored in ranked),
        tuple(map(lead, evaluation.comparisons)),
        (shown, 0 if shown else 1),
        tabulate(against_shown, fields),
    )


def segments(evaluation: Evaluation) -> Grid:
    inspection = evaluation.inspection
    measure = capitalised(inspection.segment_measure)
    fields: list[Field[Segment]] = [
        Field("Rows where", lambda own: Cell(own.description), numeric=False),
        Field("Rows", lambda own: figure_cell(own.rows, 0), higher_is_better=True),
        Field(measure, lambda own: figure_cell(own.error), higher_is_better=True),
        Field("On all rows", lambda own: figure_cell(own.overall)),
    ]
    legend = (
        f"The test rows on which {evaluation.shown} does worst. "
        "They were searched for, so they look a little worse than they are."
    )
    return tabulate(inspection.segments, fields, legend)


def columns(evaluation: Evaluation) -> Grid:
    data = evaluation.data
    fields: list[Field[ColumnSummary]] = [
        Field("Column", lambda own: Cell(own.name), numeric=False),
        Field("Holds", lambda own: Cell(own.kind), numeric=False),
        Field("Distinct values", lambda own: figure_cell(own.levels or math.nan, 0)),
        Field(
            "Blank", lambda own: Cell(percent(own.blanks / data.rows), own.blanks) if own.blanks else EMPTY
        ),
    ]
    legend = f"The first {MAX_COLUMNS} of {len(data.columns):,} columns." * (len(data.columns) > MAX_COLUMNS)
    return tabulate(data.columns[:MAX_COLUMNS], fields, legend)


def overview(evaluations: Sequence[Evaluation]) -> Grid:
    def of_winner(cell: Callable[[Evaluation, ScoredModel], Cell]) -> Callable[[Evaluation], Cell]:
        return lambda e: cell(e, e.model(e.winner)) if e.winner else EMPTY

    def ruled_out(evaluation: Evaluation, _winner: ScoredModel) -> Cell:
        others = [scored for scored in evaluation.ranked if scored.name not in (BASELINE, evaluation.winner)]
        worse = sum(scored.standing == "worse" for scored in others)
        return Cell(f"{worse} of {len(others)}", worse)

    def winner(evaluation: Evaluation) -> Cell:
        return (
            model_cell(evaluation.model(evaluation.winner))
            if evaluation.winner
            else Cell("none", strong=True)
        )

    fields: list[Field[Evaluation]] = [
        Field("Dataset", lambda e: Cell(e.name, anchor=dataset_anchor(e)), numeric=False),
        Field("Use", winner, numeric=False),
        Field("Metric", lambda e: Cell(e.ranking.title), numeric=False),
        Field("Score", of_winner(lambda e, s: figure_cell(s.mean, e.decimals))),
        Field("95% interval", of_winner(lambda e, s: _span_cell(s.low, s.high, e.decimals))),
        Field("Others ruled out", of_winner(ruled_out), higher_is_better=True),
        Field("Rows", lambda e: figure_cell(e.design.rows, 0), higher_is_better=True),
    ]
    return tabulate(evaluations, fields)


def _span_cell(low: float, high: float, decimals: int, signed: bool = False) -> Cell:
    return EMPTY if math.isnan(low) else Cell(span(low, high, decimals, signed), low)
