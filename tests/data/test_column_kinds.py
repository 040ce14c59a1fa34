import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ensembench.data.schema import to_values
from ensembench.data.table import UNSEEN

WORDS = "senior junior sales data night store field nurse clerk driver manager analyst".split()  # noqa: SIM905


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def worded(plain, rng):
    return plain.assign(note=[" ".join(rng.choice(WORDS, 8)) for _ in range(120)])


def kinds(prepared):
    return {feature.name: feature.kind for feature in prepared.table.features[2:]}


def test_text_and_job_titles_are_text_and_identifiers_are_not(load, plain, rng):
    def column(spell):
        return [spell(at) for at in range(600)]

    frame = pd.concat([plain] * 5).assign(
        comment=column(lambda _: " ".join(rng.choice(WORDS, 8)) + "."),
        job=column(lambda _: " ".join(rng.choice(WORDS, 2))),
        chinese=column(lambda _: "".join(rng.choice(list("今天天气很好我们去公园"), 9))),
        grade=column(lambda at: f"{WORDS[at % 5]} grade"),
        ref=column(lambda at: f"Order no {at}"),
        mail=column(lambda at: f"{WORDS[at % 12]}.{WORDS[at // 12 % 12]}@host{at}.example"),
        key=column(lambda _: "-".join(rng.bytes(2).hex() for _ in range(5))),
    )
    prepared = load(frame)
    assert kinds(prepared) == {"comment": "text", "job": "text", "chinese": "text", "grade": "category"}
    assert prepared.schema.identifiers == ("ref", "mail", "key")
    assert prepared.table.groups is None  # The rows are copies but for their text.


def test_the_settings_say_what_is_text(load, refusal, worded):
    frame = worded.assign(tag=["x", "z"] * 60)
    assert kinds(load(frame, text="tag")) == {"tag": "text"}
    assert kinds(load(frame, categorical="note", text=[])) == {"note": "category", "tag": "category"}
    assert "both `text` and `drop`" in refusal(frame, text="note", drop="note")


def test_new_rows_bring_their_own_texts_and_the_schema_holds_none(load, worded):
    prepared = load(worded[:90], test=worded[90:])
    assert list(prepared.table.columns.to_frame()["note"]) == list(worded["note"])
    assert "nurse" not in repr(prepared.schema)
    columns, findings = to_values(prepared.schema, worded[:2].assign(note=["quite  new", None]))
    assert (list(columns.to_frame()["note"]), findings) == (["quite new", ""], ())


def test_copies_of_a_lone_text_are_copies(load, worded):
    assert_array_equal(load(pd.concat([worded[["note", "y"]]] * 2)).table.groups, np.arange(240) % 120)


def test_codes_are_categories_and_quantities_are_not(load, plain, rng):
    codes = rng.choice(rng.integers(10_000, 99_999, 100), 1200)
    frame = pd.concat([plain] * 10).assign(
        zip_code=codes,
        role=rng.permutation(codes),
        store=rng.integers(40, size=1200),
        year=rng.integers(1950, 2020, 1200),
        salary=rng.integers(20, 90, 1200) * 1000,
    )
    prepared = load(frame)
    assert [name for name, kind in kinds(prepared).items() if kind == "category"] == [
        "zip_code",
        "role (category)",
        "store (category)",
    ]
    assert prepared.table.features[2].levels == tuple(map(str, np.unique(codes)))
    assert_array_equal(to_values(prepared.schema, frame)[0].values, prepared.table.values)
    new = to_values(prepared.schema, frame[:1].assign(zip_code=1, role=1))[0]
    assert new.values[0, 2:5].tolist() == [UNSEEN, 1, UNSEEN]
    assert kinds(load(frame, keep="zip_code"))["zip_code"] == "number"


@pytest.mark.parametrize(
    ("name", "years"),
    [("birth_date", (1925, 1960)), ("joined", (1950, 2010)), ("due", (2020, 2060)), ("dob", (1931, 2029))],
)
@pytest.mark.parametrize("layout", ["%m/%d/%y", "%d-%b-%y"])
def test_two_digit_years_stay_in_one_run(load, plain, rng, name, years, layout):
    days = pd.to_datetime([f"{year:.0f}-03-14" for year in rng.permutation(np.linspace(*years, 120))])
    table = load(plain.assign(**{name: days.strftime(layout)})).table
    assert_array_equal(table.columns.to_frame()[name], days)
    assert any(f"as {years[0]} to {years[1]}" in finding.message for finding in table.findings)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["2 days 03:10:00", "1 day, 0:00:01", "0 days"], [184_200, 86_401, 0]),
        (["19:27", "24:35", "-0:30"], [70_020, 88_500, -1800]),
        (["59:30", "1:02:03", "19:27.5"], [3570, 3723, 1167.5]),
        (["1h 30min", "PT45M", "2d 1h"], [5400, 2700, 176_400]),
    ],
)
def test_durations_are_seconds(load, plain, cells, seconds):
    assert load(plain.assign(wait=cells * 40)).table.values[:3, 2].tolist() == seconds


def test_a_duration_is_read_in_the_unit_that_training_had(load, plain):
    schema = load(plain.assign(wait=["2 days", "5 days"] * 60)).schema
    assert to_values(schema, {"a": 0, "b": 0, "wait": pd.Timedelta(hours=36)})[0].values[0, 2] == 1.5
