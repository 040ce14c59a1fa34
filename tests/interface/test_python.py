import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import accuracy_score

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
    assert result.leaderboard.model[0] == result.winner()
    assert "=<b>" in set(result.findings.column)
    assert {"baseline", result.winner()} == set(result.comparisons.model_b)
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
