"""The plain text that ends a run."""

import textwrap
from collections.abc import Mapping, Sequence

from tabulate import tabulate

from ensembench.config.question import Question
from ensembench.config.wording import counted, duration, number, one_line, span
from ensembench.metrics.formulas import METRICS
from ensembench.report.grids import against_best, status_remark
from ensembench.scoring.evaluation import Evaluation

WIDTH = 100
MAX_NAME = 40
MAX_ROWS = 25
MAX_ROWS_AMONG_MANY = 5
MAX_FINDINGS = 8


def summary(
    evaluations: Sequence[Evaluation],
    questions: Mapping[str, Question] = {},
    unusable: Mapping[str, str] = {},
    reference: str | None = None,
) -> str:
    """One dataset gets its whole leaderboard and its findings; each of several, only the top of them."""
    return "\n\n".join(_dataset(evaluation, alone=len(evaluations) == 1) for evaluation in evaluations)


def _dataset(evaluation: Evaluation, alone: bool) -> str:
    design = evaluation.design
    lines = [
        f"{one_line(evaluation.name)}: {evaluation.task}, {counted(design.rows, 'row')}, "
        f"{counted(design.splits, 'split')}",
        *_leaderboard(evaluation, MAX_ROWS if alone else MAX_ROWS_AMONG_MANY),
    ]
    for scored in evaluation.leaderboard:
        if scored.status in ("failed", "timeout") or (alone and scored.status != "ok"):
            lines += _wrapped(f"{scored.name}: {status_remark(scored)}", "  - ")
    findings = sorted(evaluation.findings, key=lambda finding: not finding.serious)
    shown = [finding for finding in findings if alone or finding.serious][:MAX_FINDINGS]
    for finding in shown:
        lines += _wrapped(finding.message, "  ! " if finding.serious else "  - ")
    if len(shown) == MAX_FINDINGS < len(findings):
        lines.append(f"  - {counted(len(findings) - len(shown), 'more finding')} in findings.csv")
    return "\n".join(lines + _wrapped(" ".join(evaluation.verdict[: evaluation.brief]), "  "))


def _leaderboard(evaluation: Evaluation, most: int) -> list[str]:
    ranked, decimals = evaluation.ranked, evaluation.decimals
    if not ranked:
        return []
    shown = ranked if len(ranked) <= most + 1 else ranked[:most]
    header = ("", "model", METRICS[evaluation.metric].title, "95% interval", "fit", "against the best")
    rows = [
        (
            s.rank,
            one_line(s.name, MAX_NAME),
            number(s.mean, decimals),
            span(s.low, s.high, decimals),
            duration(s.fit_seconds),
            against_best(evaluation, s),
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
