"""Real and awkward tables, from the file to the report, with only `source` and `target` given."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.shared

AT_LEAST = {
    "category_named_na": 0.9,
    "missing_markers_in_numbers": 0.7,
    "date_column": 0.8,
    "natural_repeats": 0.85,
}
AT_MOST = {"id_column_leak": 0.9, "duplicated_rows": 0.9, "grouped_rows": 0.93}


def index(folder):
    return pd.read_csv(folder / "index.tsv", sep="\t", keep_default_na=False).set_index("name")


@pytest.fixture(scope="module")
def awkward(new_project, shared_data):
    cases, project = index(shared_data / "awkward"), new_project()
    datasets = {
        name: {"source": str(shared_data / f"awkward/{name}.csv"), "target": target}
        for name, target in cases[cases.right_behaviour.str.startswith("runs")].target.items()
    }
    datasets["grouped_rows"]["group"] = "plot"
    project.study(datasets=datasets, models=None, split={"repeats": 1})
    project.snakemake()
    return project


def means(project, dataset):
    scores = project.table("scores").query("dataset == @dataset")
    return scores.groupby(["metric", "model"]).value.mean()


def test_every_awkward_table_that_should_run_does_with_finite_scores(awkward):
    assert set(awkward.table("leaderboard").status) == {"ok"}
    assert np.isfinite(awkward.table("scores").value).all()
    assert len(means(awkward, "rare_class")["log_loss"]) >= 15
    assert "r2" in means(awkward, "integer_regression_target")
    assert "温度 {°C}" in awkward.report()["index.html"].decode()


@pytest.mark.parametrize("name", [*AT_LEAST, *AT_MOST])
def test_the_best_score_shows_the_signal_and_no_leak(awkward, name):
    scores = means(awkward, name)
    assert (
        AT_LEAST.get(name, 0) < scores["r2" if "r2" in scores else "accuracy"].max() < AT_MOST.get(name, 1.01)
    )


def test_trees_learn_from_tiny_values(awkward):
    assert (
        means(awkward, "tiny_values")["r2"][["random_forest", "extra_trees", "xgboost", "lightgbm"]] > 0.8
    ).all()


@pytest.mark.parametrize(
    ("name", "model", "words", "labels"),
    [
        ("unseen_category", "greedy", ["rock", "basalt"], {"yes", "no"}),
        ("infinite_feature", "stacking", ["ratio"], None),
        ("boolean_labels", "linear", [], {"True", "False"}),
        ("labels_with_gaps", "xgboost", [], {"-1", "3", "10"}),
    ],
)
def test_new_rows_get_a_prediction_each(awkward, shared_data, name, model, words, labels):
    rows = shared_data / f"awkward/{name}{'.predict' if words else ''}.csv"
    said = awkward.ensembench(
        "predict", "config/config.yaml", rows, "-o", "out.csv", "--dataset", name, "--model", model
    )
    assert all(word in said for word in words)
    out = pd.read_csv(awkward / "out.csv", dtype=str).prediction
    assert len(out) == len(pd.read_csv(rows))
    assert set(out) == labels if labels else np.isfinite(out.astype(float)).all()


def test_new_columns_are_matched_by_name(awkward, shared_data):
    def predict(variant, ok=True):
        rows = shared_data / f"awkward/reordered_columns.{variant}.csv"
        return awkward.ensembench(
            "predict", "config/config.yaml", rows, "-o", variant, "--dataset", "reordered_columns", ok=ok
        )

    predict("predict")
    predict("predict_reordered")
    assert (awkward / "predict").read_bytes() == (awkward / "predict_reordered").read_bytes()
    assert "'x2'" in predict("predict_lacking", ok=False)
    assert not (awkward / "predict_lacking").exists()


def test_every_real_table_runs_and_a_model_beats_the_baseline(new_project, shared_data):
    project, tables = new_project(), index(shared_data / "tables")
    datasets = {
        name: {"source": str(shared_data / f"tables/{name}.csv.gz"), "target": target}
        for name, target in tables.target.items()
    }
    project.study(datasets=datasets, models=None, split={"test": 0.25})
    project.snakemake()
    board = project.table("leaderboard")
    assert set(board.dataset) == set(tables.index)
    assert "failed" not in set(board.status)
    assert (
        project.table("comparisons").query("model_b == 'baseline'").groupby("dataset").p_holm.min() < 0.05
    ).all()
