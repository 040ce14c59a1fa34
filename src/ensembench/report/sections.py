"""The report's content, once for both the page and the Markdown. A new section is one entry in `SECTIONS`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ensembench.config.question import Question
from ensembench.config.wording import counted, listed
from ensembench.report import grids
from ensembench.report.blocks import (
    Aside,
    Block,
    Cell,
    Column,
    Gallery,
    Grid,
    Section,
    Text,
    Verdict,
    Warnings,
)
from ensembench.report.figure import Figure, safe_name
from ensembench.report.grids import Field
from ensembench.report.method import describe_dataset, describe_methods
from ensembench.report.provenance import Provenance, describe_provenance
from ensembench.scoring.across import Overall, Record, compare_across, headline, overall_verdict
from ensembench.scoring.evaluation import Evaluation

MAX_NAMES = 200
MAX_WARNINGS = 4
"""At the top of the report. More would push the verdict out of sight; each dataset's section has them all."""


@dataclass(frozen=True)
class Contents:
    provenance: Provenance
    evaluations: Sequence[Evaluation]
    figures: Mapping[str, Sequence[Figure]]
    questions: Mapping[str, Question]

    @cached_property
    def overall(self) -> Overall | None:
        return compare_across(self.evaluations)


def _warnings(evaluation: Evaluation) -> list[str]:
    failures = [
        f"{f'The {_spelt(f.analysis)} of ' if f.analysis else ''}{f.model} "
        f"{grids.STATUS_WORDS[f.status].lower()}: {f.reason}"
        for f in evaluation.failures
    ]
    return [_about(f.column, f.message) for f in evaluation.findings if f.serious] + failures


def _spelt(analysis: str) -> str:
    return f"{analysis.replace('_', '-')} analysis"


def _about(column: str, message: str) -> str:
    return message if column in message else f"{column}: {message}"


def _findings(evaluations: Sequence[Evaluation], alone: bool = False) -> Iterator[Block]:
    rows = [(e.name, finding) for e in evaluations for finding in e.findings if not finding.serious]
    if not rows:
        return
    first = 0 if len(evaluations) > 1 else 1
    grid = Grid(
        (Column("Dataset"), Column("Column"), Column("Finding"))[first:],
        tuple((Cell(name), Cell(f.column), Cell(f.message))[first:] for name, f in rows),
    )
    yield Aside(f"{counted(len(rows), 'note')} on the data", (grid,), alone and len(rows) <= MAX_WARNINGS)


def _capped(warnings: Sequence[str]) -> Iterator[Block]:
    if warnings:
        yield Warnings(tuple(warnings[:MAX_WARNINGS]))
    if rest := warnings[MAX_WARNINGS:]:
        yield Aside(counted(len(rest), "more warning"), (Warnings(tuple(rest)),))


def _summary(study: Contents) -> Iterator[Section]:
    if len(study.evaluations) > 1:
        warnings = [f"{e.name}: {warning}" for e in study.evaluations for warning in _warnings(e)]
        gist = [Verdict(headline(study.overall))] if study.overall else []
        blocks = (*gist, *_capped(warnings), grids.overview(study.evaluations), *_findings(study.evaluations))
        yield Section("Summary", "summary", blocks)


def _dataset(study: Contents, evaluation: Evaluation) -> Iterator[Block]:
    yield Text(tuple(filter(None, [evaluation.description, describe_dataset(evaluation)])), quiet=True)
    verdict = Verdict(
        " ".join(evaluation.verdict[: evaluation.brief]), evaluation.verdict[evaluation.brief :]
    )
    yield verdict
    yield from _capped(_warnings(evaluation))
    yield from _findings([evaluation], alone=len(study.evaluations) == 1)
    yield _columns(evaluation)
    yield grids.leaderboard(evaluation)
    inapplicable = [
        f"No {_spelt(analysis)} of {model}: {result.reason}"
        for analysis, results in evaluation.analyses.items()
        for model, result in results.items()
        if result.status == "not_applicable"
    ]
    if notes := (*evaluation.notes, *inapplicable):
        yield Text(notes, quiet=True)
    if any(scored.means for scored in evaluation.leaderboard):
        yield Aside("All metrics", (grids.all_metrics(evaluation),))
    if evaluation.comparisons:
        yield Aside("Paired comparisons", (grids.comparisons(evaluation),))
    if figures := sorted(study.figures.get(evaluation.name, ()), key=lambda figure: figure.position):
        yield Gallery(f"figures/{safe_name(evaluation.name)}", tuple(figures))


def _columns(evaluation: Evaluation) -> Aside:
    lists = {
        "Numbers and dates": evaluation.numeric_columns,
        "Categories": evaluation.categorical_columns,
        f"Classes of {evaluation.target_name}": evaluation.classes,
    }
    said = tuple(f"{title}: {listed(names, MAX_NAMES)}." for title, names in lists.items() if names)
    return Aside("What the models saw", (Text(said),))


def _datasets(study: Contents) -> Iterator[Section]:
    for evaluation in study.evaluations:
        blocks = tuple(_dataset(study, evaluation))
        yield Section(evaluation.name, grids.dataset_anchor(evaluation), blocks, is_dataset=True)


def _across(study: Contents) -> Iterator[Section]:
    if len(study.evaluations) < 2:
        return
    if (overall := study.overall) is None:
        reason = "No two models have a score on all of these datasets, so they are not ranked across them."
        yield Section("Across datasets", "across", (Text((reason,)),))
        return
    # A study of one dataset can be rendered without loading matplotlib.
    from ensembench.report.figures.ranks import draw_ranks

    leader = overall.records[0]

    def record(own: Record) -> Cell:
        return grids.EMPTY if own is leader else Cell(f"{own.wins} / {own.ties} / {own.losses}", own.wins)

    fields: list[Field[Record]] = [
        Field("Model", lambda r: grids.model_cell(r.scored, strong=r is leader), numeric=False),
        Field("Mean rank", lambda r: grids.figure_cell(r.mean_rank, 2)),
        Field("First places", lambda r: grids.figure_cell(r.firsts, 0)),
        Field("Wins / ties / losses", record),
        Field("Adjusted p", lambda r: grids.p_cell(r.p)),
    ]
    legend = (
        f"Wins, ties, losses and Wilcoxon's p are against {leader.scored.name}. "
        "Ranks are on each dataset's own metric, without the baseline."
    )
    gist, *details = overall_verdict(overall)
    table = grids.tabulate(overall.records, fields, legend)
    blocks = (Verdict(gist, tuple(details)), table, Gallery("figures", (draw_ranks(overall),)))
    yield Section("Across datasets", "across", blocks)


def _method(study: Contents) -> Iterator[Section]:
    yield Section("Method", "method", (Text(describe_methods(study.evaluations)),))


def _provenance(study: Contents) -> Iterator[Section]:
    yield Section("Provenance", "provenance", tuple(describe_provenance(study.provenance)))


SECTIONS = (_summary, _datasets, _across, _method, _provenance)


def compose(study: Contents) -> list[Section]:
    return [section for build in SECTIONS for section in build(study)]
