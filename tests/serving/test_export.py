import copy
import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest

from ensembench.serving.carried_code import sources_of
from ensembench.serving.export import write_model
from ensembench.serving.portable import bundle
from ensembench.serving.privacy import members_with_rows

FILE = Path("model.joblib")
LOAD = """
import json, pickle, sys
for name in ("ensembench", "shop", "pydantic", "snakemake", "dvc", "ruamel", "matplotlib", "xgboost", "shap"):
    sys.modules[name] = None
import joblib, pandas
model = pickle.loads(pickle.dumps(joblib.load("model.joblib")))
print(json.dumps(model.predict(pandas.read_pickle("rows.pickle")).tolist()))
"""
SHOP = {
    "shop/__init__.py": "",
    "shop/scale.py": "def doubled(values):\n    return 2 * values\n",
    "shop/models.py": """
import shop.scale
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

class Doubling(Ridge):
    def fit(self, X, y):
        return super().fit(shop.scale.doubled(X), y)

    def predict(self, X):
        from .scale import doubled

        return super().predict(doubled(X))

class Remembering(Ridge):
    def fit(self, X, y):
        self.seen_ = X
        return super().fit(X, y)

def neighbours():
    class Local(KNeighborsRegressor):
        pass

    return make_pipeline(FunctionTransformer(lambda X: X + 1), Local())
""",
}


@pytest.fixture
def shop(folder, monkeypatch):
    (folder / "shop").mkdir()
    for name, source in SHOP.items():
        (folder / name).write_text(source)
    monkeypatch.syspath_prepend(folder)
    yield
    for name in ("shop", "shop.scale", "shop.models"):
        sys.modules.pop(name, None)


def loaded_elsewhere(python, rows):
    rows.to_pickle("rows.pickle")
    done = subprocess.run([python, "-I", "-c", LOAD], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_export_predicts_the_same_without_ensembench_or_the_users_module(serve, houses, shop):
    model, rows = serve(houses(), "shop.models.Doubling", "lightgbm", ensemble="soft_vote"), houses(20, 1)
    write_model(model, FILE)
    assert loaded_elsewhere(sys.executable, rows) == model.predict(rows).tolist()
    needed = {line.partition("==")[0] for line in Path(f"{FILE}.requirements.txt").read_text().splitlines()}
    light = {"cloudpickle", "joblib", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "threadpoolctl"}
    assert needed == light | {"lightgbm"}
    assert joblib.load(FILE).card == Path(f"{FILE}.md").read_text()
    assert "source of shop, shop.models and shop.scale." in model.card
    content = gzip.decompress(FILE.read_bytes())
    for secret in (*houses().advert, *houses().house_id, str(Path.cwd()), sys.prefix):
        assert secret.encode() not in content


@pytest.mark.parametrize(
    "kind", ["tree", "bagging", "random_forest", "adaboost", "gbdt", "xgboost", "svm", "knn", "mlp"]
)
def test_each_kind_carries_all_the_source_that_it_needs_and_no_bytecode(serve, houses, kind):
    frame = houses(80).drop(columns="advert")
    few = {"gbdt": {"max_iter": 3}, "mlp": {"max_iter": 3}, "tree": {}, "svm": {}, "knn": {}}
    model = serve(frame.assign(y=frame.y > 240), kind, params=few.get(kind, {"n_estimators": 3}))
    packed = bundle(model)
    np.testing.assert_array_equal(packed.load().predict_proba(frame), model.predict_proba(frame))
    assert not packed.has_bytecode
    assert not packed.libraries & {"pydantic", "ruamel", "lightgbm", "catboost", "matplotlib"}
    assert members_with_rows(model.final) == [kind] * (kind in ("svm", "knn"))


@pytest.mark.parametrize(
    ("name", "holds"), [("Doubling", False), ("Remembering", True), ("neighbours", True)]
)
def test_training_rows_are_found_in_a_users_estimator(serve, houses, shop, name, holds):
    model = serve(houses(80).drop(columns="advert"), f"shop.models.{name}")
    assert bool(members_with_rows(model.final)) == holds
    assert bundle(model).has_bytecode == (name == "neighbours")
    rows = houses(5, 1)
    np.testing.assert_array_equal(bundle(model).load().predict(rows), model.predict(rows))


def test_a_model_survives_copying_and_plain_pickle(vote, houses):
    rows = houses(5, 1)
    again = copy.deepcopy(pickle.loads(pickle.dumps(vote)))
    np.testing.assert_array_equal(again.predict(rows), vote.predict(rows))


def test_only_the_definitions_that_are_reached_are_carried():
    found = sources_of([("ensembench.errors", "SettingError")])
    assert "class UserError" in found.modules["ensembench.errors"]
    assert "difflib" not in found.modules["ensembench.errors"]
    assert not found.libraries


@pytest.mark.services
def test_an_export_works_in_a_new_environment_of_only_its_requirements(vote, houses):
    write_model(vote, FILE)
    uv, python = [sys.executable, "-m", "uv", "--quiet"], "new/bin/python"
    subprocess.run([*uv, "venv", "--python", sys.executable, "new"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "-r", f"{FILE}.requirements.txt"], check=True)
    assert loaded_elsewhere(python, houses(20, 1)) == vote.predict(houses(20, 1)).tolist()
