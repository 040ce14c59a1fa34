"""A value means the same in training and in prediction, whatever holds it."""

import pickle
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from ensembench.data.containers import write_table
from ensembench.data.new_rows import read_new_rows
from ensembench.data.schema import to_values
from ensembench.data.table import UNSEEN
from ensembench.errors import UserError

BERLIN = ZoneInfo("Europe/Berlin")
WORDS = ["late", "quick", "broken", "parcel", "driver", "refund", "kind", "again", "wrong", "size"]
# How to draw a value, and how a CSV file spells it.
KINDS = {
    "size": (lambda rng: round(rng.normal() * 50, 2), str),
    "share": (lambda rng: int(rng.integers(1000)) / 1000, lambda value: f"{value * 100:.1f}%"),
    "member": (lambda rng: bool(rng.integers(2)), lambda value: str(value).upper()),
    "code": (lambda rng: str(rng.choice(["042", "0042", "42", "117"])), str),
    "town": (lambda rng: str(rng.choice(["Zürich", "a, b", '5" pipe'])), str),
    "born": (lambda rng: date(1940, 1, 1) + timedelta(int(rng.integers(22_000))), "{:%m/%d/%y}".format),
    "seen": (lambda rng: datetime(2023, 1, 1, 12, tzinfo=BERLIN) + timedelta(int(rng.integers(60))), str),
    "wait": (lambda rng: timedelta(minutes=int(rng.integers(9000))), lambda value: str(pd.Timedelta(value))),
    "opens": (lambda rng: time(int(rng.integers(24)), int(rng.integers(60))), "{:%H:%M}".format),
    "note": (lambda rng: " ".join(rng.choice(WORDS, 6)), str),
}


def draw(rng, count):
    return [
        {name: None if rng.random() < 0.1 else kind[0](rng) for name, kind in KINDS.items()}
        | {"y": round(rng.normal(), 3)}
        for _ in range(count)
    ]


def as_csv(rows, path):
    spell = {name: kind[1] for name, kind in KINDS.items()} | {"y": str}
    spelt = [{name: "" if own is None else spell[name](own) for name, own in row.items()} for row in rows]
    pd.DataFrame(spelt).to_csv(path, index=False)


def as_workbook(rows, path):
    book = openpyxl.Workbook()
    book.active.append(list(rows[0]))
    for row in rows:
        book.active.append(
            [own.replace(tzinfo=None) if type(own) is datetime else own for own in row.values()]
        )
    book.save(path)


HELD = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda rows: pd.DataFrame(rows, dtype=object),
    "pandas categories": lambda rows: pd.DataFrame(rows).astype(
        dict.fromkeys(["code", "member"], "category")
    ),
    "pandas index": lambda rows: pd.DataFrame(rows).set_index(["seen", "town"]),
    "pandas on Arrow": lambda rows: pa.Table.from_pylist(rows).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda rows: pl.DataFrame(rows).with_columns(pl.col("town").cast(pl.Categorical)),
    "Arrow": pa.Table.from_pylist,
    "columns": lambda rows: {name: [row[name] for row in rows] for name in reversed(rows[0])},
    "records": list,
}
SAVED = {
    "CSV": as_csv,
    "workbook": as_workbook,
    "Parquet": lambda rows, path: pq.write_table(pa.Table.from_pylist(rows), path),
    "Feather": lambda rows, path: pyarrow.feather.write_feather(pa.Table.from_pylist(rows), path),
}


def meaning(columns):
    """Each feature's values, with labels in place of codes."""
    return {
        feature.name: [feature.spell(value).lower() for value in values]
        for feature, values in zip(columns.features, columns.values.T, strict=True)
    }


@pytest.mark.parametrize(("seed", "trained_on"), list(enumerate(["CSV", "Parquet", "workbook", *HELD])))
def test_any_container_predicts_for_any_other(load, tmp_path, seed, trained_on):
    rows, path = draw(np.random.default_rng(seed), 60), tmp_path / "rows"
    SAVED[trained_on](rows, path) if trained_on in SAVED else write_table(HELD[trained_on](rows), path)
    prepared = load(path)
    schema, expected = pickle.loads(pickle.dumps(prepared.schema)), meaning(prepared.table.columns)
    assert {column.name for column in schema.columns} == set(KINDS)
    assert expected["share"] == ["" if row["share"] is None else f"{row['share']:g}" for row in rows]
    assert expected["born (days since 1970)"] == [str(row["born"] or "") for row in rows]
    assert expected["code"] == [row["code"] or "" for row in rows]
    for name, hold in HELD.items():
        assert meaning(to_values(schema, hold(rows))[0]) == expected, name
    for name, save in SAVED.items():
        save(rows, path)
        assert meaning(next(read_new_rows(path, schema)).columns) == expected, name
    frame = pd.DataFrame(rows)
    for at, row in [*enumerate(rows[:10]), *((at, frame[at : at + 1]) for at in range(10))]:
        assert meaning(to_values(schema, row)[0]) == {
            name: own[at : at + 1] for name, own in expected.items()
        }


@pytest.mark.parametrize("seed", range(4))
def test_every_record_gets_its_row_in_every_file(load, plain, tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "new"
    schema = load(plain.assign(brand=["Total", "Esso"] * 60)).schema
    odd = [
        (None, None, None),
        ("Smith and Sons Ltd, of Leeds", None, None),
        ("Total", 60.0, 10.0),
        ("new", None, None),
        ("Esso", 1.5, None),
    ]
    records = [odd[at] for at in rng.integers(5, size=30)] + [odd[1 + seed]]
    rows = [dict(zip(("brand", "a", "b"), own, strict=True)) for own in records]
    for name, save in (
        ("CSV", lambda rows, path: pd.DataFrame(rows + [{}] * 2).to_csv(path, index=False)),
        *((name, SAVED[name]) for name in ("workbook", "Parquet", "Feather")),
    ):
        save(rows, path)
        (chunk,) = read_new_rows(path, schema, keep=["Brand"])
        assert chunk.carried.to_pydict() == {"row": list(range(31)), "brand": [own[0] for own in records]}, (
            name
        )
        assert_array_equal(chunk.columns.values[:, 0], np.array([own[1] for own in records], float))


def values_of(schema, **cells):
    """The last feature of rows that differ in one column, as a table and one dict at a time."""
    ((name, own),) = cells.items()
    together = to_values(schema, {"a": [0] * len(own), "b": [0] * len(own), name: own})[0].values[:, -1]
    assert_array_equal(
        [to_values(schema, {"a": 0, "b": 0, name: cell})[0].values[0, -1] for cell in own], together
    )
    return together.tolist()


def test_a_percentage_follows_the_training_columns_scale(load, plain):
    points = np.arange(120) % 90
    signed = load(plain.assign(p=[f"{own}%" for own in points])).schema
    assert values_of(signed, p=["80%", 0.8, 80, "250%"]) == [0.8, 0.8, 0.8, 2.5]
    assert values_of(load(plain.assign(p=points / 100)).schema, p=["80%", 0.8]) == [0.8, 0.8]
    assert values_of(load(plain.assign(p=points + 0.5)).schema, p=["80%", 80]) == [80, 80]


@pytest.mark.parametrize("training", [[0, 1], [False, True], ["no", "yes"]])
def test_truths_and_ones_are_interchangeable(load, plain, training):
    schema = load(plain.assign(flag=training * 60)).schema
    for given in ([True, False], [1, 0], [1.0, 0.0], ["TRUE", "false"], [np.True_, np.False_]):
        assert values_of(schema, flag=given) == [1, 0]


def test_a_time_without_a_zone_is_in_the_training_zone_and_a_zone_alone_shifts_nothing(load, plain):
    clock = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(120) * 5, "h")
    noon = ["2023-07-01 12:00", datetime(2023, 7, 1, 12, tzinfo=BERLIN), "2023-07-01T12:00+02:00"]
    zoned = load(plain.assign(t=clock.tz_localize(BERLIN)).to_parquet()).schema
    assert values_of(zoned, t=[*noon, "2023-07-01 10:00Z"]) == [10] * 4
    assert values_of(load(plain.assign(t=clock)).schema, t=noon) == [12] * 3


def test_zeros_part_codes_unless_a_container_dropped_them(load, plain):
    twins = load(plain.assign(c=["042", "0042", "117"] * 40)).schema
    assert values_of(twins, c=["0042", "042", "42", "0117"]) == [0, 1, UNSEEN, UNSEEN]
    padded = load(plain.assign(c=["02134", "10001", "A1"] * 40)).schema
    assert values_of(padded, c=["2134", "002134"]) + values_of(padded, c=[2134.0]) == [0, UNSEEN, 0]
    assert len(load(plain.assign(c=["250", "250.0", "250.00", "V45"] * 30)).schema.columns[-1].levels) == 4


@pytest.mark.parametrize("hold", [str, int, Decimal])
@pytest.mark.parametrize("step", [1, 10**9])
def test_long_ids_stay_apart(load, plain, hold, step):
    ids = [900_000_000_000_000_001 + step * at for at in range(3)]
    frame = plain.assign(account_id=list(map(hold, ids)) * 40)
    schema = load(frame if hold is str else frame.to_parquet()).schema
    assert values_of(schema, account_id=ids[::-1]) == [2, 1, 0]


def test_a_category_that_pandas_made_blank_is_restored_or_named(load, plain, save):
    path = save(plain.assign(cover=["None", "Basic", "Full"] * 40))
    prepared = load(path)
    assert_array_equal(to_values(prepared.schema, pd.read_csv(path))[0].values, prepared.table.values)
    path = save(plain.assign(cover=["None", "Basic", ""] * 40))
    assert "keep_default_na" in to_values(load(path).schema, pd.read_csv(path))[1][0].message


@pytest.mark.parametrize(
    ("labels", "label_type"),
    [(["0", "1"], "text"), ([0, 1], "int"), ([0.0, 1.0], "float"), ([False, True], "bool")],
)
@pytest.mark.parametrize("hold", [list, pd.Categorical])
def test_a_label_keeps_its_type(load, plain, tmp_path, labels, label_type, hold):
    write_table(plain.assign(y=hold(labels * 60)), tmp_path / "t")
    prepared = load(tmp_path / "t")
    assert prepared.schema.label_type == prepared.table.label_type == label_type


def test_what_a_frame_declares_is_kept(load, plain, tmp_path):
    at = np.arange(120) % 3
    frame = plain.assign(
        digits=at.astype(str),
        grade=pd.Categorical(at * 0.5),
        band=pd.cut(plain["b"], 3),
        day=pd.Categorical(pd.to_datetime(at, unit="D")),
        raw=[[b"ab", "é".encode(), b"\xff"][own] for own in at],
        sparse=pd.arrays.SparseArray(at),
        far=[date([1, 2020, 9999][own], 1, 1) for own in at],
    ).set_axis(pd.date_range("2020-01-01", periods=120))
    write_table(frame, tmp_path / "t")
    prepared = load(tmp_path / "t", time=False)
    levels = {column.name: column.levels for column in prepared.schema.columns}
    assert [levels[name] for name in ("digits", "grade", "raw", "sparse")] == [
        ("0", "1", "2"),
        ("0", "0.5", "1"),
        ("\\xff", "ab", "é"),
        (),
    ]
    assert (len(levels["band"]), levels["day"][0]) == (3, "1970-01-01")
    assert meaning(prepared.table.columns)["far (days since 1970)"][:3] == [
        "0001-01-01",
        "2020-01-01",
        "9999-01-01",
    ]
    assert_array_equal(prepared.table.columns.to_frame()["index"], frame.index)
    assert_array_equal(to_values(prepared.schema, frame)[0].values, prepared.table.values)


def test_an_array_goes_by_position_and_anything_else_is_refused(load, plain):
    schema = load(plain).schema
    for rows in (
        [[1, 2.5]],
        np.array([[1, 2.5]]),
        pd.Series({"b": 2.5, "a": 1}),
        {"a": 1, "b": 2.5, "tags": []},
    ):
        assert to_values(schema, rows)[0].values.tolist() == [[1, 2.5]]
    for rows in ([1, 2], "a", None, np.ones((2, 3)), {"a": [1], "b": 2}, {"a": 1}):
        with pytest.raises(UserError):
            to_values(schema, rows)


def test_the_original_columns_come_back_as_a_frame(load, sales):
    frame = sales.assign(flag=[True, False] * 30, note=["a b", None] * 30)
    back = load(frame, text="note").table.columns.to_frame()
    pd.testing.assert_frame_equal(back, frame.drop(columns="y").fillna({"note": ""}), check_dtype=False)
