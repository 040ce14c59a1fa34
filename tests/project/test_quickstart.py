from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ensembench.config.load import load_study, read_yaml
from ensembench.errors import UserError
from ensembench.project.quickstart import default_name, parse_settings, write_config


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_setting_reaches_its_section():
    options = {"analyses": ["importance"], "ensembles": {}, "budget": 60, "reference": "mine", "folds": 3}
    options |= {"target": "y", "metric": "brier", "description": "Two\nlines", "group": None}
    options |= parse_settings(["extra_models.mine={kind: knn}", "split.repeats=2", "user.a=[1, 2]"])
    study = load_study([write_config("t", "t.csv", ["tree,linear"], options)])
    assert (list(study.analyses), study.ensembles, study.budget) == (["importance"], {}, 60)
    assert (list(study.own_models), study.reference) == (["tree", "linear", "mine"], "mine")
    assert (study.split.folds, study.split.repeats, study.user) == (3, 2, {"a": [1, 2]})
    assert (study.description, study.datasets["t"].metric) == ("Two\nlines", "brier")


def test_a_suite_is_named_after_its_folder_and_its_metric_holds_where_it_applies():
    Path("tables").mkdir()
    assert default_name("tables/*.csv") == "tables"
    study = load_study([write_config("t", "tables/*.csv", None, {"metric": "log_loss"})])
    assert (study.metric, study.datasets["t"].metric) == (("log_loss",), None)


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(max_size=8) | st.sampled_from(["no", "Yes", "1:30", "1e3", "null", "True", "a: b #c", "0o7"]))
def test_any_text_reads_back_the_same_for_us_and_for_snakemake(text):
    path = write_config("t", "t.csv", None, {"target": text, "drop": [text]})
    expected = {"source": "t.csv", "target": text, "drop": [text]}
    assert read_yaml(path)["datasets"]["t"] == yaml.safe_load(path.read_bytes())["datasets"]["t"] == expected


@pytest.mark.parametrize(
    "other",
    [{"ensembles": {}}, {"budget": 5}, {"folds": 2}, {"models": {"tree": {"kind": "tree", "timeout": 1}}}],
)
def test_an_edited_study_is_kept_and_never_run_in_place_of_another(other):
    path = write_config("t", "t.csv", ["tree"], {"drop": ["a"]})
    path.write_text(edited := path.read_text() + "timeout: 9\n")
    write_config("t", "t.csv", ["tree"], {"drop": "a"})
    with pytest.raises(UserError, match=f"its `{next(iter(other))}` is not"):
        write_config("t", "t.csv", None, other)
    assert path.read_text() == edited
