"""Predicting a file of new rows a chunk at a time, so that it can be larger than memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ensembench.data.new_rows import Chunk
from ensembench.report.exports import FORMULA, NUMBER, csv_text
from ensembench.serving.outputs import writing
from ensembench.serving.parallel import in_order
from ensembench.serving.predictions import probability_columns
from ensembench.store.outcomes import Prediction

if TYPE_CHECKING:
    from ensembench.serving.model import Model

REASONS = 3
LONGEST_VALUE = 60
Output = dict[str, pa.Array]


def write_predictions(
    model: "Model",
    chunks: Iterable[Chunk],
    output: Path,
    interval: float | None = None,
    explain: bool = False,
) -> tuple[int, list[str]]:
    """Returns the number of rows, and the first warning of each kind for each column."""

    def predicted(chunk: Chunk) -> tuple[Chunk, Prediction, Output]:
        prediction = model.predict_columns(chunk.columns)
        made = _outputs(prediction, model.labels)
        if interval is not None:
            low, high = model.interval_of(chunk.columns, prediction.point, interval)
            made |= {"low": pa.array(low), "high": pa.array(high)}
        return chunk, prediction, made

    def tables() -> Iterator[pa.Table]:
        for chunk, prediction, made in in_order(predicted, chunks, model.n_jobs):
            if explain:  # On this thread, since shap draws from NumPy's global generator.
                made |= _reasons(model.effects(chunk.columns, prediction), chunk.cells)
            for finding in chunk.findings:
                warnings.setdefault((finding.column, finding.kind), finding.message)
            names = [
                _unlike(name, {*made}, chunk.carried.column_names) for name in chunk.carried.column_names
            ]
            yield pa.table([*chunk.carried.columns, *made.values()], [*names, *made])

    if explain:
        _import_shap_quickly()
    count, warnings = 0, dict[tuple[str, str], str]()
    with model.single_threaded(), writing(output) as file:
        for table, lines in in_order(lambda table: (table, _csv_lines(table)), tables(), model.n_jobs):
            if not count:
                file.write(csv_text([table.column_names]).encode())
            file.write(lines)
            count += len(table)
    return count, list(warnings.values())


def _import_shap_quickly() -> None:
    """shap would spend seconds on compiling a few loops that, as we call it, NumPy does in milliseconds."""
    import numba

    settings = vars(numba.config)
    usual, settings["DISABLE_JIT"] = settings["DISABLE_JIT"], True
    try:
        import shap  # noqa: F401
    finally:
        settings["DISABLE_JIT"] = usual


def _outputs(prediction: Prediction, labels: tuple[str, ...]) -> Output:
    made = {"prediction": pa.array(labels).take(prediction.point) if labels else pa.array(prediction.point)}
    return made | {name: pa.array(own) for name, own in probability_columns(prediction, labels).items()}


def _unlike(name: str, ours: set[str], carried: list[str]) -> str:
    """A carried column gives way where it has the name of one of ours."""
    free = name
    while free in ours or (free != name and free in carried):
        free = f"input_{free}"
    return free


def _reasons(effects: pd.DataFrame, cells: dict[str, pa.Array]) -> Output:
    """Each row's largest effects, as in `age = 71 (+0.12)`. A column that changes nothing is no reason."""
    values, names = effects.to_numpy(), list(effects.columns)
    largest = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :REASONS]
    reasons = np.full((len(values), REASONS), None, dtype=object)
    for position in np.unique(largest):
        rows, places = np.nonzero((largest == position) & (values[:, [position]] != 0))
        texts = _as_text(cells[names[position]].take(rows)).to_pylist()
        reasons[rows, places] = [
            f"{names[position]} = {_shortened(text or '')} ({_signed(effect)})"
            for text, effect in zip(texts, values[rows, position].tolist(), strict=True)
        ]
    return {f"reason_{place + 1}": pa.array(reasons[:, place], pa.string()) for place in range(REASONS)}


def _shortened(text: str) -> str:
    text = " ".join(text.split()) or "blank"
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 1]}…"


def _signed(effect: float) -> str:
    return f"{effect:+.0f}" if 100 <= abs(effect) < 1e15 else f"{effect:+.2g}"


def _as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    try:
        text = cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, and bytes that are no text.
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
    is_time = pa.types.is_timestamp(cells.type)
    return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "") if is_time else text


def _csv_lines(table: pa.Table) -> pa.Buffer:
    """Arrow writes numbers ten times faster than pandas, but quotes either all text or none."""
    columns, needs_quotes = [], False
    for column in table.columns:
        if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            column = _guarded(_as_text(column))
            needs_quotes |= bool(pc.any(pc.match_substring_regex(column, '[,"\r\n]')).as_py())
        columns.append(column)
    options = pyarrow.csv.WriteOptions(
        include_header=False, quoting_style="needed" if needs_quotes else "none"
    )
    lines = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns, table.column_names), lines, options)
    return lines.getvalue()


def _guarded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """As in the report's tables, an apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = pc.match_substring_regex(text, f"^(?:{FORMULA.pattern})")
    if not pc.any(is_formula).as_py():
        return text
    # A lone sign is a usual label, and no formula.
    is_harmless = pc.match_substring_regex(text, f"^(?:{NUMBER.pattern}|[+-])$")
    return pc.if_else(pc.and_not(is_formula, is_harmless), pc.binary_join_element_wise("'", text, ""), text)
