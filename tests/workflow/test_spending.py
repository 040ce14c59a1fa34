"""Fits go where they are of use: past a first split, into added repeats, and down a budget's portfolio."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ensembench.config.metrics import Metric
from ensembench.config.models import ModelSettings
from ensembench.config.study import Study
from ensembench.ensembles.screening import plainly_beaten
from ensembench.execution import worker
from ensembench.pipeline import budget, dataset_plan, planned_models, steps
from ensembench.pipeline.dataset_plan import Context
from ensembench.pipeline.plan import Allotment, StudyPlan
from ensembench.store import archive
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


@pytest.fixture
def planned(tmp_path, monkeypatch):
    """Plans a study and runs in this process what planning waits for, as the checkpoint would."""
    monkeypatch.chdir(tmp_path)

    def make(job):
        for needed in job.needs:
            make(needed)
        for one in map(job.only, job.arguments):
            if not Path(one.path).exists():
                worker.store(Path(one.path), one.step(*one.arguments.values(), 1))

    def plan(**settings):
        study = Study.model_validate({"datasets": {"d": {"source": "friedman"}}} | settings)
        found = StudyPlan(Path("study.yaml"), Context(study, os.path.exists))
        for job in found.awaited:
            make(job)
        return plan(**settings) if found.awaited else found

    return plan


def splits_of(plan):
    return {name: model.splits for name, model in plan.datasets["d"].models.items()}


def test_added_repeats_go_to_the_contenders_and_their_members_alone(planned):
    study = {
        "split": {"folds": 2},
        "models": {name: {"kind": "tree", "params": {"max_depth": n}} for n, name in enumerate("abc", 1)},
        "ensembles": {"vote": {"kind": "soft_vote", "members": ["a", "b"]}},
    }
    planned(**study)
    first = min(Path("results/study/evaluate").glob("*/*.npz"), key=lambda path: path.stat().st_mtime_ns)
    archive.save(first, {"verdict": steps.Verdict("vote", ("vote",))})
    splits = splits_of(planned(**study))
    assert splits["vote"] == splits["a"] == splits["b"] > splits["c"] == splits["baseline"]
    assert len(set(splits_of(planned(**study | {"split": {"folds": 2, "repeats": 1}})).values())) == 1


def test_a_stopped_model_joins_no_ensemble_and_keeps_one_split_if_that_shows_it_worse(planned, monkeypatch):
    kinds = {"stump": ModelSettings(kind="tree", params={"max_depth": 1})}
    kinds |= {kind: ModelSettings(kind=kind) for kind in ("gbdt", "linear")}
    monkeypatch.setattr(planned_models, "default_models", lambda *given: (kinds.copy(), []))
    monkeypatch.setattr(dataset_plan, "SCREENED_FROM_SECONDS", 0)
    study = {
        "datasets": {"d": {"source": "friedman", "params": {"n_samples": 2000}}},
        "split": {"folds": 3, "repeats": 1},
    }
    plan = planned(**study)
    assert (splits_of(plan)["stump"], splits_of(plan)["gbdt"], splits_of(plan)["soft_vote"]) == (1, 3, 3)
    assert "stump" not in plan.datasets["d"].models["soft_vote"].members

    archive.save(plan.datasets["d"].evaluation, {"verdict": steps.Verdict("gbdt", (), ("gbdt", "stump"))})
    models = planned(**study).datasets["d"].models
    assert (models["stump"].splits, models["stump"].stopped) == (3, False)
    assert "stump" in models["soft_vote"].members


@pytest.mark.parametrize("has_catboost", [False, True])
@pytest.mark.parametrize("pace", [0.7, 3])
def test_a_budget_is_used_but_not_passed_whatever_the_machines_speed(
    planned, monkeypatch, pace, has_catboost
):
    monkeypatch.setattr(budget, "find_spec", lambda name: has_catboost)
    now, stored, allotments = [0.0], set(), []
    monkeypatch.setattr(budget.time, "time", lambda: now[0])
    for seconds in (40, 60):
        plan = planned(
            datasets={"d": {"source": "friedman", "params": {"n_samples": 20_000}}}, budget=seconds
        )
        now[0] = 0.0
        spending = budget.Budget(plan, 0, 1, stored.__contains__)
        while jobs := spending.next_round():
            for job in jobs:
                for path in job.paths:
                    now[0] += pace * job.seconds
                    spending.note(job, pace * job.seconds)
                    stored.add(path)
        spending.close()
        # This clock leaves out the final model, for which about a fifth of the time is kept.
        assert 0.6 * seconds < now[0] + budget.CLOSING_SECONDS < seconds
        allotments.append(set(archive.load(Path(plan.allotment_path), Allotment)["d"]))
    assert allotments[0] < allotments[1]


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
