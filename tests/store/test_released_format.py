"""What releases 0.1.0 and 0.2.0 stored still opens. `released/` is their output: never remake it."""

import gzip
import json
import pickle
import runpy
import shutil
import sys
import warnings
from pathlib import Path
from types import ModuleType

import joblib
import numpy as np
import pandas as pd
import pytest

import ensembench

RELEASED = Path(__file__).with_name("released")
EXPORTS = [
    # The stacks of every kind hold a CatBoost model.
    pytest.param(
        path.with_name(name), expected, id=name, marks=[pytest.mark.services] * name.endswith("-stack")
    )
    for path in sorted(RELEASED.glob("*/expected.json"))
    for name, expected in json.loads(path.read_text()).items()
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "format_1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_stored_results_open_whole(folder):
    result = ensembench.load("old")
    assert result.winner() in result.verdict
    for model, mean in result.leaderboard.set_index("model")["mean"].items():
        predictions = result.predictions(model)
        hits = predictions.actual == predictions.prediction
        assert hits.groupby(predictions.split).mean().mean() == pytest.approx(mean)


@pytest.mark.slow
def test_a_stored_result_still_gives_its_model(folder):
    predicted = ensembench.load("old").model("stacking").predict(pd.read_csv("rows.csv"))
    assert (predicted == pd.read_csv("predictions.csv").prediction).mean() > 0.8


def load_model(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn notes that another of its versions wrote the file.
        return joblib.load(path)


def test_an_exported_model_predicts_as_it_did(folder):
    expected = pd.read_csv("predictions.csv")
    model = load_model("model.joblib")
    rows = pd.read_csv("rows.csv")
    assert model.predict(rows).tolist() == expected.prediction.tolist()
    np.testing.assert_allclose(model.predict_proba(rows), expected.iloc[:, 1:], atol=1e-5)


@pytest.mark.parametrize(("path", "expected"), EXPORTS)
def test_every_exported_combiner_and_kind_predicts_as_it_did(path, expected, monkeypatch):
    users_code = ModuleType("mine")
    vars(users_code).update(runpy.run_path(RELEASED / "format_1_kinds/mine.py"))
    monkeypatch.setitem(sys.modules, "mine", users_code)
    model, rows = load_model(path.with_suffix(".joblib")), pd.read_csv(path.with_name("rows.csv"))
    with warnings.catch_warnings(action="ignore"):  # One row has a new category.
        assert model.predict(rows).tolist() == pytest.approx(expected["predict"], abs=1e-5)
        if "predict_proba" in expected:
            np.testing.assert_allclose(model.predict_proba(rows), expected["predict_proba"], atol=1e-5)


def test_an_old_export_can_be_saved_again_and_leaves_other_unpicklers_alone(folder):
    model, rows = load_model("model.joblib"), pd.read_csv("rows.csv")
    joblib.dump([model, ensembench.UserError("mine")], "again.joblib")
    again, error = load_model("again.joblib")
    np.testing.assert_array_equal(again.predict_proba(rows), model.predict_proba(rows))
    assert type(error) is ensembench.UserError
    with pytest.raises(ensembench.UserError, match=r"joblib\.load"):
        pickle.loads(gzip.decompress(Path("model.joblib").read_bytes()))
