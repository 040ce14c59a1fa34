import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ensembench.data import limits


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def names(prepared):
    return [feature.name for feature in prepared.table.features]


def found(prepared, kind):
    return [finding for finding in prepared.table.findings if finding.kind == kind]


IDENTIFIERS = {
    "n": lambda rng: np.arange(120),
    "shuffled": lambda rng: 1000 + rng.permutation(120),
    "blocks": lambda rng: np.r_[1000:1060, 5000:5060],
    "thinned": lambda rng: np.cumsum(rng.integers(1, 9, 120)),
    "customer_id": lambda rng: rng.integers(10**9, size=120),
    "code": lambda rng: [f"T{number}" for number in range(120)],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_an_identifier_is_left_out_unless_kept(load, plain, rng, name):
    frame = plain.assign(**{name: IDENTIFIERS[name](rng)})
    prepared = load(frame)
    assert names(prepared) == ["a", "b"]
    assert any(finding.column == name and "`keep`" in finding.message for finding in prepared.table.findings)
    assert name in names(load(frame, keep=name))
    assert name in names(load(frame, categorical=name))


def test_a_measurement_that_is_all_distinct_stays(load, plain, rng):
    frame = plain.assign(
        income=rng.choice(10**5, 120, replace=False),
        sorted_area=np.sort(rng.lognormal(12, 0.5, 120)).astype(int),
        paid=np.linspace(0.5, 7, 120),
    )
    assert names(load(frame)) == ["a", "b", "income", "sorted_area", "paid"]


def test_a_recurring_identifier_suggests_a_group(load, plain):
    frame = plain.assign(patient_id=np.arange(120) // 4)
    assert "`group`" in found(load(frame), "possible_group")[0].message
    grouped = load(frame, group="patient_id")
    assert names(grouped) == ["a", "b"]
    assert_array_equal(grouped.table.groups, frame["patient_id"])


def test_many_constant_columns_make_one_finding_and_a_tick_column_stays(load, plain):
    prepared = load(plain.assign(**{f"c{number}": 7 for number in range(30)}, tick=["x", "", ""] * 40))
    assert names(prepared) == ["a", "b", "tick"]
    assert [finding.message[:10] for finding in found(prepared, "constant")] == ["30 columns"]


@pytest.mark.parametrize("identifier", [np.arange(360), np.arange(360) % 120], ids=["own", "copied"])
def test_copies_share_a_group_whatever_their_identifier(load, plain, identifier):
    prepared = load(pd.concat([plain] * 3).assign(n=identifier))
    assert names(prepared) == ["a", "b"]
    assert_array_equal(prepared.table.groups, np.arange(360) % 120)
    assert "240 repeated rows" in found(prepared, "duplicates")[0].message


def test_copies_of_a_single_measurement_are_copies(load, plain):
    assert load(pd.concat([plain[["a", "y"]]] * 4)).table.groups.max() == 119


def test_rows_that_repeat_by_nature_are_not_grouped(load, rng):
    frame = pd.DataFrame(rng.choice(["yes", "no"], (400, 5)), columns=[*"abcd", "y"])
    assert load(frame).table.groups is None


def test_a_copy_joins_the_groups_that_hold_it(load, plain):
    frame = plain.assign(site=[f"S{number // 10}" for number in range(120)])
    frame.loc[119, ["a", "b", "y"]] = frame.loc[0, ["a", "b", "y"]]
    frame.loc[11, "site"] = "s1 "
    assert_array_equal(load(frame, group="site").table.groups, np.arange(120) // 10 % 11)


@pytest.mark.parametrize(
    ("target", "disguise"),
    [
        (lambda f: f["y"], lambda y: y.map({"yes": 0, "no": 1})),
        (lambda f: f["y"], lambda y: y.map({"yes": "x", "no": ""})),
        (lambda f: f["y"], lambda y: y.str.upper().mask(y.index < 9)),
        (lambda f: np.exp(f["a"] + f["b"]), lambda y: (y * 1.8 + 32).round(2)),
        (lambda f: np.exp(f["a"] + f["b"]), lambda y: y * -1e200),
        (lambda f: np.exp(f["a"] + f["b"]), np.log),
        (lambda f: np.exp(f["a"] + f["b"]), lambda y: 235 / y),
    ],
    ids=["codes", "ticks", "with blanks", "rounded", "huge", "log", "inverse"],
)
def test_the_target_in_disguise_stops_the_run(load, refusal, plain, target, disguise):
    frame = plain.assign(y=target(plain))
    frame["twin"] = disguise(frame["y"])
    message = refusal(frame)
    assert all(word in message for word in ("'twin' repeats the target", "`drop`", "`keep`"))
    assert names(load(frame, drop="twin")) == ["a", "b"]
    assert found(load(frame, keep="twin"), "target_copy")[0].serious


def test_a_near_perfect_column_is_named_and_an_ordinary_one_is_not(load, plain, rng):
    refund = np.where(plain["y"] == "yes", 50 + rng.random(120), np.nan)
    refund[np.argmax(plain["y"] == "yes")] = np.nan
    leaks = found(load(plain.assign(refund=refund, tie=[0] * 119 + [1]).sort_values("y")), "possible_leak")
    assert [(finding.column, finding.serious) for finding in leaks] == [("refund", True)]


def test_a_leak_of_a_very_rare_class_is_named(load, rng):
    target = np.arange(20_000) % 2000 == 7
    frame = pd.DataFrame({"a": rng.random(20_000), "leak": target + rng.random(20_000), "y": target})
    assert [finding.column for finding in found(load(frame), "possible_leak")] == ["leak"]


def test_parts_that_add_up_to_the_target_are_named(load, plain, rng):
    prepared = load(plain.assign(c=rng.random(120), y=plain["a"] + plain["b"]))
    assert "sum of 'a', 'b'." in found(prepared, "possible_leak")[0].message


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        (["10", "-1", "3"], "classification", ("-1", "3", "10")),
        (["0.0", "1.0", "1", "NA", "1.0", "0.0"], "classification", ("0.0", "1.0")),
        (["01", "02", "03"], "classification", ("01", "02", "03")),
        ([0.5, 1.5, 2.5], "regression", ()),
        (range(30), "regression", ()),
        (np.repeat(range(6), [40, 40, 25, 11, 3, 1]), "regression", ()),
    ],
)
def test_the_task_is_inferred_and_stated(load, plain, values, task, classes):
    prepared = load(plain.assign(y=np.resize(values, 120)))
    assert (prepared.table.task, prepared.table.classes) == (task, classes)
    assert task in found(prepared, "task")[0].message
    assert "`task: " in found(prepared, "task")[0].message


def test_settings_overrule_what_is_inferred(load, plain):
    frame = plain.assign(y=np.arange(120) % 3, zip=["007", "7", "12", "12"] * 30)
    table = load(frame, task="regression", categorical="zip").table
    assert (table.task, table.features[2].levels) == ("regression", ("007", "7", "12"))


def test_many_numbered_classes_are_told_by_the_columns_name(load, plain):
    assert len(load(plain.assign(label=np.arange(120) % 20), target="label").table.classes) == 20


def test_case_parts_labels_and_codes_but_not_words(load, plain):
    frame = plain.assign(
        y=["a", "A"] * 60, side=["north", "North", "North", "south"] * 30, gene=["AA", "Aa", "aa"] * 40
    )
    prepared = load(frame)
    assert prepared.table.classes == ("A", "a")
    assert found(prepared, "label_case")
    assert [own.levels for own in prepared.table.features[2:]] == [("North", "south"), ("AA", "Aa", "aa")]


def test_small_classes_are_refused_or_left_out(load, refusal, plain):
    frame = plain.assign(y=["odd", *plain["y"][1:]])
    assert "'odd' (1 row). Set `min_class_rows: 2`" in refusal(frame)
    table = load(frame, min_class_rows=2).table
    assert_array_equal(np.array(table.classes)[table.target], plain["y"][1:])


def test_rare_classes_imbalance_and_few_rows_are_named(load, plain):
    prepared = load(plain[:50].assign(y=["rare"] * 4 + ["usual"] * 46))
    assert {"rare_class", "imbalance", "few_rows"} <= {finding.kind for finding in prepared.table.findings}


def test_rows_without_a_target_time_or_weight_are_left_out_together(load, plain, rng):
    frame = plain.assign(t=rng.random(120), w=rng.random(120))
    frame.loc[0, "y"], frame.loc[1, "t"], frame.loc[2, "w"] = None, None, 0
    table = load(frame, time="t", weight="w").table
    assert_array_equal(np.c_[table.values, table.times, table.weights], frame[3:][["a", "b", "t", "t", "w"]])


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"y": [np.inf, *range(119)]}, {}, "target: column 'y' is infinite in 1 row"),
        ({"y": ["high", *range(119)]}, {}, "target: column 'y' has 1 cell with no number ('high')"),
        ({"y": "same"}, {}, "nothing to predict"),
        ({"y": None}, {}, "target: column 'y' is empty"),
        ({}, {"task": "regression"}, "with no number"),
        ({}, {"target": None}, "target: name the column"),
        ({"canceled": 1}, {"drop": "cancelled"}, "Did you mean 'canceled'?"),
        ({}, {"drop": "a", "keep": "a"}, "both `keep` and `drop`"),
        ({}, {"group": "y"}, "group: 'y' is the target"),
        ({}, {"weight": "a"}, "weight: column 'a' is blank, negative"),
        ({"t": "spring"}, {"time": "t"}, "time: column 't' holds neither dates nor numbers"),
        ({"a": 1, "b": None}, {}, "no usable feature is left"),
        ({}, {"params": {"noise": 1}}, "params: only generators"),
        ({}, {"sha256": "0" * 64}, "sha256: "),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_setting(refusal, plain, columns, settings, message):
    assert message in refusal(plain.assign(**columns), **settings)


def test_too_many_classes_are_refused(refusal, plain, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CLASSES", 20)
    assert "the limit is 20 classes" in refusal(plain, target="a", task="classification")


@pytest.mark.parametrize(("scale", "dtype"), [(1, np.float32), (1e-60, np.float64), (1e300, np.float64)])
def test_values_lose_nothing_in_any_unit(load, plain, rng, scale, dtype):
    values = rng.integers(-9, 9, size=(120, 2)) * scale
    table = load(plain.assign(a=values[:, 0], b=values[:, 1])).table
    assert table.values.dtype == dtype
    assert_array_equal(table.values, values)
