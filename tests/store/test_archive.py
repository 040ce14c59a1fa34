import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ensembench.errors import UserError
from ensembench.store import archive
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Outcome, Prediction

OUTCOME = Outcome(predictions={"test": Prediction(np.arange(50), np.eye(50)[:, :2], True)}, out_of_bag=0.5)


@pytest.mark.parametrize("rows", [0, 3, 1_200_000])
def test_arrays_of_any_size_come_back_equal(tmp_path, rows):
    values = np.random.default_rng(0).normal(size=(rows, 2)).astype(np.float32)
    archive.save(tmp_path / "a.npz", {"values": values})
    np.testing.assert_array_equal(
        archive.load(tmp_path / "a.npz", dict[str, Array])["values"], values, strict=True
    )
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz", allow_pickle=False)["0"], values)


@settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_anywhere_is_noticed_or_harmless(tmp_path, where, cuts):
    path = tmp_path / "a.npz"
    archive.save(path, OUTCOME)
    content = bytearray(path.read_bytes())
    position = int(where * len(content))
    content[position] ^= 0xFF
    path.write_bytes(content[:position] if cuts else content)
    assert not (cuts and archive.is_intact(path))
    try:
        loaded = archive.load(path, Outcome)
    except archive.DamagedError:
        return
    np.testing.assert_array_equal(loaded.predictions["test"].scores, OUTCOME.predictions["test"].scores)
    assert loaded.out_of_bag == 0.5


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    archive.save(tmp_path / "a.npz", OUTCOME)
    with pytest.raises(ValueError, match="pickle"):
        archive.save(tmp_path / "a.npz", [np.array([object()])])
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]
    assert archive.load(tmp_path / "a.npz", Outcome).out_of_bag == 0.5


def test_a_newer_format_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        archive.save(tmp_path / "a.npz", OUTCOME)
    with pytest.raises(UserError, match="newer ensembench"):
        archive.load(tmp_path / "a.npz", Outcome)
