"""Predicting a file of new rows a chunk at a time, so that it can be larger than memory."""

from pathlib import Path

from ensembench.data.reading.chunks import read_chunks
from ensembench.data.schema import Schema, to_values
from ensembench.errors import UserError
from ensembench.serving.estimator import Model
from ensembench.serving.labels import prediction_frame
from ensembench.store import archive
from ensembench.store.files import replacing


def check_rows(rows: Path, table: Path) -> None:
    """Refuse unusable rows before any time goes into fitting."""
    schema = archive.load(table, Schema, "schema")
    first = next(read_chunks(rows, schema), None)
    if first is None or not len(first):
        raise UserError(f"{rows} has no rows to predict.")
    to_values(schema, first)


def predict_file(model: Model, rows: Path, output: Path) -> tuple[int, list[str]]:
    """Returns the number of rows, and the first warning of each kind for each column."""
    count, warnings = 0, dict[tuple[str, str], str]()
    with replacing(output) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for chunk in read_chunks(rows, model.schema):
            prediction, findings = model.examine(chunk)
            prediction_frame(prediction, model.labels).to_csv(
                file, index=False, header=not count, lineterminator="\n"
            )
            count += len(chunk)
            for finding in findings:
                warnings.setdefault((finding.column, finding.kind), finding.message)
    return count, list(warnings.values())
