"""Another system's predictions are checked row by row."""

import numpy as np
import pandas as pd
import pytest

from ensembench.errors import SettingError
from ensembench.models.outside import read_outcome


@pytest.fixture
def read(lab, tmp_path):
    table = lab.table(np.zeros((10, 1)), np.arange(10) % 2, source_rows=np.arange(10) + 100)
    split = lab.split(range(6), [8, 9], [6, 7])
    lines = pd.DataFrame(
        {"dataset": "d", "split": 0, "row": [109, 106, 108, 107], "prediction": [1, 0, 0, 1]}
    ).assign(probability_0=[0.1, 0.6, 0.8, 0.3], probability_1=[0.9, 0.4, 0.2, 0.7])

    def read(change=lambda lines: lines, **form):
        change(lines).to_csv(tmp_path / "rival.csv", index=False, **form)
        return read_outcome(tmp_path / "rival.csv", "d", table, split, 0, 1)

    return read


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_lines_are_matched_by_row_in_any_order(read, form):
    given = read(**form).predictions
    np.testing.assert_allclose(given["test"].scores[:, 1], [0.2, 0.9])
    np.testing.assert_allclose(given["validation"].scores[:, 1], [0.4, 0.7])
    assert given["test"].point.tolist() == [0, 1]


def test_test_rows_or_one_probability_are_enough(read):
    given = read(
        lambda lines: lines[lines.row > 107].drop(columns=["prediction", "probability_0"])
    ).predictions
    assert list(given) == ["test"]
    np.testing.assert_allclose(given["test"].scores, [[0.8, 0.2], [0.1, 0.9]])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda lines: lines[1:], "no line for 1 test rows of d, split 0, such as row 109"),
        (lambda lines: lines[:3], "no line for 1 validation rows"),
        (lambda lines: pd.concat([lines, lines[:1]]), "line 6: this row has an earlier line"),
        (lambda lines: lines.replace({109: 110}), "line 2: splits.parquet has no such row"),
        (lambda lines: lines.assign(split=1), "has splits 0 to 0 only"),
        (lambda lines: lines.assign(prediction="cat"), "`prediction` must be one of"),
        (lambda lines: lines.replace({0.8: 5.0}), "line 4: probabilities must lie between 0 and 1"),
        (lambda lines: lines.replace({0.8: np.nan}), "line 4: `probability_0` must be a number"),
        (lambda lines: lines.rename(columns={"row": "rows"}), "Did you mean 'rows'"),
    ],
)
def test_a_fault_is_named_with_its_line(read, change, said):
    with pytest.raises(SettingError, match=said):
        read(change)
