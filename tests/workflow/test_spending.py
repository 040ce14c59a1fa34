"""Fits go where they are of use: past a first split, into added repeats, and down a budget's portfolio."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from ensembench.config.metrics import Metric
from ensembench.ensembles.screening import plainly_beaten
from ensembench.store.outcomes import Outcome, Prediction


def test_only_a_model_that_is_beaten_and_helps_no_ensemble_is_stopped(lab):
    rng = np.random.default_rng(0)
    table = lab.table(np.zeros((5000, 1)), rng.normal(size=5000))
    split = lab.thirds(table)
    truth = table.target[split.validation]
    first, second = rng.normal(size=(2, len(truth)))
    errors = {"best": first, "as_good": 1.01 * first, "beaten": 2 * first, "helpful": 1.5 * second}
    outcomes = [Outcome(predictions={"validation": Prediction(truth + own)}) for own in errors.values()]
    assert plainly_beaten([*outcomes, Outcome("failed")], table, split, Metric("rmse")) == [2]
    target = table.target.copy()
    target[split.test] = 0
    assert plainly_beaten(outcomes, replace(table, target=target), split, Metric("rmse")) == [2]


@pytest.mark.slow
def test_only_the_contenders_get_added_repeats_and_only_once(project):
    models = {f"depth{n}": project.noted(f"depth{n}", max_depth=n)[f"depth{n}"] for n in (3, 4, 5)}
    project.study(models=models, ensembles={}, split={"folds": 3})
    assert "since the verdict is still open" in project.snakemake()
    splits = project.table("scores").groupby("model").split.nunique()
    assert splits.max() == splits.nlargest(2).min() > splits["baseline"]
    project.fits()
    shutil.rmtree(project / ".snakemake")
    assert "Nothing to be done" in project.snakemake("--dry-run")


@pytest.mark.slow
def test_a_budget_is_recorded_and_leaves_a_model_ready(project):
    def allotted():
        return set(
            json.loads((project / "reports/s/provenance.json").read_text())["datasets"]["plants"]["models"]
        )

    models = project.noted("a") | project.noted("endless", pause=600)
    project.study(models=models, ensembles={})
    project.ensembench("run", "config/config.yaml", "--budget", "20")
    assert allotted() == {"baseline", "a"}
    assert list((project / "results/s/finalise").glob("*/*.npz"))
    first = project.report()
    project.fits()
    project.ensembench("predict", "config/config.yaml", "data/plants.csv", "-o", "out.csv")
    shutil.rmtree(project / "reports")
    project.ensembench("run", "config/config.yaml", "--budget", "20")
    assert project.fits() == []
    assert project.report() == first


@pytest.mark.slow
def test_a_suites_bad_table_is_a_row(project):
    project.add_table("suite/good.csv")
    project.write("suite/bad.csv", "x,y\n1,2\n")
    project.study(datasets={"all": {"source": "suite/*.csv", "target": "thrives"}})
    assert "bad could not be used" in project.snakemake(ok=False)
    status = project.table("leaderboard").groupby("dataset").status.agg(set).to_dict()
    assert status == {"good": {"ok"}, "bad": {"failed"}}


@pytest.mark.slow
def test_the_winner_is_also_scored_on_unseen_identifiers(project):
    project.study(ensembles={})
    frame = project.add_table(rows=600)
    frame.insert(0, "customer_id", [f"C{n % 120:04}" for n in range(600)])
    project.write("data/plants.csv", frame.to_csv(index=False))
    assert "to score on unseen identifiers" in project.snakemake()
    assert project.fits() == ["a"] * 6
