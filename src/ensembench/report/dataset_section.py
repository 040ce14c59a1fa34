"""One dataset's part of the report, in the order of its readers' questions."""

from collections.abc import Iterator, Sequence

from ensembench.config.question import Question
from ensembench.config.wording import capitalised, counted, duration, listed, number, percent, span
from ensembench.report import grids
from ensembench.report.answers import answer
from ensembench.report.blocks import (
    Aside,
    Beside,
    Block,
    Fact,
    Facts,
    Gallery,
    Heading,
    Summary,
    Text,
    Warnings,
)
from ensembench.report.figure import Figure, Topic, safe_name
from ensembench.scoring.evaluation import Evaluation

MAX_WARNINGS = 3
"""In view. More would push the rest of the first screen out of sight."""
MAX_CLASSES_NAMED = 6
ROWS_PRICED = 1000


def dataset_blocks(evaluation: Evaluation, figures: Sequence[Figure], alone: bool) -> Iterator[Block]:
    """Among several datasets, all but the recommendation is folded away."""
    said = evaluation.verdict[: lead_length(evaluation)]
    lead = (
        Summary(said[0], said[1:]),
        *_facts(evaluation),
        *capped(warnings_of(evaluation)),
        _outline(evaluation),
    )
    yield Beside(lead, tuple(_gallery(evaluation, figures, "field")))
    for title, describe in PARTS:
        if blocks := tuple(describe(evaluation, figures)):
            yield from (
                (Heading(title, describe.__name__.strip("_")), *blocks)
                if alone and describe is not _inside
                else (Aside(title, blocks),)
            )


def question_blocks(evaluation: Evaluation, figures: Sequence[Figure], question: Question) -> Iterator[Block]:
    yield Heading(question.text)
    first, *others = answer(evaluation, question)
    yield Summary(first, tuple(others))
    yield _outline(evaluation)
    yield from capped(warnings_of(evaluation))
    yield from _gallery(evaluation, figures)
    yield Aside("All models", tuple(_models(evaluation, ())))
    yield Aside("The data", tuple(_data(evaluation, ())))


def lead_length(evaluation: Evaluation) -> int:
    """How many of the verdict's sentences come first: its gist, and the cheap alternative."""
    return evaluation.brief + (evaluation.alternative is not None)


def warnings_of(evaluation: Evaluation) -> list[str]:
    failures = [
        f"{f'The {_spelt(f.analysis)} of ' if f.analysis else ''}{f.model} "
        f"{grids.STATUS_WORDS[f.status].lower()}: {f.reason}"
        for f in evaluation.failures
    ]
    serious = [finding for finding in evaluation.findings if finding.serious]
    return [f.message if f.column in f.message else f"{f.column}: {f.message}" for f in serious] + failures


def capped(warnings: Sequence[str]) -> Iterator[Block]:
    if warnings:
        yield Warnings(tuple(warnings[:MAX_WARNINGS]))
    if rest := warnings[MAX_WARNINGS:]:
        yield Aside(counted(len(rest), "more warning"), (Warnings(tuple(rest)),))


def _spelt(analysis: str) -> str:
    return f"{analysis.replace('_', '-')} analysis"


def _outline(evaluation: Evaluation) -> Text:
    design = evaluation.design
    task = f"{len(evaluation.classes):,} classes" if evaluation.classes else "a number"
    scheme = "a fixed test set" if design.fixed_test else counted(design.splits, "split")
    facts = [
        f"Predicting {evaluation.target_name} ({task})",
        counted(design.rows, "row"),
        counted(len(evaluation.data.columns), "column"),
        scheme + (" in time order" if design.timed else ""),
        "groups kept together" if design.grouped else "",
        "weighted rows" if design.weighted else "",
    ]
    return Text(tuple(filter(None, [evaluation.description, " · ".join(filter(None, facts))])), quiet=True)


def _facts(evaluation: Evaluation) -> Iterator[Block]:
    if evaluation.winner is None:
        return
    scored, decimals = evaluation.model(evaluation.winner), evaluation.decimals
    predicting = duration(ROWS_PRICED * scored.predict_seconds / evaluation.design.test_rows)
    yield Facts(
        (
            Fact(
                capitalised(evaluation.ranking.title),
                number(scored.mean, decimals),
                span(scored.low, scored.high, decimals),
            ),
            Fact("Time to fit", duration(scored.fit_seconds), "on one core"),
            Fact("Time to predict", predicting, f"for {ROWS_PRICED:,} rows"),
        )
    )


def _gallery(
    evaluation: Evaluation, figures: Sequence[Figure], topic: Topic | None = None
) -> Iterator[Block]:
    if chosen := [figure for figure in figures if topic in (None, figure.topic)]:
        ordered = tuple(sorted(chosen, key=lambda figure: figure.position))
        yield Gallery(f"figures/{safe_name(evaluation.name)}", ordered)


def _drivers(evaluation: Evaluation, figures: Sequence[Figure]) -> Iterator[Block]:
    yield from _gallery(evaluation, figures, "drivers")


def _errors(evaluation: Evaluation, figures: Sequence[Figure]) -> Iterator[Block]:
    if evaluation.inspection.decision:
        yield Text((" ".join(evaluation.inspection.decision),))
    if evaluation.inspection.segments:
        yield grids.segments(evaluation)
    yield from _gallery(evaluation, figures, "errors")


def _data(evaluation: Evaluation, _figures: Sequence[Figure]) -> Iterator[Block]:
    data, target = evaluation.data, evaluation.target_name
    blanks = f"{percent(data.rows_with_blanks / data.rows)} of the rows have" if data.rows_with_blanks else ""
    said = [f"There are {counted(data.rows, 'row')}.", f"{blanks or 'No row has'} a blank cell."]
    if shares := sorted(data.class_shares.items(), key=lambda pair: -pair[1]):
        named = [f"“{label}” in {percent(share)}" for label, share in shares]
        said.append(f"The column {target} is {listed(named, MAX_CLASSES_NAMED)}.")
    elif data.target_quantiles:
        lowest, low, _, high, highest = map(number, data.target_quantiles)
        said.append(
            f"The column {target} runs from {lowest} to {highest}, and is {low} to {high} in half the rows."
        )
    yield Text((" ".join(said),))
    if notes := tuple(finding.message for finding in evaluation.findings if not finding.serious):
        yield Text(notes, quiet=True)
    yield Aside("The columns that the models use", (grids.columns(evaluation),))


def _models(evaluation: Evaluation, figures: Sequence[Figure]) -> Iterator[Block]:
    yield grids.leaderboard(evaluation)
    inapplicable = [
        f"No {_spelt(analysis)} of {model}: {result.reason}"
        for analysis, results in evaluation.analyses.items()
        for model, result in results.items()
        if result.status == "not_applicable"
    ]
    if details := evaluation.verdict[lead_length(evaluation) :]:
        yield Text(details)
    if notes := (*evaluation.notes, *inapplicable):
        yield Text(notes, quiet=True)
    if evaluation.comparisons:
        yield grids.pairs(evaluation)
    yield from _gallery(evaluation, figures, "cost")


def _inside(evaluation: Evaluation, figures: Sequence[Figure]) -> Iterator[Block]:
    if any(scored.means for scored in evaluation.leaderboard):
        yield grids.training(evaluation)
    yield from _gallery(evaluation, figures, "inside")


PARTS = (
    ("What drives the predictions", _drivers),
    ("Where the model fails", _errors),
    ("The data", _data),
    ("All models", _models),
    ("Inside the models", _inside),
)
