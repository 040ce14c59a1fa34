"""Predicting a file of new rows a chunk at a time, so that it can be larger than memory."""

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ensembench.data.reading.chunks import read_chunks
from ensembench.data.schema import Schema, to_values
from ensembench.errors import UserError
from ensembench.serving.labels import prediction_frame
from ensembench.serving.outputs import writing
from ensembench.store import archive

if TYPE_CHECKING:
    from ensembench.serving.model import Model


def check_rows(rows: Path, table: Path) -> None:
    """Refuse unusable rows before any time goes into fitting."""
    schema = archive.load(table, Schema, "schema")
    first = next(read_chunks(rows, schema), None)
    if first is None or not len(first):
        raise UserError(f"{rows} has no rows to predict.")
    to_values(schema, first)


def predict_file(model: "Model", rows: Path, output: Path) -> tuple[int, list[str]]:
    """Returns the number of rows, and the first warning of each kind for each column."""
    count, warnings = 0, dict[tuple[str, str], str]()
    with writing(output) as file:
        for chunk in read_chunks(rows, model.schema):
            columns, findings = to_values(model.schema, chunk)
            prediction = model.predict_columns(columns)
            frame = prediction_frame(prediction, model.labels)
            if not count:
                frame[:0].to_csv(file, index=False, lineterminator="\n")
            _append(file, frame, model.labels)
            count += len(chunk)
            for finding in findings:
                warnings.setdefault((finding.column, finding.kind), finding.message)
    return count, list(warnings.values())


def _append(file: BinaryIO, frame: pd.DataFrame, labels: tuple[str, ...]) -> None:
    """Arrow writes numbers ten times faster than pandas, but quotes either all text or none."""
    needs_quotes = any(mark in label for label in labels for mark in ',"\r\n')
    if labels:
        frame = frame.astype({"prediction": str})  # Arrow would respell True and 2.0.
    options = pyarrow.csv.WriteOptions(
        include_header=False, quoting_style="needed" if needs_quotes else "none"
    )
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False, nthreads=1), file, options)
