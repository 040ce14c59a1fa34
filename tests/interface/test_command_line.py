import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest

from ensembench.config.load import read_yaml
from ensembench.config.schema import json_schema
from ensembench.errors import UserError
from ensembench.pipeline.study import StudyPlan
from ensembench.project.quickstart import write_config
from ensembench.project.stages import track

QUICK = ("--models", "tree", "linear", "lightgbm", "--folds", "3", "--repeats", "1")


def test_help_loads_no_heavy_library():
    code = "import sys, ensembench.cli.main as cli; cli.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pydantic", "snakemake"} & set(loaded)


def test_planning_loads_no_numerical_library():
    code = "import sys, ensembench.pipeline.bridge, ensembench.cli.commands; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pandas", "sklearn", "matplotlib"} & set(loaded)


def test_from_a_table_to_predictions_and_an_exported_model(project):
    frame = project.add_table("my plants.csv")
    said = project.ensembench("run", "my plants.csv", ok=False)
    assert all(column in said for column in frame.columns)
    said = project.ensembench("run", "my plants.csv", "--target", "thrives", *QUICK)
    assert "The best model is" in said
    assert said.rstrip().endswith("reports/my plants/index.html")

    new = project.add_table("new.csv", rows=40, seed=5)
    new.loc[0, "soil"] = "lava"
    new.iloc[:, ::-1].to_csv(project / "new.csv", sep=";", decimal=",", index=False)
    study = "config/my plants.yaml"
    assert "lava" in project.ensembench(
        "predict", study, "new.csv", "--output", "out.csv", "--model", "stacking"
    )
    out = pd.read_csv(project / "out.csv")
    assert list(out.columns) == ["prediction", "probability_No", "probability_Yes"]
    assert (out.prediction == new.thrives).mean() > 0.65
    assert "would be lost" in project.ensembench("predict", study, "new.csv", "--output", "new.csv", ok=False)

    project.ensembench("export", study, "--output", "model.joblib", "--model", "stacking")
    assert "accuracy" in (project / "model.joblib.md").read_text()
    new.to_pickle(project / "new.pickle")
    code = "import joblib, pandas; model = joblib.load('model.joblib')\n"
    code += "print(model.predict_proba(pandas.read_pickle('new.pickle'))[:, 1].tolist())"
    loaded = json.loads(project.call(sys.executable, "-W", "ignore", "-c", code))
    np.testing.assert_allclose(loaded, out.probability_Yes, rtol=1e-12)


def test_predict_fits_only_what_its_model_needs_and_only_once(project):
    project.study(
        models=project.noted("a", "b", "c"), ensembles={"v": {"kind": "hard_vote", "members": ["a", "b"]}}
    )
    command = ("predict", "config/config.yaml", "data/plants.csv", "--output", "out.csv", "--model")
    project.ensembench(*command, "v")
    assert project.fits() == ["a", "b"]
    assert list(pd.read_csv(project / "out.csv").columns) == ["prediction"]
    project.ensembench(*command, "a")
    assert "Did you mean 'baseline'" in project.ensembench(*command, "baselin", ok=False)
    assert "3 to fit" not in (said := project.ensembench("run", "config/config.yaml", "--dry-run"))
    assert "12 to fit, new: baseline, a, b, c on plants" in said
    assert project.fits() == []


def test_a_stack_learns_from_the_study_so_that_its_members_get_all_rows_and_one_more_fit(project):
    tuned = {"kind": "mine.Noted", "params": {"tag": "t"}, "tune": {"grid": {"max_depth": [1, 2, 3]}}}
    project.study(models=project.noted("a") | {"t": tuned}, ensembles={"stack": {"kind": "stacking"}})
    project.snakemake()
    project.fits()
    project.write("a.fault", "assert len(X) == 150")
    project.write("t.fault", "assert len(X) == 150")
    for model in ("stack", "a", "t"):
        project.ensembench("export", "config/config.yaml", "--output", "m.joblib", "--model", model)
        assert "150 of 150" in (project / "m.joblib.md").read_text()
    assert project.fits() == ["a", "t"]


def test_an_edited_config_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config("t", "t.csv", None, {"target": "a"})
    path = write_config("t", "t.csv", None, {"target": "b: #1", "drop": ["no", "é"]})
    assert read_yaml(path)["datasets"]["t"] == {"source": "t.csv", "target": "b: #1", "drop": ["no", "é"]}
    edited = path.read_text().replace("seed: 0", "seed: 7")
    path.write_text(edited)
    assert write_config("t", "t.csv", None, {"target": "b: #1"}) == path
    with pytest.raises(UserError, match="`target` is not what you asked for"):
        write_config("t", "t.csv", None, {"target": "c"})
    assert path.read_text() == edited


def test_the_schema_accepts_the_shipped_studies_and_refuses_a_slip(repository):
    schema = json.loads(json_schema())
    for path in (repository / "config").glob("*.yaml"):
        jsonschema.validate(read_yaml(path), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"datasets": {"d": {"source": "iris"}}, "models": {"m": {"kind": "tre"}}}, schema)


def test_an_ensemble_predicts_without_the_members_that_it_passed_over(project):
    tuned = {"kind": "knn", "tune": {"grid": {"n_neighbors": [3, 5000]}}}
    models = project.noted("a", "bad") | {"lasso": {"kind": "sklearn.linear_model.Lasso"}, "tuned": tuned}
    project.study(models=models)
    project.write("bad.fault", "raise ValueError('no good')")
    project.snakemake(ok=False)
    stored = set((project / "results").rglob("*.npz"))
    export = ("export", "config/config.yaml", "--output", "m.joblib", "--model")
    project.fits()
    assert "does without bad" in project.ensembench(*export, "soft_vote")
    assert project.fits() == ["a"]
    card = (project / "m.joblib.md").read_text()
    assert "members = a, tuned\n" in card
    assert "| accuracy |" in card
    assert "150 of 150" in card
    assert "no good" in project.ensembench(*export, "bad", ok=False)
    assert stored <= set((project / "results").rglob("*.npz"))


def test_an_ensemble_is_not_served_without_a_member_that_it_was_scored_with(project):
    project.study(models=project.noted("a", "b"))
    project.snakemake()
    export = ("export", "config/config.yaml", "--output", "m.joblib", "--model", "stacking")
    project.write("b.fault", "raise MemoryError")
    assert "member b did not fit on all rows" in project.ensembench(*export, ok=False)
    (project / "b.fault").unlink()
    project.ensembench(*export)
    assert "members = a, b\n" in (project / "m.joblib.md").read_text()


def test_a_stage_follows_its_study_file_and_keeps_what_the_user_added(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.study("config/one.yaml")
    track(StudyPlan([Path("config/one.yaml")]))
    project.write(
        "dvc.yaml", (project / "dvc.yaml").read_text().replace("- mine.py", "- mine.py\n    - later.txt")
    )
    track(StudyPlan([Path("config/one.yaml")]))
    assert read_yaml(Path("dvc.yaml"))["stages"]["s"]["deps"] == ["data/plants.csv", "mine.py", "later.txt"]
    project.study("config/two.yaml")
    with pytest.raises(UserError, match="tracked under this name"):
        track(StudyPlan([Path("config/two.yaml")]))
    (project / "config/one.yaml").unlink()
    track(StudyPlan([Path("config/two.yaml")]))
    (stage,) = read_yaml(Path("dvc.yaml"))["stages"].values()
    assert stage["cmd"].endswith("config/two.yaml")
