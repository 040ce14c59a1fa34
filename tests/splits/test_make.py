from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ensembench.config.table import SplitSettings
from ensembench.data.table import Table
from ensembench.errors import SettingError
from ensembench.splits.make import make_splits, subsample, unseen_identifier_splits


def table_of(target, **fields):
    target = np.asarray(target)
    task = "regression" if target.dtype.kind == "f" else "classification"
    return Table(np.zeros((len(target), 1)), (), target, "y", task, **fields)


def splits_of(table, seed=0, **given):
    return make_splits(table, SplitSettings(**given), seed)


def divisions(split):
    """Each pair of rows learnt from and rows judged on."""
    pairs = [(split.train, split.test), *((fold.fit, fold.held) for fold in (split.stopping, *split.inner))]
    if len(split.validation) and not split.inner:
        pairs += [(split.train, split.validation), (split.validation, split.test)]
    return pairs


def assert_sound(table, split):
    for fit, held in divisions(split):
        assert len(fit) and len(held)
        assert fit.dtype == held.dtype == np.int32
        assert np.all(np.diff(fit) >= 0) and np.all(np.diff(held) >= 0)
        assert not set(fit) & set(held)
        if table.groups is not None:
            assert not set(table.groups[fit]) & set(table.groups[held])
        if table.times is not None:
            assert table.times[fit].max() < table.times[held].min()
    assert set(split.stopping.fit) | set(split.stopping.held) <= set(split.train)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 99),
    rows=st.integers(10, 300),
    classes=st.sampled_from([0, 2, 7]),
    groups=st.sampled_from([None, 8, 100]),
    times=st.sampled_from([None, 12, 1000]),
    scheme=st.sampled_from([{"folds": 2}, {}, {"test": 0.3}, {"test": 5}]),
    validation=st.sampled_from([0, 0.2, 3, "out_of_fold"]),
)
def test_every_division_keeps_every_constraint(seed, rows, classes, groups, times, scheme, validation):
    rng = np.random.default_rng(seed)
    table = table_of(
        rng.integers(classes, size=rows) if classes else rng.random(rows),
        groups=groups and rng.integers(groups, size=rows),
        times=times and rng.integers(times, size=rows),
    )
    try:
        splits = splits_of(table, seed, validation=validation, repeats=1, **scheme)
    except SettingError as error:
        assert error.place.startswith("split")
        assert rows < 50 or groups == 8 or (groups and times)
        return
    for split in splits:
        assert_sound(table, split)
        assert_sound(table, subsample(table, split, 8, seed))
        assert_sound(table, subsample(table, split, None, seed))
    if times is None and "test" not in scheme:
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(rows))


def test_every_part_has_the_tables_class_shares():
    table = table_of(np.repeat([0, 1, 2], [700, 200, 100]))
    for split in splits_of(table):
        parts = (split.test, split.validation, split.stopping.held)
        assert [np.bincount(table.target[part]).tolist() for part in parts] == [
            [140, 40, 20],
            [112, 32, 16],
            [56, 16, 8],
        ]


def test_a_numeric_target_is_spread_by_its_quantiles():
    for split in splits_of(table_of(np.exp(np.arange(500) / 50))):
        assert np.bincount(split.test // 50).tolist() == [10] * 10


@pytest.mark.parametrize("groups", [None, np.arange(100) % 50], ids=["rows", "groups"])
@pytest.mark.parametrize("scheme", [{"folds": 2}, {"test": 0.6}])
def test_a_class_of_two_rows_is_always_learnt(groups, scheme):
    table = table_of([1, 1, 2, 2] + [0] * 46 + [0, 3, 3] + [0] * 47, groups=groups)
    for split in splits_of(table, repeats=30, **scheme):
        assert set(table.target[split.stopping.fit]) == {0, 1, 2, 3}


def test_uneven_groups_give_even_folds_that_differ_between_repeats():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), np.arange(1, 61))
    splits = splits_of(table_of(rng.integers(2, size=60)[groups], groups=groups), repeats=3)
    assert all(0.15 < len(split.test) / len(groups) < 0.25 for split in splits)
    assert len({split.test.tobytes() for split in splits}) == 15


def test_more_repeats_change_no_earlier_split_but_another_seed_does():
    table = table_of(np.arange(100) % 2)
    for early, late in zip(splits_of(table, repeats=1), splits_of(table, repeats=4), strict=False):
        assert early.seed == late.seed
        assert_array_equal(
            np.concatenate(sum(divisions(early), ())), np.concatenate(sum(divisions(late), ()))
        )
    assert set(splits_of(table, seed=1)[0].test) != set(splits_of(table)[0].test)


@pytest.mark.parametrize(("groups", "given"), [(5, {}), (6, {}), (10, {}), (5, {"test": 0.2})])
def test_no_test_set_is_made_twice(groups, given):
    table = table_of(np.arange(120.0), groups=np.arange(120) % groups)
    splits = splits_of(table, repeats=30, **given)
    assert len({split.test.tobytes() for split in splits}) == len(splits) >= 2
    assert set(np.bincount([split.repeat for split in splits])) == {1 if given else 5}


def test_too_many_splits_are_refused_before_any_is_made():
    with pytest.raises(SettingError, match="100,000 splits, and the limit for 200 rows is 5,000"):
        splits_of(table_of(np.arange(200) % 2), folds=100, repeats=1000)


def test_a_recurring_identifier_gets_one_round_of_folds_that_keep_it_unseen():
    table = table_of(np.arange(120) % 2, identifier_codes=np.arange(120) // 4)
    grouped, splits = unseen_identifier_splits(table, SplitSettings(), 0)
    assert len(splits) == 5
    assert_array_equal(grouped.groups, np.arange(120) // 4)
    for split in splits:
        assert_sound(grouped, split)
    assert not unseen_identifier_splits(replace(table, identifier_codes=None), SplitSettings(), 0)[1]


@pytest.mark.parametrize(("rows", "given", "count"), [(700, {}, 15), (701, {}, 5), (100, {"test": 0.2}, 1)])
def test_only_folds_of_small_tables_are_repeated_by_default(rows, given, count):
    assert len(splits_of(table_of(np.arange(rows) % 2), **given)) == count


def test_row_counts_are_exact():
    (split,) = splits_of(table_of(np.arange(997) % 7), test=101, validation=53)
    assert (len(split.train), len(split.validation), len(split.test)) == (843, 53, 101)


def test_out_of_fold_holds_each_training_row_once():
    for split in splits_of(table_of(np.arange(100) % 2), validation="out_of_fold"):
        assert_array_equal(split.validation, np.concatenate([fold.held for fold in split.inner]))
        assert_array_equal(np.sort(split.validation), split.train)


def test_time_chains_forward_once_however_many_repeats():
    table = table_of(np.arange(120) % 2, times=np.arange(120.0)[::-1])
    splits = splits_of(table, repeats=3, validation=0)
    assert [(own.test[0], len(own.test), len(own.train)) for own in splits] == [
        (100 - 20 * number, 20, 20 * number) for number in range(1, 6)
    ]


def test_a_panel_is_tested_on_later_rows_of_other_groups():
    table = table_of(np.arange(1200) % 7 % 2, groups=np.arange(1200) % 40, times=np.arange(1200) // 40)
    for split in splits_of(table):
        assert_sound(table, split)


def test_fixed_test_rows_give_one_split_that_ignores_their_target():
    table = table_of(np.arange(100.0), fixed_test_rows=30)
    (split,) = splits_of(table, repeats=3)
    (other,) = splits_of(replace(table, target=np.r_[table.target[:70], np.zeros(30)]))
    assert_array_equal(split.test, np.arange(70, 100))
    assert_array_equal(split.stopping.fit, other.stopping.fit)


@pytest.mark.parametrize(
    ("fields", "given", "place"),
    [
        ({}, {"folds": 41}, "split.folds"),
        ({}, {"test": 40}, "split.test"),
        ({}, {"validation": 1000}, "split.validation"),
        ({"groups": np.arange(40) % 4}, {}, "split.folds"),
        ({"groups": np.arange(40) % 5}, {"validation": "out_of_fold"}, "split.inner_folds"),
        ({"times": np.arange(40) % 4}, {}, "split.folds"),
    ],
)
def test_impossible_settings_are_named(fields, given, place):
    with pytest.raises(SettingError) as caught:
        splits_of(table_of(np.arange(40) % 2, **fields), **given)
    assert caught.value.place == place


def test_a_subsample_is_stratified_or_the_most_recent():
    table = table_of(np.arange(1000) % 4 // 3)
    split = splits_of(table)[0]
    small = subsample(table, split, 100, 0)
    assert np.bincount(table.target[small.train]).tolist() == [75, 25]
    assert set(small.train) < set(split.train) and not len(small.validation)
    assert_array_equal(subsample(table, split, 5000, 0).train, split.train)
    timed = replace(table, times=np.arange(1000))
    split = splits_of(timed)[-1]
    assert_array_equal(subsample(timed, split, 100, 0).train, split.train[-100:])


def test_a_bootstrap_repeats_rows_within_each_side():
    table = table_of(np.arange(1000) % 2)
    split = splits_of(table)[0]
    first, second = (subsample(table, split, None, seed) for seed in (0, 1))
    assert len(first.train) == len(split.train)
    assert 0.58 < len(set(first.train)) / len(split.train) < 0.68
    assert set(first.stopping.held) <= set(split.stopping.held)
    assert set(first.train) != set(second.train)
