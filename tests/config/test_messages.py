import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensembench.config.load import load_study
from ensembench.config.models import ModelSettings
from ensembench.config.sweeps import variants
from ensembench.errors import SettingError, UserError
from ensembench.models.check import check_study

DATA = "datasets: {d: {source: iris}}\n"
TWO = DATA + "models: {tree: {kind: tree}, forest: {kind: random_forest}}\n"


def load(tmp_path, text):
    (tmp_path / "s.yaml").write_text(text)
    return load_study([tmp_path / "s.yaml"])


@pytest.mark.parametrize(
    ("text", "place", "hint"),
    [
        (DATA + "modls: {}", "modls", "'models'"),
        ("datasets: {d: {source: iris, traget: y}}", "datasets.d.traget", "'target'"),
        ("datasets: {d: {target: y}}", "datasets.d.source", "required"),
        ("datasets: {d: {source: iris, metric: acuracy}}", "datasets.d.metric", "'accuracy'"),
        (DATA + "models: {f: {kind: random_forrest}}", "models.f.kind", "'random_forest'"),
        (DATA + "models: {f: {kind: stacking}}", "models.f.kind", "under `ensembles`"),
        (DATA + "models: {f: {kind: bagging, base: {kind: KNN}}}", "models.f.base.kind", "'knn'"),
        (
            DATA + "models: {f: {kind: xgboost, params: {n_estimators: [1, 2]}}}",
            "params.n_estimators",
            "`grid`",
        ),
        (DATA + "models: {f: {kind: gbdt, grid: {max_iter: [5, null]}}}", "grid.max_iter", "whole number"),
        (DATA + "models: {f: tree}", "models.f", "key: value"),
        (DATA + "models: {baseline: {kind: tree}}", "models.baseline", "constant"),
        (
            TWO + "ensembles: {v: {kind: soft_vote, members: [tree, forst]}}",
            "ensembles.v.members",
            "'forest'",
        ),
        (
            TWO + "ensembles: {v: {kind: soft_vote, members: [tree], weights: [1, 2]}}",
            "v.weights",
            "one weight",
        ),
        (TWO + "ensembles: {v: {kind: median, passthrough: true}}", "ensembles.v.passthrough", "no such"),
        (TWO + "ensembles: {v: {kind: stacking}}\nsplit: {validation: 0}", "ensembles.v", "validation"),
        (DATA + "split: {folds: 1}", "split.folds", "2"),
        (DATA + "split: {validation: 1.5}", "split.validation", "share"),
        (DATA + "analyses: [importnce]", "analyses", "'importance'"),
        (DATA + "name: ../out", "name", "folders"),
        (DATA + "metric: logloss", "metric", "'log_loss'"),
        (DATA + "traget: y", "traget", "'target'"),
        (DATA + "margin: -1", "yaml: margin", "greater"),
        (DATA + "my_threshold: 3", "my_threshold", "`user`"),
        (TWO + "reference: forst", "reference", "'forest'"),
        (TWO + "extra_models: {tree: {kind: knn}}", "extra_models.tree", "Rename"),
        (DATA + "seed: 1\nseed: 2", "line 3", "duplicate"),
    ],
)
def test_a_fault_is_told_with_its_place_and_a_way_out(tmp_path, text, place, hint):
    with pytest.raises(UserError) as raised:
        load(tmp_path, text)
    assert f"{place}: " in str(raised.value)
    assert hint in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("model", "place", "hint"),
    [
        ("{kind: random_forest, params: {n_estimator: 5}}", "params.n_estimator", "'n_estimators'"),
        ("{kind: xgboost, params: {max_dept: 5}}", "params.max_dept", "'max_depth'"),
        ("{kind: lightgbm, params: {num_leafs: 5}}", "params.num_leafs", "'num_lea"),
        ("{kind: tree, params: {max_depth: -1}}", "params", "max_depth"),
        ("{kind: tree, grid: {max_dept: [1]}}", "grid.max_dept", "'max_depth'"),
        ("{kind: bagging, base: {kind: knn, params: {k: 3}}}", "base.params.k", "knn has no"),
        ("{kind: sklearn.naive_bayes.GausianNB}", "kind", "'GaussianNB'"),
        ("{kind: nowhere.Model}", "kind", "cannot import nowhere"),
        ("{kind: sklearn.preprocessing.StandardScaler}", "kind", "predict"),
    ],
)
def test_parameters_are_checked_against_their_library(tmp_path, model, place, hint):
    with pytest.raises(SettingError) as raised:
        check_study(load(tmp_path, f"{DATA}models: {{m: {model}}}"))
    assert raised.value.place == f"models.m.{place}"
    assert hint in raised.value.message


def test_a_missing_catboost_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(__import__("sys").modules, "catboost", None)
    with pytest.raises(SettingError, match="pip install catboost"):
        check_study(load(tmp_path, DATA + "models: {m: {kind: catboost}}"))


def test_values_are_read_as_people_type_them(tmp_path):
    text = "datasets: {d: {source: t.csv, target: no, drop: 2020}}\n"
    study = load(tmp_path, text + "models: {m: {kind: bagging, params: {a: 1e-3, b: None, c: no}}}")
    assert (study.name, study.datasets["d"].target, study.datasets["d"].drop) == ("s", "no", ("2020",))
    assert study.models["m"].params == {"a": 0.001, "b": None, "c": False}


@pytest.mark.parametrize("name", ["config", "classics", "mnist"])
def test_the_shipped_studies_are_valid(repository, name):
    study = load_study([repository / f"config/{name}.yaml"])
    check_study(study)
    assert study.datasets


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 20), st.integers(1, 50), st.booleans())
def test_a_random_search_stays_in_range_and_a_larger_budget_keeps_its_draws(seed, budget, low, log):
    space = {"n": {"low": low, "high": 2 * low, "log": log}, "x": {"low": 0.1, "high": 1.0}}
    few, more = (
        variants(ModelSettings(kind="tree", tune={"random": space, "budget": size}), seed)
        for size in (budget, 30)
    )
    assert more[: len(few)] == few
    assert all(
        type(drawn["n"]) is int and low <= drawn["n"] <= 2 * low and 0.1 <= drawn["x"] <= 1 for drawn in more
    )


def test_dataset_settings_can_be_given_once(tmp_path):
    datasets = "datasets: {a: {source: a.csv}, b: {source: b.csv, target: z, metric: brier}}\n"
    study = load(tmp_path, datasets + "target: y\ndrop: id\nmetric: [log_loss, mae]")
    a, b = study.datasets.values()
    assert (a.target, b.target, a.drop, b.drop) == ("y", "z", ("id",), ("id",))
    assert (study.metric, a.metric, b.metric) == (("log_loss", "mae"), None, "brier")


def test_extra_models_join_the_default_line_up_and_can_be_the_reference(tmp_path):
    vote = "extra_ensembles: {v: {kind: soft_vote, members: [mine, tree]}}\n"
    study = load(tmp_path, DATA + vote + "extra_models: {mine: {kind: knn}}\nreference: mine")
    assert (study.models, list(study.own_models)) == (None, ["mine"])
    assert list(study.ensembles_for(study.datasets["d"])) == ["v"]


def test_users_own_keys_change_nothing_in_the_study(tmp_path):
    assert load(tmp_path, DATA + "user: {a: [1]}").model_dump() == load(tmp_path, DATA).model_dump()


def aliases(join):
    return "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {join([f'*a{n}'] * 9)}\n" for n in range(10))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (aliases(lambda names: f"[{','.join(names)}]").encode(), "aliases"),
        (aliases(lambda names: f"{{<<: [{','.join(names)}]}}").encode(), "aliases"),
        (b"seed: &a [*a]", "nested"),
        (b"seed: " + b"[" * 1000 + b"]" * 1000, "nested"),
        (b"seed: " + b"{a: " * 60 + b"1" + b"}" * 60, "nested"),
        ("seed: 1\ndescription: café".encode("cp1252"), "line 2: this is not UTF-8"),
        (b"description: 2024-13-45", "quotes"),
        (b"#" * 2_000_001, "larger"),
    ],
    ids=range(8),
)
def test_a_yaml_file_past_the_limits_or_not_in_unicode_is_refused(tmp_path, content, cause):
    (tmp_path / "s.yaml").write_bytes(content)
    with pytest.raises(UserError, match=f"s.yaml: .*{cause}"):
        load_study([tmp_path / "s.yaml"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_aliases_and_any_unicode_are_read(tmp_path, encoding):
    text = "datasets: {a: &a {source: é.csv, target: no}, b: {<<: *a, source: b.csv}}"
    (tmp_path / "s.yaml").write_text(text, encoding)
    a, b = load_study([tmp_path / "s.yaml"]).datasets.values()
    assert (a.source, b.target) == ("é.csv", "no")
