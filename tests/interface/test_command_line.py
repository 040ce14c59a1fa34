import re
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from ensembench.cli.main import main
from ensembench.store import trust

STUDY = "config/my plants.yaml"


def test_help_loads_no_heavy_library():
    code = "import sys, ensembench.cli.main as cli; cli.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pydantic", "snakemake"} & set(loaded)


def test_planning_loads_no_numerical_library():
    code = "import sys, ensembench.cli.commands; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pandas", "sklearn", "matplotlib"} & set(loaded)


@pytest.fixture(scope="module")
def studied(new_project):
    """A study that only kNN does well on: the classes lie as on a chessboard."""
    project, rng = new_project(), np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (340, 2)).round(3), columns=["height", "width"])
    frame.insert(0, "plant_id", [f"P{number:03}" for number in range(len(frame))])
    frame["thrives"] = np.where((frame.height * frame.width > 0) | (frame.height > 0.5), "Yes", "No")
    project.write("my plants.csv", frame[:300].to_csv(index=False))
    project.write("new.csv", frame[300:].iloc[:, ::-1].to_csv(sep=";", decimal=",", index=False))
    quick = ("--models", "knn", "linear", "--ensembles", "--folds", "3", "--repeats", "1")
    said = project.ensembench("run", "my plants.csv", "--target", "thrives", *quick)
    assert "Use knn" in said
    assert said.rstrip().endswith("reports/my plants/index.html")
    return project, frame[300:]


@pytest.fixture
def command(studied, monkeypatch, capfd):
    """Runs in this process, whose libraries are loaded already, and returns what was printed."""
    monkeypatch.chdir(studied[0].folder)

    def call(*arguments, ok=True):
        status, said = main(arguments), capfd.readouterr()
        assert (status == 0) == ok, said
        return said

    return call


def test_predict_uses_the_recommended_model_and_export_the_best_that_holds_no_rows(command, studied):
    new = studied[1]
    said = command("predict", STUDY, "new.csv", "--output", "out.csv", "--keep", "thrives")
    assert "40 predictions of knn" in said.out
    out = pd.read_csv("out.csv")
    assert list(out) == ["plant_id", "thrives", "prediction", "probability_No", "probability_Yes"]
    assert out.plant_id.tolist() == new.plant_id.tolist()
    assert (out.prediction == out.thrives).mean() > 0.8
    assert (
        command("predict", STUDY, "new.csv", "-o", "-", "--keep", "thrives").out
        == Path("out.csv").read_text()
    )

    assert "knn holds training rows, so this exports linear" in command("export", STUDY, "-o", "m.joblib").err
    assert "No training rows" in Path("m.joblib.md").read_text()
    command("export", STUDY, "-o", "m.joblib", "--with-training-rows")
    for fact in ("Training rows, in knn", "300 of 300", "| accuracy |", "scikit-learn=="):
        assert fact in Path("m.joblib.md").read_text()
    np.testing.assert_allclose(
        joblib.load("m.joblib").predict_proba(new)[:, 1], out.probability_Yes, rtol=1e-12
    )


def test_a_file_that_is_not_ours_is_lost_only_by_force(command):
    for name in ("README.md", "sales.csv"):
        Path(name).write_text("mine")
    assert "README.md exists" in command("export", STUDY, "-o", "README", ok=False).err
    assert "--force" in command("predict", STUDY, "new.csv", "-o", "sales.csv", ok=False).err
    for own_input in ("new.csv", "my plants.csv", STUDY):
        assert (
            "would be lost" in command("predict", STUDY, "new.csv", "-o", own_input, "--force", ok=False).err
        )
    assert Path("README.md").read_text() == Path("sales.csv").read_text() == "mine"
    command("predict", STUDY, "new.csv", "-o", "sales.csv", "--force")
    assert len(pd.read_csv("sales.csv")) == 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "my plants.csv"), "--target.*plant_id.*thrives"),
        (("run", STUDY, "--positive", "No"), "--positive is for a table"),
        (("predict", STUDY, "new.csv", "-o", "no.csv", "--model", "linaer"), "Did you mean 'linear'"),
        (("predict", STUDY, "new.csv", "-o", "no.csv", "--keep", "thrive"), "Did you mean 'thrives'"),
        (("predict", STUDY, "new.csv", "-o", "no.csv", "--interval", "0.9"), "for regression"),
    ],
)
def test_a_slip_gets_its_way_out(command, arguments, message):
    assert re.search(message, command(*arguments, ok=False).err, flags=re.DOTALL)
    assert not Path("no.csv").exists()


@pytest.mark.slow
def test_a_named_model_fits_only_what_it_needs_and_a_pickle_from_elsewhere_is_fitted_again(project):
    vote = {"v": {"kind": "hard_vote", "members": ["a", "b"]}}
    project.study(models=project.noted("a", "b", "c"), ensembles=vote)
    predict = ("predict", "config/config.yaml", "data/plants.csv", "--output", "out.csv", "--model", "v")
    project.ensembench(*predict)
    assert set(project.fits()) == {"a", "b"}
    assert list(pd.read_csv(project / "out.csv")) == ["row", "prediction"]
    project.ensembench(*predict)
    assert project.fits() == []
    shutil.rmtree(project / trust.MADE_HERE)
    project.ensembench(*predict, "--force")
    assert project.fits() == ["a", "b"]


@pytest.mark.slow
def test_an_ensemble_is_served_with_exactly_the_members_that_it_was_scored_with(project):
    project.study(models=project.noted("a", "b", "bad"))
    project.write("bad.fault", "raise ValueError('no good')")
    project.snakemake(ok=False)
    export = ("export", "config/config.yaml", "--output", "m.joblib", "--model")
    assert "no good" in project.ensembench(*export, "bad", ok=False)
    project.write("b.fault", "raise MemoryError")
    assert "could not be fitted" in project.ensembench(*export, "soft_vote", ok=False)
    (project / "b.fault").unlink()
    project.ensembench(*export, "soft_vote")
    assert "Members: a (50%), b (50%)\n" in (project / "m.joblib.md").read_text()


@pytest.mark.slow
def test_when_nothing_beats_the_baseline_predict_warns_and_still_uses_a_model(project):
    project.study()
    frame = pd.read_csv(project / "data/plants.csv")
    project.write("data/plants.csv", frame.assign(thrives=np.resize(["Yes", "No"], 150)).to_csv(index=False))
    said = project.ensembench("predict", "config/config.yaml", "data/plants.csv", "--output", "out.csv")
    assert "no model is shown to beat the baseline" in said
    assert "150 predictions of a " in said


@pytest.mark.shared
def test_the_page_on_decisions_gives_a_cheaper_scored_file_with_reasons(project, repository, shared_data):
    shutil.copy(shared_data / "larger/open_payments.csv.gz", project.folder)
    page = (repository / "docs/decisions.md").read_text()
    said = project.call("bash", "-euc", "".join(re.findall(r"```sh\n(.*?)```", page, flags=re.DOTALL)))
    assert "threshold" in said
    new, scored = pd.read_csv(project / "new.csv"), pd.read_csv(project / "scored.csv")
    assert scored.payment_id.equals(new.payment_id)

    def cost(flagged):
        return np.where(scored.status == "allowed", 10 * ~flagged, flagged).sum()

    assert cost(scored.prediction == "allowed") < 0.8 * cost(scored.probability_allowed > 0.5)
    for (_, row), reason in zip(new.fillna("blank").iterrows(), scored.reason_1, strict=True):
        column, value = re.fullmatch(r"(\w+) = (.*?)…? \([+-][\d.e-]+\)", reason).groups()
        assert " ".join(row[column].split()).startswith(value)
