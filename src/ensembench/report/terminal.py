"""The plain text that ends a run."""

import textwrap
from collections.abc import Mapping, Sequence

from tabulate import tabulate

from ensembench.config.question import Question
from ensembench.config.wording import counted, duration, number, one_line, span
from ensembench.report.answers import answer
from ensembench.report.dataset_section import lead_length
from ensembench.report.grids import standing_word, status_remark
from ensembench.scoring.evaluation import Evaluation

WIDTH = 100
MAX_NAME = 40
MAX_ROWS = 25
MAX_ROWS_AMONG_MANY = 3
MAX_DATASETS = 12


def summary(
    evaluations: Sequence[Evaluation],
    questions: Mapping[str, Question] = {},
    unusable: Mapping[str, str] = {},
    headline: Sequence[str] = (),
) -> str:
    """One dataset gets its whole leaderboard; each of several the top of it; each of many only a sentence.

    Findings are left out, since a run prints them before it fits.
    """
    parts = [_dataset(own, questions.get(own.name), len(evaluations)) for own in evaluations]
    parts += [_wrapped(f"{name} could not be used: {reason}", "") for name, reason in unusable.items()]
    parts.append([line for own in headline for line in _wrapped(own, "")])
    return ("\n" if len(evaluations) > MAX_DATASETS and not questions else "\n\n").join(
        "\n".join(part) for part in parts if part
    )


def _dataset(evaluation: Evaluation, question: Question | None, datasets: int) -> list[str]:
    if question:
        return _wrapped(f"{evaluation.name}: {question.text}", "") + _wrapped(
            " ".join(answer(evaluation, question)), "  "
        )
    if datasets > MAX_DATASETS:
        return _wrapped(f"{evaluation.name}: {evaluation.verdict[0]}", "")
    design = evaluation.design
    lines = [
        f"{one_line(evaluation.name)}: {evaluation.task}, {counted(design.rows, 'row')}, "
        f"{counted(design.splits, 'split')}",
        *_leaderboard(evaluation, MAX_ROWS if datasets == 1 else MAX_ROWS_AMONG_MANY),
    ]
    for scored in evaluation.leaderboard:
        if scored.status in ("failed", "timeout") or (datasets == 1 and scored.status != "ok"):
            lines += _wrapped(f"{scored.name}: {status_remark(scored)}", "  - ")
    sentences, inspection = evaluation.verdict[: lead_length(evaluation)], evaluation.inspection
    if datasets == 1 and evaluation.winner and inspection.threshold and inspection.threshold.value != 0.5:
        sentences += (" ".join(inspection.decision),)
    said = [line for sentence in sentences for line in _wrapped(sentence, "  ")]
    return [*lines, *[""] * (datasets == 1), *said]


def _leaderboard(evaluation: Evaluation, most: int) -> list[str]:
    ranked, decimals = evaluation.ranked, evaluation.decimals
    if not ranked:
        return []
    shown = ranked if len(ranked) <= most + 1 else ranked[:most]
    header = ("", "model", evaluation.ranking.title, "95% interval", "fit", "standing")
    rows = [
        (
            s.rank,
            one_line(s.name, MAX_NAME),
            number(s.mean, decimals),
            span(s.low, s.high, decimals),
            duration(s.fit_seconds),
            standing_word(s)
            + ", recommended" * (s.name == evaluation.winner)
            + ", after one split" * s.stopped,
        )
        for s in shown
    ]
    sides = ("right", "left", "right", "right", "right", "left")
    table = tabulate(rows, header, "plain", disable_numparse=True, colalign=sides)
    lines = textwrap.indent(table, "  ").splitlines()
    if hidden := len(ranked) - len(shown):
        lines.append(f"      and {hidden} more")
    return lines


def _wrapped(text: str, lead: str) -> list[str]:
    indent = " " * len(lead)
    return textwrap.wrap(
        one_line(text), WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False
    )
