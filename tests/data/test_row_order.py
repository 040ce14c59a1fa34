"""Splits by time, by a recurring identifier and as published."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ensembench.config.table import SplitSettings
from ensembench.data import prepare
from ensembench.data.table import PublishedSplit
from ensembench.splits.make import make_splits


def dated(seed=0, rows=400, name="day"):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    frame = pd.DataFrame({name: pd.date_range("2020-01-01", periods=rows), "x": x})
    return frame.assign(y=x * 5 + rng.normal(size=rows).cumsum() / 4 + rng.normal(size=rows))


def panel():
    """Shops that each drift in their own way, one after another."""
    return pd.concat([dated(seed, 40).assign(shop=f"S{seed}") for seed in range(30)])


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (dated(), {}),
        (dated()[::-1], {}),
        (dated(), {"drop": "day"}),
        (dated().assign(y=np.sin(np.arange(400) / 9) > np.random.default_rng(1).normal(size=400)), {}),
        (panel(), {}),
    ],
    ids=["rising", "falling", "dropped", "classes", "panel"],
)
def test_dated_rows_that_depend_on_their_neighbours_are_split_by_time(load, frame, settings):
    table = load(frame, **settings).table
    days = frame["day"].to_numpy()
    assert all(days[own.train].max() < days[own.test].min() for own in make_splits(table, SplitSettings(), 0))
    assert table.time_name == "day"
    assert any("`time: false`" in finding.message for finding in table.findings)


def test_a_row_without_a_date_is_kept_beside_its_neighbour(load):
    frame = dated()
    frame.loc[7, "day"] = None
    times = load(frame).table.times
    assert (len(times), times[7]) == (400, times[6])


def test_other_dated_rows_are_shuffled(load):
    rng = np.random.default_rng(99)
    assert load(dated(), time=False).table.times is None
    assert load(dated(name="birth_date")).table.times is None
    assert load(dated().sample(frac=1, random_state=0)).table.times is None
    for seed in range(8):
        frame = dated(seed).assign(day=lambda own: own["day"].dt.to_period("M").dt.start_time)
        noise = rng.normal(size=400)
        assert (
            load(frame.assign(y=noise > 2 if seed % 2 else noise).sort_values(["day", "y"])).table.times
            is None
        )


@pytest.mark.parametrize("settings", [{}, {"drop": "patient_id"}])
@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_a_recurring_identifier_is_recorded(load, plain, settings, spell):
    prepared = load(plain.assign(patient_id=[spell(at // 4) for at in range(120)]), **settings)
    assert (prepared.table.identifier, prepared.schema.identifiers) == ("patient_id", ("patient_id",))
    assert_array_equal(prepared.table.identifier_codes, np.arange(120) // 4)


def test_an_identifier_that_only_copies_share_does_not_recur(load, plain):
    assert load(pd.concat([plain.assign(user_id=range(120))] * 3)).table.identifier is None


def test_a_fold_column_is_followed_and_copies_across_it_are_counted(load, plain):
    frame = plain.assign(k=np.resize([10, 2, 1, -1], 120))
    frame.loc[1, ["a", "b"]] = frame.loc[0, ["a", "b"]]
    table = load(frame, fold="k").table
    splits = make_splits(table, SplitSettings(folds=7, repeats=4), 0)
    assert [split.test.tolist() for split in splits] == [list(range(start, 120, 4)) for start in (2, 1, 0)]
    assert all(len(own.train) + len(own.validation) == 90 for own in splits)
    assert [feature.name for feature in table.features] == ["a", "b"]
    assert any("2 test rows with a copy" in finding.message for finding in table.findings)


def test_a_fold_column_of_train_and_test_is_one_split(load, refusal, plain):
    table = load(plain.assign(k=["train", "Test", "valid"] * 40), fold="k").table
    assert [own.test.tolist() for own in table.published_splits] == [list(range(1, 120, 3))]
    assert refusal(plain.assign(k=1), fold="k").startswith("fold: ")
    assert refusal(plain.assign(k=[0, 1] * 60), test=plain, fold="k").startswith("fold: ")


def test_a_sources_own_splits_are_followed_past_rows_that_are_left_out(load, plain, monkeypatch):
    given = tuple(
        PublishedSplit(repeat, 0, np.arange(40, 100), np.arange(repeat, 40, 2)) for repeat in (0, 1)
    )
    locate = prepare.locate
    monkeypatch.setattr(prepare, "locate", lambda *arguments: replace(locate(*arguments), splits=given))
    table = load(plain.assign(y=plain["y"].mask(plain.index == 2))).table
    first, second = make_splits(table, SplitSettings(validation=0), 0)
    assert table.source_rows[first.test].tolist() == [0, *range(4, 40, 2)]
    assert (second.repeat, table.source_rows[second.train].tolist()) == (1, list(range(40, 100)))


def test_rows_are_numbered_as_pandas_numbers_them(load, plain, save):
    lines = plain.to_csv(index=False).splitlines()
    path = save("\n".join([*lines[:3], "", ",,", *lines[3:9], "1,2,", *lines[9:], ",,"]))
    table = load(path).table
    assert_array_equal(pd.read_csv(path)["a"][table.source_rows], plain["a"])
