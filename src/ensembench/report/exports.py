"""The CSV and JSON files, for programs and spreadsheets."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ensembench.scoring.evaluation import Evaluation

Rows = Iterator[tuple[Any, ...]]
# Text that looks guarded already is guarded once more, so that reading back is never ambiguous.
FORMULA = re.compile(r"'*(\s*[=+\-@]|\t)")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _leaderboard(evaluation: Evaluation) -> Rows:
    for s in evaluation.leaderboard:
        yield s.name, evaluation.metric, s.mean, s.low, s.high, s.rank, s.status


def _scores(evaluation: Evaluation) -> Rows:
    for scored in sorted(evaluation.leaderboard, key=lambda scored: scored.name):
        for split in range(evaluation.design.splits):
            for metric, values in scored.scores.items():
                if not math.isnan(values[split]):
                    yield scored.name, split, metric, values[split]


def _comparisons(evaluation: Evaluation) -> Rows:
    for c in evaluation.comparisons:
        yield evaluation.metric, c.model, c.reference, c.difference, c.low, c.high, c.p


def _findings(evaluation: Evaluation) -> Rows:
    for finding in evaluation.findings:
        yield finding.column, finding.kind, finding.message


def _timings(evaluation: Evaluation) -> Rows:
    for scored in sorted(evaluation.leaderboard, key=lambda scored: scored.name):
        for split, (fit, predict) in scored.timings.items():
            yield scored.name, split, round(fit, 6), round(predict, 6)


TABLES: dict[str, tuple[str, Callable[[Evaluation], Rows]]] = {
    "leaderboard.csv": ("model metric mean low high rank status", _leaderboard),
    "scores.csv": ("model split metric value", _scores),
    "comparisons.csv": ("metric model_a model_b difference low high p_holm", _comparisons),
    "findings.csv": ("column kind message", _findings),
    "timings.csv": ("model split fit_seconds predict_seconds", _timings),
}


def export(evaluations: Sequence[Evaluation]) -> dict[str, str]:
    files = {}
    for name, (columns, rows) in TABLES.items():
        lines = [("dataset", *columns.split()), *((e.name, *row) for e in evaluations for row in rows(e))]
        files[name] = csv_text(lines)
    means = {
        e.name: {
            s.name: {metric: float(_cell(mean)) for metric, mean in s.means.items()}
            for s in sorted(e.leaderboard, key=lambda scored: scored.name)
            if s.means
        }
        for e in evaluations
    }
    return files | {"metrics.json": json.dumps(means, indent=2, ensure_ascii=False, allow_nan=False) + "\n"}


def csv_text(lines: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, line) for line in lines)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        # The last digits of a sum depend on the processor's vector width.
        return f"{value:z.12g}" if math.isfinite(value) else ""
    if not isinstance(value, str):
        return value
    # A spreadsheet would run a formula. The apostrophe is its own sign for plain text.
    text = re.sub(r"\r\n?", "\n", value)
    return f"'{text}" if _needs_guard(text) else text


def unguarded(cell: str) -> str:
    """The text that a CSV cell was written from."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def _needs_guard(text: str) -> bool:
    return bool(FORMULA.match(text)) and not NUMBER.fullmatch(text)
