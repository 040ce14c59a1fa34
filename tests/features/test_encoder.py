import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import StandardScaler

from ensembench.data.table import Columns
from ensembench.features.encoder import learn_encoder

CELLS = st.one_of(st.just(np.nan), st.floats(-1e150, 1e150, allow_subnormal=False))


@pytest.mark.parametrize("encoding", ["native", "codes", "filled", "scaled"])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    arrays(float, (6, 2), elements=CELLS), arrays(float, (9, 1), elements=st.sampled_from([np.nan, 0, 1, 2]))
)
def test_any_row_encodes_alone_to_usable_numbers(encoding, numbers, codes):
    values = np.column_stack([numbers[np.arange(9) % 6] * np.arange(1, 10)[:, None], codes])
    encoder = learn_encoder(values[:5], (0, 0, 3), encoding, scale=True)
    encoded = encoder.transform(Columns(values, ()))
    assert encoded.dtype == np.float32
    assert encoded.shape[1] == len(encoder.origins())
    assert np.isfinite(encoded).all() if encoding in ("filled", "scaled") else not np.isinf(encoded).any()
    np.testing.assert_array_equal(encoder.transform(Columns(values[7:8], ())), encoded[7:8])


def test_scaling_matches_scikit_learn():
    values = load_wine().data
    encoded = learn_encoder(values[:100], (0,) * 13, "scaled", scale=True).transform(Columns(values, ()))
    np.testing.assert_allclose(encoded, StandardScaler().fit(values[:100]).transform(values), atol=1e-5)


def test_pixels_keep_their_one_scale():
    pixels = load_digits().data
    encoded = learn_encoder(pixels, (0,) * 64, "scaled", scale=True).transform(Columns(pixels, ()))
    np.testing.assert_allclose(encoded, (pixels - pixels.mean()) / pixels.std(), atol=1e-5)


def test_a_category_unseen_in_training_is_no_known_one():
    train, new = np.array([[0.0], [0], [2]]), np.array([[1.0], [2]])
    assert learn_encoder(train, (3,), "scaled", scale=True).transform(Columns(new, ())).tolist() == [
        [0, 0],
        [0, 1],
    ]
    np.testing.assert_array_equal(
        learn_encoder(train, (3,), "native", scale=True).transform(Columns(new, ())), [[np.nan], [1]]
    )
