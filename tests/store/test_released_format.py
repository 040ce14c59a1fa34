"""What release 0.1.0 stored still opens. `released/` is its output for a small study: never remake it."""

import shutil
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import ensembench

RELEASED = Path(__file__).with_name("released")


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


def test_an_exported_model_predicts_as_it_did(folder):
    expected = pd.read_csv("predictions.csv")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn notes that another of its versions wrote the file.
        model = joblib.load("model.joblib")
    rows = pd.read_csv("rows.csv")
    assert model.predict(rows).tolist() == expected.prediction.tolist()
    np.testing.assert_allclose(model.predict_proba(rows), expected.iloc[:, 1:], atol=1e-5)
