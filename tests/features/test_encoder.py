import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import StandardScaler

from ensembench.data.table import Columns, Feature
from ensembench.features.base import Targets
from ensembench.features.categories import TargetEncoding
from ensembench.features.encoder import Encoder

CELLS = st.one_of(st.just(np.nan), st.floats(-1e150, 1e150, allow_subnormal=False))
EXTRAS = ("crosses", "arithmetic", "bins", "squashed", "screened")


def columns(values, **levels):
    """Numbers, then a category for each keyword."""
    values = np.asarray(values, dtype=float).reshape(len(values), -1)
    numbers = [Feature(f"x{n}", f"x{n}") for n in range(values.shape[1] - len(levels))]
    others = [Feature(name, name, tuple(own), is_text=name == "note") for name, own in levels.items()]
    return Columns(values, (*numbers, *others))


def targets(values, **fields):
    return Targets(np.asarray(values, dtype=float), (), **{"groups": np.arange(len(values))} | fields)


def dense(encoded):
    return encoded.toarray() if hasattr(encoded, "toarray") else encoded


@pytest.mark.parametrize("encoding", ["native", "codes", "filled", "scaled", "sparse"])
@pytest.mark.parametrize("extras", [(), EXTRAS])
@settings(derandomize=True, max_examples=12, deadline=None)
@given(
    arrays(float, (6, 2), elements=CELLS), arrays(float, (9, 2), elements=st.sampled_from([np.nan, 0, 1, 2]))
)
def test_any_row_encodes_alone_to_usable_named_numbers(encoding, extras, numbers, codes):
    values = np.column_stack([numbers[np.arange(9) % 6] * np.arange(1, 10)[:, None], codes])
    X = columns(values, colour="rgb", note=("good one", "bad one", "?"))
    encoder = Encoder(encoding, True, extras).fit(X[:5], targets(range(5)))
    encoded = dense(encoder.transform(X))
    assert encoded.dtype == np.float32
    assert encoded.shape[1] == len(encoder.origins()) == len(encoder.get_feature_names_out())
    assert not np.isinf(encoded).any() if encoding in ("native", "codes") else np.isfinite(encoded).all()
    np.testing.assert_array_equal(dense(encoder.transform(X[7:8])), encoded[7:8])


def test_scaling_matches_scikit_learn():
    values = load_wine().data
    encoded = Encoder("scaled").fit(columns(values[:100]), targets(range(100))).transform(columns(values))
    np.testing.assert_allclose(encoded, StandardScaler().fit(values[:100]).transform(values), atol=1e-5)


def test_pixels_keep_their_one_scale():
    pixels = load_digits().data
    encoded = Encoder("scaled").fit_transform(columns(pixels), targets(range(len(pixels))))
    np.testing.assert_allclose(encoded, (pixels - pixels.mean()) / pixels.std(), atol=1e-5)


def test_encoded_columns_have_the_users_names():
    X = columns([[1, 0], [np.nan, 2], [3, 2], [4, np.nan]], colour=("red", "green", "blue"))
    encoder = Encoder("scaled").fit(X, targets(range(4)))
    flags = dict(zip(encoder.get_feature_names_out(), encoder.transform(X).T.tolist(), strict=True))
    del flags["x0"]
    assert flags == {
        "x0 is blank": [0, 1, 0, 0],
        "colour=blue": [0, 1, 1, 0],
        "colour=red": [1, 0, 0, 0],
        "colour is blank": [0, 0, 0, 1],
    }
    assert encoder.origins().tolist() == [0, 0, 1, 1, 1]


def test_the_sparse_encoding_has_a_column_for_every_level_that_recurs():
    X = columns(np.arange(1200) // 2, code=map(str, range(600)))
    encoded = Encoder("sparse").fit_transform(X, targets(range(1200)))
    assert encoded.shape == (1200, 600)
    assert (encoded.sum(axis=0) == 2).all()


@pytest.mark.parametrize("constraint", ["none", "groups", "times"])
def test_a_rows_target_encoding_ignores_its_own_target_its_groups_and_its_future(constraint):
    rng = np.random.default_rng(0)
    codes, rows = rng.integers(40, size=800), np.arange(800)
    X, target = (
        columns(codes, code=map(str, range(40))),
        rng.normal(size=40)[codes] + rng.normal(size=800) / 9,
    )
    fields, hidden = {
        "none": ({}, rows == 400),
        "groups": ({"groups": np.where(codes == codes[400], 400, rows)}, codes == codes[400]),
        "times": ({"times": rows // 2}, rows >= 400),
    }[constraint]
    moved, others = target.copy(), np.flatnonzero(hidden & (codes == codes[400]))
    # The level's hidden rows trade targets with rows that are hidden too, or of other levels.
    partners = np.flatnonzero((codes != codes[400]) & (hidden | (constraint != "times")))[: len(others)]
    moved[others], moved[partners] = target[partners], target[others]
    before, after = (
        TargetEncoding([(0,)]).fit_transform(X, targets(own, **fields)) for own in (target, moved)
    )
    assert after[400] == pytest.approx(before[400], abs=1e-5)
    assert np.corrcoef(before[400:, 0], target[400:])[0, 1] > 0.9


def test_arithmetic_finds_the_ratio_that_the_target_follows():
    values = np.random.default_rng(0).lognormal(size=(1000, 8))
    encoder = Encoder("native", extras=["arithmetic"]).fit(
        columns(values), targets(values[:, 2] > values[:, 5])
    )
    assert encoder.get_feature_names_out()[8] in ("x2 / x5", "x2 - x5")


def test_text_is_read_by_its_words_whatever_its_codes_and_none_is_kept():
    rng = np.random.default_rng(0)
    is_good = rng.random(200) < 0.5
    notes = [f"{'superb' if good else 'awful'} secretword item {n}" for n, good in enumerate(is_good)]
    encoder = Encoder("native").fit(columns(range(200), note=notes), targets(is_good))
    bad, good, blank = encoder.transform(columns([1, 0, np.nan], note=("so superb", "quite awful")))[:, 0]
    assert bad < blank == 0 < good
    assert b"secretword" not in pickle.dumps(encoder)
