"""The CSV and JSON files, for programs and spreadsheets."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ensembench.scoring.evaluation import Evaluation
from ensembench.store import objects

Lines = Iterator[tuple[Any, ...]]
# Text that looks guarded already is guarded once more, so that reading back is never ambiguous.
FORMULA = re.compile(r"'*(\s*[=+\-@]|\t)")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _spelt(metric: str) -> str:
    """A scorer that was given as an object goes by its own name, not by the path that it is stored under."""
    return metric.rpartition(".")[2] if metric.startswith(objects.__name__) else metric


def _leaderboard(evaluation: Evaluation) -> Lines:
    for s in evaluation.leaderboard:
        recommended = str(s.name == evaluation.winner).lower()
        scores = s.mean, s.low, s.high, s.rank
        yield s.name, _spelt(evaluation.metric), *scores, s.status, s.standing, s.chance_best, recommended


def _scores(evaluation: Evaluation) -> Lines:
    for scored in sorted(evaluation.leaderboard, key=lambda scored: scored.name):
        for split, values in enumerate(zip(*scored.scores.values(), strict=True)):
            for metric, value in zip(scored.scores, values, strict=True):
                if not math.isnan(value):
                    yield scored.name, split, _spelt(metric), value


def _comparisons(evaluation: Evaluation) -> Lines:
    for c in evaluation.comparisons:
        yield _spelt(evaluation.metric), c.model, c.reference, c.difference, c.low, c.high, c.p_holm


def _findings(evaluation: Evaluation) -> Lines:
    for finding in evaluation.findings:
        yield finding.column, finding.kind, finding.message


def _timings(evaluation: Evaluation) -> Lines:
    for scored in sorted(evaluation.leaderboard, key=lambda scored: scored.name):
        for split, (fit, predict) in scored.timings.items():
            yield scored.name, split, round(fit, 6), round(predict, 6)


TABLES: dict[str, tuple[str, Callable[[Evaluation], Lines]]] = {
    "leaderboard.csv": (
        "model metric mean low high rank status standing chance_best recommended",
        _leaderboard,
    ),
    "scores.csv": ("model split metric value", _scores),
    "comparisons.csv": ("metric model_a model_b difference low high p_holm", _comparisons),
    "findings.csv": ("column kind message", _findings),
    "timings.csv": ("model split fit_seconds predict_seconds", _timings),
}


def export(evaluations: Sequence[Evaluation], unusable: Mapping[str, str] = {}) -> dict[str, str]:
    """A table of a suite that could not be used is a failed row, with its reason among the findings."""
    files = {}
    of_unusable: dict[str, list[tuple[Any, ...]]] = {
        "leaderboard.csv": [(name, *[""] * 6, "failed", "", "", "false") for name in unusable],
        "findings.csv": [(name, "", "unusable", reason) for name, reason in unusable.items()],
    }
    for name, (columns, rows) in TABLES.items():
        lines = [("dataset", *columns.split()), *((e.name, *row) for e in evaluations for row in rows(e))]
        files[name] = csv_text(lines + of_unusable.get(name, []))
    means = {
        e.name: {
            s.name: {_spelt(metric): float(_cell(mean)) for metric, mean in s.means.items()}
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
