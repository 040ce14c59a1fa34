"""The tables on the pages."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ensembench.config.base import BASELINE, TASK_METRICS
from ensembench.config.wording import MISSING, capitalised, decimals_for, duration, number, p_value, span
from ensembench.metrics.formulas import METRICS
from ensembench.report.blocks import Cell, Column, Grid
from ensembench.report.families import family_of
from ensembench.report.figure import safe_name
from ensembench.scoring.evaluation import Comparison, Evaluation, ScoredModel

Row = TypeVar("Row")
STATUS_WORDS = {"failed": "Failed", "timeout": "Ran out of time", "not_applicable": "Not applicable"}
EMPTY = Cell(MISSING)


@dataclass(frozen=True)
class Field(Generic[Row]):
    title: str
    cell: Callable[[Row], Cell]
    numeric: bool = True


def tabulate(rows: Sequence[Row], fields: Sequence[Field[Row]], legend: str = "") -> Grid:
    """A column that has nothing in it is left out."""
    filled = [(field, [field.cell(row) for row in rows]) for field in fields]
    filled = [(field, cells) for field, cells in filled if any(cell.text != MISSING for cell in cells)]
    columns = tuple(Column(field.title, field.numeric) for field, _ in filled)
    return Grid(columns, tuple(zip(*(cells for _, cells in filled), strict=True)), legend)


def figure_cell(value: float, decimals: int | None = None, signed: bool = False) -> Cell:
    return Cell(number(value, decimals, signed), value) if math.isfinite(value) else EMPTY


def p_cell(p: float) -> Cell:
    return EMPTY if math.isnan(p) else Cell(p_value(p), p)


def model_cell(scored: ScoredModel, remark: str = "", strong: bool = False) -> Cell:
    return Cell(scored.name, remark=remark, colour=family_of(scored).colour, strong=strong)


def dataset_anchor(evaluation: Evaluation) -> str:
    return f"dataset-{safe_name(evaluation.name)}"


def status_remark(scored: ScoredModel) -> str:
    return scored.note if scored.status == "ok" else f"{STATUS_WORDS[scored.status]}: {scored.reason}"


def against_best(evaluation: Evaluation, scored: ScoredModel) -> str:
    if scored.status != "ok":
        return MISSING
    if scored.name == evaluation.winner:
        return "best"
    return "cannot tell" if scored.name in evaluation.rivals else "worse"


def against_baseline(evaluation: Evaluation, scored: ScoredModel) -> str:
    comparison = evaluation.comparison(scored.name, BASELINE)
    return MISSING if comparison is None else comparison.outcome.replace("unclear", "cannot tell")


def leaderboard(evaluation: Evaluation) -> Grid:
    decimals, metric = evaluation.decimals, METRICS[evaluation.metric]

    def seconds(scored: ScoredModel, value: float) -> Cell:
        return Cell(duration(value), value) if scored.scores else EMPTY

    fields: list[Field[ScoredModel]] = [
        Field("Rank", lambda s: Cell(str(s.rank), s.rank) if s.rank else EMPTY),
        Field("Model", lambda s: model_cell(s, status_remark(s), s.name == evaluation.winner), numeric=False),
        Field(capitalised(metric.title), lambda s: figure_cell(s.mean, decimals)),
        Field("95% interval", lambda s: _span_cell(s.low, s.high, decimals)),
        Field("Without repeated rows", lambda s: figure_cell(s.unseen_score, decimals)),
        Field("Against the best", lambda s: Cell(against_best(evaluation, s)), numeric=False),
        Field("Against the baseline", lambda s: Cell(against_baseline(evaluation, s)), numeric=False),
        Field("Fit", lambda s: seconds(s, s.fit_seconds)),
        Field("Predict", lambda s: seconds(s, s.predict_seconds)),
    ]
    legend = (
        f"{'Higher' if metric.sign > 0 else 'Lower'} is better. "
        "Times are per split, and include those of an ensemble's members."
    )
    return tabulate(evaluation.leaderboard, fields, legend)


def all_metrics(evaluation: Evaluation) -> Grid:
    leaderboard = [scored for scored in evaluation.leaderboard if scored.means]

    def metric_field(name: str) -> Field[ScoredModel]:
        typical = next((s.means[name] for s in leaderboard if name in s.means), 0.0)
        decimals = evaluation.decimals if name == evaluation.metric else decimals_for(max(typical, 0.5), 0)
        if evaluation.task == "regression" and name not in ("r2", evaluation.metric):
            decimals = decimals_for(typical, 0)
        title = capitalised(METRICS[name].title)
        return Field(title, lambda s: figure_cell(s.means.get(name, math.nan), decimals))

    bagged = "R²" if evaluation.task == "regression" else "accuracy"
    fields: list[Field[ScoredModel]] = [
        Field("Model", lambda s: model_cell(s, "" if s.kind == s.name else s.kind), numeric=False),
        *map(metric_field, TASK_METRICS[evaluation.task]),
        Field(
            f"Training {METRICS[evaluation.metric].title}",
            lambda s: figure_cell(s.training_score, evaluation.decimals),
        ),
        Field(f"Out-of-bag {bagged}", lambda s: figure_cell(s.out_of_bag, 3)),
        Field("Rows learnt", lambda s: figure_cell(s.rows_learnt or math.nan, 0)),
    ]
    legend = (
        "Means over the splits. For a vote or a stack, the rows and the out-of-bag score are its blender's."
    )
    return tabulate(leaderboard, fields, legend)


def comparisons(evaluation: Evaluation) -> Grid:
    decimals = evaluation.decimals
    fields: list[Field[Comparison]] = [
        Field("Model", lambda c: Cell(c.model), numeric=False),
        Field("Against", lambda c: Cell(c.reference), numeric=False),
        Field("Difference", lambda c: figure_cell(c.difference, decimals, signed=True)),
        Field("95% interval", lambda c: _span_cell(c.low, c.high, decimals, signed=True)),
        Field("Adjusted p", lambda c: p_cell(c.p)),
    ]
    legend = "An interval is for its pair alone, so it can exclude 0 where the adjusted p is above 0.05."
    return tabulate(evaluation.comparisons, fields, legend)


def overview(evaluations: Sequence[Evaluation]) -> Grid:
    def of_winner(cell: Callable[[Evaluation, ScoredModel], Cell]) -> Callable[[Evaluation], Cell]:
        return lambda evaluation: cell(evaluation, evaluation.ranked[0]) if evaluation.ranked else EMPTY

    def beating(evaluation: Evaluation, _winner: ScoredModel) -> Cell:
        count, tested = len(evaluation.beats_baseline), len(evaluation.ranked) - 1
        if not any(comparison.reference == BASELINE for comparison in evaluation.comparisons):
            return EMPTY
        return Cell(f"{count} of {tested}" if count else "none", count, strong=not count)

    fields: list[Field[Evaluation]] = [
        Field("Dataset", lambda e: Cell(e.name, anchor=dataset_anchor(e)), numeric=False),
        Field("Best model", of_winner(lambda _, s: model_cell(s)), numeric=False),
        Field("Metric", lambda e: Cell(METRICS[e.metric].title), numeric=False),
        Field("Score", of_winner(lambda e, s: figure_cell(s.mean, e.decimals))),
        Field("95% interval", of_winner(lambda e, s: _span_cell(s.low, s.high, e.decimals))),
        Field("Others that may be as good", of_winner(lambda e, _: figure_cell(len(e.rivals), 0))),
        Field("Beat the baseline", of_winner(beating)),
        Field("Rows", lambda e: figure_cell(e.design.rows, 0)),
    ]
    return tabulate(evaluations, fields)


def _span_cell(low: float, high: float, decimals: int, signed: bool = False) -> Cell:
    return EMPTY if math.isnan(low) else Cell(span(low, high, decimals, signed), low)
