"""What release 0.1.0 stored still opens. `released/` is its output for small studies: never remake it."""

import json
import shutil
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import ensembench

RELEASED = Path(__file__).with_name("released")
MODELS = RELEASED / "format_1_models"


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


@pytest.mark.parametrize(("name", "expected"), json.loads((MODELS / "expected.json").read_text()).items())
def test_every_exported_combiner_and_family_predicts_as_it_did(name, expected):
    model, rows = load_model(MODELS / f"{name}.joblib"), pd.read_csv(MODELS / "rows.csv")
    assert model.predict(rows).tolist() == pytest.approx(expected["predict"], abs=1e-5)
    if "predict_proba" in expected:
        np.testing.assert_allclose(model.predict_proba(rows), expected["predict_proba"], atol=1e-5)
