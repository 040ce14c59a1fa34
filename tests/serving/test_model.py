import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

from ensembench.serving import model as served


def labelled(labels, rows=240):
    """The first label goes with low values of `x`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(rows).round(4), "other": rng.random(rows).round(4)})
    position = np.clip((frame.x + rng.normal(0, 0.05, rows)) * len(labels), 0, len(labels) - 1).astype(int)
    return frame, pd.Series(labels).take(position).reset_index(drop=True)


@pytest.mark.parametrize(
    "labels", [["bad", "Good"], ["0", "1"], ["9", "10"], [10, -1], [True, False], [1.0, 2.0], ["b", "C", "a"]]
)
def test_labels_keep_their_type_and_come_in_scikit_learns_order(serve, labels):
    X, y = labelled(labels)
    model = serve(X.assign(y=y), "linear")
    assert model.classes_.tolist() == np.unique(y).tolist()
    assert type(model.predict(X).tolist()[0]) is type(labels[0])
    assert model.score(X, y) > 0.8
    assert get_scorer("roc_auc_ovr" if len(labels) > 2 else "roc_auc")(model, X, y) > 0.95


def test_it_refuses_to_be_fitted_and_can_be_frozen(serve):
    X, y = labelled(["bad", "Good"])
    model = serve(X.assign(y=y), "linear")
    for misuse in (lambda: CalibratedClassifierCV(model).fit(X, y), lambda: cross_val_score(model, X, y)):
        with pytest.raises(ValueError, match="FrozenEstimator"):
            misuse()
    assert CalibratedClassifierCV(FrozenEstimator(model)).fit(X, y).score(X, y) > 0.9


def test_a_model_with_only_scores_can_be_ranked_by_them(serve):
    X, y = labelled(["bad", "Good"])
    model = serve(X.assign(y=y), "sklearn.linear_model.RidgeClassifier")
    assert not hasattr(model, "predict_proba")
    assert get_scorer("roc_auc")(model, X, y) > 0.95


def test_predict_follows_the_threshold_that_it_states(serve):
    X, y = labelled(["fine", "fine", "fine", "fraud"])
    model = serve(X.assign(y=y), "linear", costs={"false_negative": 20})
    assert model.positive_class_ == "fraud"
    assert model.threshold_ < 0.4
    assert ((model.predict(X) == "fraud") == (model.predict_proba(X)[:, 1] > model.threshold_)).all()


@pytest.mark.parametrize("seed", range(1, 4))
def test_every_container_gives_the_same_predictions_in_any_order_of_columns(vote, houses, seed):
    frame, rng = houses(12, seed), np.random.default_rng(seed)
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    expected, shuffled = vote.predict(frame), frame[rng.permutation(frame.columns)]
    records = shuffled.to_dict("records")
    for rows in (
        pa.table(shuffled),
        pl.from_pandas(shuffled),
        shuffled.set_index("colour"),
        shuffled.astype({"colour": "category"}),
        shuffled.to_dict("list"),
        records,
        frame[vote.feature_names_in_].to_numpy(),
    ):
        np.testing.assert_array_equal(vote.predict(rows), expected)
    np.testing.assert_allclose([vote.predict(row)[0] for row in records], expected, rtol=1e-5)
    with pytest.raises(ValueError, match="lack the column 'size'"):
        vote.predict(frame.drop(columns="size"))


def test_the_count_of_threads_changes_no_digit(vote, houses, monkeypatch):
    rows = houses(200, 1)
    whole = vote.predict(rows)
    monkeypatch.setattr(served, "BLOCK_ROWS", 64)
    given = []
    for threads in (1, 3):
        monkeypatch.setattr(vote, "n_jobs", threads)
        given.append(vote.predict(rows))
    np.testing.assert_array_equal(*given)
    np.testing.assert_allclose(given[0], whole, rtol=1e-5)


def test_intervals_hold_their_share_of_new_rows(vote, houses):
    rows = houses(1000, 1)
    low, high = vote.predict_interval(rows, 0.8).T
    assert 0.72 < rows.y.between(low, high).mean() < 0.95


def test_encoded_columns_have_their_own_names(vote, houses):
    booster, rows = vote.named_estimators_["lightgbm"], houses(20, 1)
    names = booster.get_feature_names_out().tolist()
    assert booster.transform(rows).shape == (20, len(names))
    np.testing.assert_allclose(booster.transform(rows)[:, names.index("size")], rows["size"], rtol=1e-6)
    assert not hasattr(vote, "estimator_")


@pytest.mark.slow
def test_shap_explains_a_booster_and_a_whole_model(serve, houses):
    import shap

    rows = houses().drop(columns="advert")
    model = serve(rows, "lightgbm")
    values = shap.TreeExplainer(model.estimator_).shap_values(model.transform(rows))
    largest = model.get_feature_names_out()[np.argsort(-np.abs(values).mean(axis=0))[:2]]
    assert largest.tolist() == ["size", "colour"]
    numbers = rows[["size", "noise"]]
    model = serve(numbers.assign(y=3 * rows["size"] + np.resize([9, -9], len(rows))), "linear")
    for explainer in (shap.Explainer, shap.KernelExplainer):
        values = explainer(model.predict, numbers[1:20])(numbers[:1]).values[0]
        assert values == pytest.approx([3 * (rows["size"][0] - rows["size"][1:20].mean()), 0], abs=3)
