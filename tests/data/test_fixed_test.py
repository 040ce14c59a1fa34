import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from ensembench.config.table import SplitSettings
from ensembench.splits.make import make_splits


def test_the_test_file_is_matched_by_name_and_comes_last(load, sales):
    test = sales[40:].iloc[:, ::-1].to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    table = load(sales[:40], test=test).table
    assert table.fixed_test_rows == 20
    assert_array_equal(table.values, load(sales).table.values)
    assert_array_equal(table.target, sales["y"])


def test_nothing_learnt_depends_on_the_test_file(load, plain):
    frame = plain.assign(
        b=np.arange(120) % 7, a=(plain["a"] * 8).round(), c=["x", "z"] * 60, same=1, g=np.arange(120) // 3
    )
    odd = frame[70:].assign(a=1e300, b="word", c="new", same=range(50), y=["aardvark", "yes"] * 25)
    usual, other = (load(frame[:90], test=test, group="g") for test in (frame[90:], odd))
    assert usual.schema == other.schema
    assert other.table.classes == ("no", "yes", "aardvark")
    assert np.isfinite(other.table.values[:, 0]).all()
    for field in ("values", "target", "groups"):
        assert_array_equal(getattr(usual.table, field)[:90], getattr(other.table, field)[:90], strict=True)
    (first,), (second,) = (make_splits(own.table, SplitSettings(), 0) for own in (usual, other))
    assert_array_equal(first.stopping.fit, second.stopping.fit)
    assert_array_equal(first.validation, second.validation)
    assert {"unseen_class", "unseen_category", "group_overlap"} <= {own.kind for own in other.table.findings}


def test_test_rows_that_repeat_training_rows_are_marked_and_stay(load, plain):
    table = load(plain[:80], test=plain[70:].assign(y="no")).table
    assert_array_equal(table.repeats_training, np.arange(50) < 10)
    assert any("50 test rows, 10 repeat" in finding.message for finding in table.findings)
    assert load(plain[:80], test=plain[80:]).table.repeats_training is None


def test_rows_alike_by_nature_are_no_overlap(load):
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 4)), columns=[*"abc", "y"])
    assert load(frame[:200], test=frame[200:]).table.repeats_training is None


def test_a_test_file_that_is_not_later_is_named(load, plain):
    frame = plain.assign(t=np.arange(120), w=np.arange(1, 121))
    table = load(frame[40:], test=frame[:40], time="t", weight="w").table
    assert "time_overlap" in {finding.kind for finding in table.findings}
    assert_array_equal(np.c_[table.times, table.weights], np.roll(frame[["t", "w"]], -40, axis=0))


def test_an_unusable_test_file_is_blamed(refusal, plain):
    lacking = refusal(plain, test=plain.drop(columns="b"))
    assert lacking.startswith("test_source: ")
    assert "lack the column 'b'" in lacking
    assert "are all unlike" in refusal(plain, test=plain.assign(y=[2, 3] * 60))
    assert "no row has a value" in refusal(plain, test=plain.assign(y=None))
