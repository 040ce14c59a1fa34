"""The awkward cases and public tables, as far as tables, findings and splits can show."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.download import fetch
from ensembench.data.new_rows import read_new_rows
from ensembench.data.sources import BUILT_INS
from ensembench.errors import UserError
from ensembench.splits.make import make_splits

pytestmark = pytest.mark.shared
SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"
XS = ["x1", "x2", "x3"]

REFUSED = {
    "singleton_class": ["'y'", "'birch' (1 row)", "`min_class_rows"],
    "duplicate_column_names": ["'depth' more than once"],
    "only_constant_features": ["no usable feature", "'batch' is constant", "'site' is constant"],
    "five_rows": ["5 usable rows", "at least 10"],
    "target_copy": ["'closed' repeats the target", "`drop`", "`keep`"],
}
# The columns that become features, and what the findings must say.
RUNS = {
    "rare_class": (XS, ["'birch' (3 rows)"]),
    "boolean_labels": (XS, []),
    "labels_with_gaps": (XS, []),
    "special_column_names": (["rain [mm], May", 'pH: "top" <7', "温度 {°C}", "soil"], []),
    "category_named_na": ([*XS, "zone"], []),
    "missing_markers_in_numbers": (XS, []),
    "unseen_category": (["rock", *XS], []),
    "infinite_feature": (["x1", "x2", "ratio"], ["'ratio' has 6 cells"]),
    "tiny_values": (XS, []),
    "empty_and_constant_columns": (XS, ["'blank' is empty", "'batch' is constant", "'site' is constant"]),
    "missing_target": (XS, ["12 rows without a target", "228 are used"]),
    "id_column_leak": (XS, ["'id' numbers the rows"]),
    "date_column": (["sown", *XS], ["'sown' holds dates"]),
    "high_cardinality_text": (["remark", *XS], ["'ticket'", "'remark'"]),
    "duplicated_rows": (XS, ["450 repeated rows"]),
    "grouped_rows": (XS, ["share 'plot'"]),
    "thirty_rows": (XS, ["only 30 rows"]),
    "integer_regression_target": (XS, ["is regression", "`task: classification`"]),
    "reordered_columns": (XS, []),
    "natural_repeats": (["a", "b", "c"], []),
}


def index(folder):
    return pd.read_csv(SHARED / folder / "index.tsv", sep="\t", index_col="name", keep_default_na=False)


def awkward(name):
    return SHARED / "awkward" / f"{name}.csv"


def new_values(schema, name):
    (chunk,) = read_new_rows(awkward(name), schema)
    return chunk.columns.values, chunk.findings


def test_every_awkward_case_is_covered():
    assert set(index("awkward").index) == REFUSED.keys() | RUNS.keys()


@pytest.mark.parametrize("name", REFUSED)
def test_an_unusable_case_is_refused_with_its_cause(refusal, name):
    message = refusal(awkward(name))
    assert [phrase for phrase in REFUSED[name] if phrase not in message] == []


@pytest.mark.parametrize("name", RUNS)
def test_a_usable_case_gives_its_features_findings_and_whole_splits(load, name):
    case, (columns, phrases) = index("awkward").loc[name], RUNS[name]
    table = load(awkward(name), target=case["target"], group="plot" if case["needs"] else None).table
    said = " ".join(finding.message for finding in table.findings)
    assert list(dict.fromkeys(feature.column for feature in table.features)) == columns
    assert [phrase for phrase in phrases if phrase not in said] == []
    assert {0: "regression", 2: "binary"}.get(len(table.classes), "multiclass") == case["task"]
    if table.classes:
        for split in make_splits(table, SplitSettings(), 0):
            assert len(np.unique(table.target[split.stopping.fit])) == len(table.classes)


def test_labels_and_levels_keep_their_spelling(load):
    assert load(awkward("boolean_labels")).table.classes == ("False", "True")
    assert load(awkward("labels_with_gaps")).table.classes == ("-1", "3", "10")
    assert {"NA", "None"} <= set(load(awkward("category_named_na")).table.features[-1].levels)


@pytest.mark.parametrize(
    ("name", "missing"), [("missing_markers_in_numbers", 15), ("date_column", 5), ("tiny_values", 0)]
)
def test_the_first_column_is_numeric_with_its_gaps(load, name, missing):
    table = load(awkward(name)).table
    assert (table.features[0].levels, np.isnan(table.values[:, 0]).sum()) == (None, missing)
    assert np.nanmax(table.values[:, 0]) > 0


@pytest.mark.parametrize(
    ("name", "keys", "group"), [("duplicated_rows", XS, None), ("grouped_rows", ["plot"], "plot")]
)
def test_no_copy_or_group_is_on_both_sides_of_any_split(load, name, keys, group):
    key = pd.read_csv(awkward(name)).groupby(keys).ngroup().to_numpy()
    for split in make_splits(
        load(awkward(name), group=group).table, SplitSettings(validation="out_of_fold"), 0
    ):
        for fit, held in [
            (split.train, split.test),
            *((own.fit, own.held) for own in (split.stopping, *split.inner)),
        ]:
            assert not set(key[fit]) & set(key[held])


def test_natural_repeats_are_split_as_usual(load):
    assert load(awkward("natural_repeats")).table.groups is None


@pytest.mark.parametrize(
    ("name", "phrases"),
    [("unseen_category", ["'rock'", "'basalt'"]), ("infinite_feature", ["'ratio' has 2"])],
)
def test_odd_new_rows_all_get_values_and_a_warning(load, name, phrases):
    values, (finding,) = new_values(load(awkward(name)).schema, f"{name}.predict")
    assert (len(values), np.isinf(values).any()) == (20, False)
    assert all(phrase in finding.message for phrase in phrases)


def test_reordered_new_rows_match_and_lacking_ones_are_refused(load):
    schema = load(awkward("reordered_columns")).schema
    assert_array_equal(
        *(new_values(schema, f"reordered_columns.predict{end}")[0] for end in ("", "_reordered"))
    )
    with pytest.raises(UserError, match="lack the column 'x2'"):
        new_values(schema, "reordered_columns.predict_lacking")


def test_every_public_table_is_read_as_pandas_reads_it(load):
    for name, entry in index("tables").iterrows():
        path = SHARED / "tables" / f"{name}.csv.gz"
        table = load(path, target=entry["target"]).table
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        left_out = set(frame) - {feature.name for feature in table.features} - {entry["target"]}
        assert left_out == {"BreastCancer": {"Id"}, "Ionosphere": {"V2"}}.get(name, set())
        assert len(table.classes) == int(entry["classes"] or 0)
        for feature, values in zip(table.features, table.values.T, strict=True):
            if feature.name != feature.column:
                continue
            expected = frame[feature.name]
            if feature.levels is not None:
                expected = expected.str.strip().map(
                    {level: code for code, level in enumerate(feature.levels)}
                )
            assert_allclose(values, expected, rtol=1e-12, err_msg=f"{name}: {feature.name}")
        assert len(make_splits(table, SplitSettings(), 0)) == (15 if len(frame) <= 700 else 5)


def test_mnist_has_its_official_test_set(load):
    table = load(SHARED / "mnist", target=None).table
    assert (table.values.shape, table.values.dtype, table.fixed_test_rows) == (
        (70_000, 717),
        np.float32,
        10_000,
    )
    assert table.target[[0, 1, 2, 60_000, 60_001]].tolist() == [5, 0, 4, 7, 2]
    assert [finding.kind for finding in table.findings] == ["task", "constant"]


def test_mnist_is_found_by_its_checksums_with_no_request(raw, monkeypatch):
    monkeypatch.setattr("ensembench.data.transfer.download", lambda url, *_: pytest.fail(f"asked for {url}"))
    raw.mkdir(parents=True)
    for path in (SHARED / "mnist").iterdir():
        (raw.parent / path.name).symlink_to(path)
    assert len(fetch(TableSettings(source="mnist"), 0, raw)) == len(BUILT_INS["mnist"].downloads)
