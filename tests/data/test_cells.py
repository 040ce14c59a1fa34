from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ensembench.data.cells import dates, labels, numbers
from ensembench.data.cells.arrays import TEXT, spelt
from ensembench.data.table import UNSEEN

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def cells(*texts):
    return pa.array(texts, TEXT)


@quick
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(".,"))
def test_a_number_that_shows_its_mark_is_read_whatever_the_default(cents, marks, default):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert numbers.parse(cells(text), default)[0] == cents / 100


@quick
@given(st.floats(allow_nan=False), st.sampled_from([".", ",", None]))
def test_a_typed_number_among_text_keeps_its_value(number, decimal):
    assert numbers.parse(cells(spelt(number), spelt(1.234)), decimal).tolist() == [number, 1.234]


@quick
@given(st.lists(st.text("0123456789.,-+e ", max_size=7), max_size=3), st.sampled_from(".,"))
def test_the_quick_parser_agrees_with_the_full_one(texts, decimal):
    if (plain := numbers.parse_plain(cells(*texts), decimal)) is None:
        plain = pa.array(numbers.parse(cells(*texts), decimal))
    assert_array_equal(plain.to_numpy(zero_copy_only=False), numbers.parse(cells(*texts), decimal))


@quick
@given(
    st.datetimes(datetime(1969, 1, 1), datetime(2068, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%y", "%d-%b-%Y", "%a, %d %b %Y", "%B %d, %Y"]
    ),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S+00:00"]),
)
def test_a_moment_is_read_in_any_usual_spelling(moment, day, clock):
    expected = moment.replace(microsecond=0, tzinfo=UTC).timestamp()
    assert dates.parse(cells(moment.strftime(day + clock)), True)[0] == expected


def test_a_zone_does_not_spill_over_to_the_next_cell():
    moments = cells("1970-01-01T02:00+01:00", "1970-01-01T02:00", "02:00", "1970-Q1", "31/02/1970", "soon")
    assert_array_equal(dates.parse(moments, None), [3600, 7200, 7200, 0, np.nan, np.nan])


def test_each_numeric_form_of_a_date_is_told_by_its_size():
    moment = datetime(2024, 1, 31, tzinfo=UTC).timestamp()
    forms = np.array([45322, 20240131, moment, moment * 1000, 12, 20241341])
    assert_array_equal(dates.from_numbers(forms), [moment] * 4 + [np.nan] * 2)


@quick
@given(st.lists(st.text(max_size=8) | st.none(), max_size=5))
def test_any_text_is_coded_by_its_own_levels_and_breaks_no_parser(texts):
    column = cells(*texts)
    assert UNSEEN not in labels.Finder(labels.levels(column, labels.word_key)).codes(column)
    assert len(numbers.parse(column, ".")) == len(dates.parse(column, True)) == len(texts)


@pytest.mark.parametrize(
    ("texts", "unit"),
    [(["1 kg", "2kg", "3"], "kg"), (["1 kg", "2 lb"], ""), (["1", "1A"], ""), (["9", "2k"], "")],
)
def test_only_one_shared_unit_is_a_unit(texts, unit):
    assert numbers.shared_unit(cells(*texts)) == unit


def test_a_near_name_never_takes_another_columns_place():
    assert labels.match_names(["x", "X", "bill_length"], ["Bill Length", "X"]) == {"X": 1, "bill_length": 0}


@pytest.mark.parametrize(
    ("cells", "votes"),
    [
        (["1.5", ".25", "7", None], (2, 0)),
        ([" 1.234", "-2.345 ", "n.a."], (0, 0)),
        (["0.123", "1234.567"], (2, 0)),
        (["1.234.567", "1,5", "$2.5"], (1, 2)),
    ],
)
def test_only_a_number_that_reads_in_one_way_shows_the_decimal_mark(cells, votes):
    assert numbers.mark_votes(pa.array(cells, TEXT)) == votes
