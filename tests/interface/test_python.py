import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, fbeta_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ensembench


def test_a_frame_gives_tables_predictions_and_a_model(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    frame = project.add_table()
    frame["=<b>"] = (
        frame.pop("thrives").map({"Yes": 10, "No": -1}).astype("Int64").mask(frame.index % 10 == 0)
    )
    frame["soil"] = frame.soil.astype("category")
    frame["sown"] = pd.date_range("2020-01-01", periods=len(frame))[
        np.random.default_rng(0).permutation(len(frame))
    ]
    result = ensembench.run(
        frame, target="=<b>", name="plants", models=["tree", "linear"], folds=3, repeats=1
    )

    assert result.leaderboard.equals(ensembench.load("plants").leaderboard)
    assert result.leaderboard.query("recommended").model.tolist() == [result.winner()]
    assert "=<b>" in set(result.findings.column)
    assert {"baseline", "tree", "linear"} <= {*result.comparisons.model_a, *result.comparisons.model_b}
    assert result.winner() in result._repr_html_()

    predictions = result.predictions("linear")
    assert predictions.row.tolist() == frame.index[frame["=<b>"].notna()].tolist()
    assert predictions.actual.tolist() == frame["=<b>"].dropna().tolist()
    by_split = [accuracy_score(rows.actual, rows.prediction) for _, rows in predictions.groupby("split")]
    np.testing.assert_allclose(
        by_split, result.scores.query("model == 'linear' and metric == 'accuracy'").value
    )

    model = pickle.loads(pickle.dumps(result.model("greedy")))
    known = frame.dropna()
    rows, labels = known[list(model.feature_names_in_)], known["=<b>"].astype(int)
    assert is_classifier(model)
    assert model.classes_.tolist() == [-1, 10]
    assert model.score(rows, labels) > 0.75
    assert (
        permutation_importance(model, rows, labels, n_repeats=2, random_state=0).importances_mean.argmax()
        == 0
    )

    with pytest.raises(ensembench.UserError, match="Did you mean 'plants'"):
        ensembench.load("plant")
    with pytest.raises(ensembench.UserError, match="Did you mean 'height'"):
        ensembench.run(frame, target="heigth")


@pytest.mark.slow
def test_a_result_stays_its_own_after_a_later_run_of_the_same_name(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    frame = project.add_table()
    stump = {"stump": {"kind": "tree", "params": {"max_depth": 1}}}
    first = ensembench.run(frame[:100], "thrives", models=stump, test_source=frame[100:], seed=np.int64(1))
    board, predictions = first.leaderboard.copy(), first.predictions("stump")
    assert predictions.probability_Yes.nunique() == 2
    ensembench.run(frame, "thrives", models=stump, drop=frame.columns[:1], test=0.3)
    assert first.leaderboard.equals(board)
    assert first.predictions("stump").equals(predictions)
    with pytest.raises(ensembench.UserError, match="has changed"):
        first.model("stump")
    with pytest.raises(ensembench.UserError, match="name of one of its columns"):
        ensembench.run(frame, frame.thrives)


def test_a_frame_never_takes_the_place_of_a_users_file(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("data/frames/sales.parquet", "mine")
    with pytest.raises(ensembench.UserError, match="another `name`"):
        ensembench.run(project.add_table(), "thrives", name="sales")
    assert Path("data/frames/sales.parquet").read_text() == "mine"


@pytest.mark.slow
def test_estimators_and_scorers_are_taken_as_objects_and_fitted_once(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    frame = project.add_table()

    def run(C):
        class Mine(LogisticRegression):
            pass

        by_name = make_column_transformer((OneHotEncoder(), ["soil"]), ("passthrough", ["height"]))
        swept = {"kind": LogisticRegression(), "grid": {"C": [0.01, 1]}}
        result = ensembench.run(
            pl.from_pandas(frame),
            "thrives",
            models={"mine": make_pipeline(by_name, Mine(C=C)), "swept": swept, "tree": "tree"},
            metric=make_scorer(fbeta_score, beta=2, pos_label="Yes"),
            ensembles={},
            analyses=["importance"],
            folds=3,
            repeats=1,
        )
        return result, capsys.readouterr().err

    result, _ = run(C=1)
    assert not result.failures
    assert len(result.leaderboard) == 5
    by_split = [
        fbeta_score(rows.actual, rows.prediction, beta=2, pos_label="Yes")
        for _, rows in result.predictions("mine").groupby("split")
    ]
    assert result.leaderboard.set_index("model")["mean"]["mine"] == pytest.approx(np.mean(by_split))
    assert " to fit" not in run(C=1)[1]
    result, said = run(C=2)
    assert "3 to fit" in said
    model = pickle.loads(pickle.dumps(result.model("mine")))
    assert model.estimator_[-1].C == 2
    assert model.score(frame, frame.thrives) > 0.7
