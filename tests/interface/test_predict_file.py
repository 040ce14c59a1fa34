import csv
from types import SimpleNamespace

import numpy as np
import pytest

from ensembench.data.columns import Column
from ensembench.data.schema import Schema
from ensembench.models.fitted import from_probabilities
from ensembench.serving.predict import predict_file


@pytest.mark.parametrize(
    "labels", [("No", "Sí"), ("False", "True"), ("1.0", "2.5"), ("01", "2"), ('a "b"', "c,\nd")]
)
def test_the_file_holds_labels_as_they_were_spelt_and_every_digit(tmp_path, monkeypatch, labels):
    monkeypatch.chdir(tmp_path)
    probabilities = np.array([[1.0, 0.0], [1e-20 / 3, 1.0], [1 / 3, 2 / 3]])
    model = SimpleNamespace(
        schema=Schema((Column("x", "number"),), "float64"),
        labels=labels,
        predict_columns=lambda rows: from_probabilities(probabilities),
    )
    (tmp_path / "rows.csv").write_text("x\n1\n2\n3\n")
    assert predict_file(model, tmp_path / "rows.csv", tmp_path / "out.csv") == (3, [])
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["prediction", *(f"probability_{label}" for label in labels)]
    assert [row[0] for row in rows] == [labels[0], labels[1], labels[1]]
    assert [list(map(float, row[1:])) for row in rows] == probabilities.tolist()
