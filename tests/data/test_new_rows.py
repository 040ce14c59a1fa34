import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ensembench.data.new_rows import read_new_rows
from ensembench.data.reading import delimited
from ensembench.data.schema import to_values
from ensembench.data.table import UNSEEN
from ensembench.errors import UserError


def test_columns_are_matched_by_name_and_each_row_stands_alone(load, sales):
    prepared = load(sales)
    schema = pickle.loads(pickle.dumps(prepared.schema))
    frame = sales.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    for form in (frame, frame.astype(str), frame.astype(object)):
        rows = [to_values(schema, form[at : at + 1])[0].values for at in range(5)]
        assert_array_equal(np.vstack(rows), prepared.table.values[:5])
    assert to_values(schema, frame[:0])[0].values.shape == (0, len(prepared.table.features))


def test_a_missing_column_is_named(load, sales):
    with pytest.raises(UserError, match="lack the columns 'price', 'count'"):
        to_values(load(sales).schema, sales.drop(columns=["price", "count"]))


def test_what_cannot_be_used_is_missing_and_reported(load, save, sales):
    schema = load(sales).schema
    new = sales[:2].assign(
        région=["Bern", "ZÜRICH"], price=[np.inf, 1.234], count=["lots", 5], sold=["?", "soon"]
    )
    (chunk,) = read_new_rows(save(new, "new.csv"), schema)
    for columns, findings in (to_values(schema, new), (chunk.columns, chunk.findings)):
        assert_array_equal(
            columns.values[:, [0, 1, -2, -1]], [[UNSEEN, *[np.nan] * 3], [2, np.nan, 1.234, 5]]
        )
        assert [finding.kind for finding in findings] == [
            "unseen_category",
            "unreadable",
            "infinite",
            "unreadable",
        ]
        assert "'Bern'" in findings[0].message


def test_a_code_matches_its_level_as_a_number_too(load, plain):
    schema = load(plain.assign(zip=["007", "012", "2.50"] * 40), categorical="zip").schema
    assert to_values(schema, plain[:3].assign(zip=[12, 2.5, 7]))[0].values[:, 2].tolist() == [2, 0, 1]


def test_a_large_file_comes_in_chunks_and_its_last_date_settles_the_first(load, save, sales, monkeypatch):
    schema = load(sales.to_csv(index=False, date_format="%d/%m/%Y")).schema
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    new = sales.sample(3000, replace=True, random_state=0)
    new["sold"] = pd.to_datetime(["2023-01-02"] * 2999 + ["2023-01-30"])
    chunks = list(read_new_rows(save(new.to_csv(index=False, date_format="%m/%d/%Y"), "new.csv"), schema))
    assert len(chunks) > 2
    assert_array_equal(np.vstack([own.columns.values for own in chunks]), to_values(schema, new)[0].values)


def test_an_ambiguous_new_file_follows_the_training_file_or_is_refused(load, save, sales):
    new = save("région;sold;price;count\nNone;02/01/1970;1,234;1\n", "new.csv")
    schema = load(sales.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y")).schema
    assert next(read_new_rows(new, schema)).columns.values[0, [1, -2]].tolist() == [1, 1.234]
    with pytest.raises(UserError, match="02/01/1970 can be read with the day or the month first"):
        next(read_new_rows(new, load(sales).schema))


def test_a_single_column_of_decimal_commas_is_one_column(load, new_values, plain):
    schema = load(plain, drop="b").schema
    assert new_values("a\n1,5\n3\n4\n-2,25\n", schema).tolist() == [[1.5], [3], [4], [-2.25]]


def test_identifiers_lead_and_any_column_is_carried_as_written(load, save, plain):
    schema = load(plain.assign(customer_id=range(120), ref=[f"R{at}" for at in range(120)])).schema
    new = save("a,Customer ID,b,memo\n1.50,007,2,x\n\n3\n", "new.csv")
    (chunk,) = read_new_rows(new, schema, keep=["memo", "a"])
    assert chunk.carried.to_pydict() == {
        "Customer ID": ["007", None],
        "memo": ["x", None],
        "a": ["1.50", "3"],
    }
    with pytest.raises(UserError, match="no column 'mem' to keep"):
        next(read_new_rows(new, schema, keep=["mem"]))


def test_a_sparse_first_row_is_a_record(load, new_values, plain):
    assert len(new_values("a,b\npending,\n1,2\n3,4\n", load(plain).schema)) == 3


def test_blank_rows_keep_their_place_across_chunks(load, save, plain, monkeypatch):
    schema = load(plain).schema
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    chunks = list(
        read_new_rows(save("a,b\n1,2\n" + ",\n" * 9000 + "3,4\n" + ",\n" * 9000, "new.csv"), schema)
    )
    assert [row for chunk in chunks for row in chunk.carried["row"].to_pylist()] == list(range(9002))
    assert chunks[-1].columns.values[-1].tolist() == [3, 4]
