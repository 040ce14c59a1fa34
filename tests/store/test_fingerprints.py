"""A key covers the code that its step runs, and no other."""

import shutil
import sys
from types import SimpleNamespace

import pytest

from ensembench.config.study import Study
from ensembench.execution import worker
from ensembench.pipeline import step_code, steps
from ensembench.pipeline.dataset_plan import Context
from ensembench.pipeline.plan import StudyPlan
from ensembench.store import fingerprints, user_code
from ensembench.store.fingerprints import Fingerprints
from ensembench.store.outline import source_digest

STUDY = {
    "datasets": {"wine": {"source": "wine"}},
    "split": {"folds": 2, "repeats": 1},
    "models": {kind: {"kind": kind} for kind in ("tree", "xgboost", "lightgbm")},
    "ensembles": {kind: {"kind": kind, "members": ["tree", "lightgbm"]} for kind in ("greedy", "soft_vote")},
}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A copy of the package to edit, and the keys that it gives. The table is prepared once."""
    folder = tmp_path_factory.mktemp("keys")
    shutil.copytree(fingerprints.PACKAGE, folder / "ensembench")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(fingerprints, "PACKAGE", folder / "ensembench")

        def plan():
            context = Context(Study.model_validate(STUDY), lambda path: (folder / path).exists())
            found = StudyPlan(folder / "study.yaml", context)
            for job in found.awaited:
                worker.store(folder / job.path, job.step(*job.arguments.values(), 1))
            return plan() if found.awaited else found.datasets["wine"]

        def keys():
            planned = plan()
            found = {name: model.folder for name, model in planned.models.items()}
            return found | {
                "scores": planned.evaluation_job.code.code,
                "figures": planned.figures[0].code.code,
            }

        yield SimpleNamespace(package=folder / "ensembench", plan=plan, keys=keys, first=keys())


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("models/fit.py", '"""', '# A comment.\n"""Other words. ', ""),
        ("config/metrics.py", "METRICS = {", 'METRICS = {\n    "own": None,', ""),
        ("config/kinds.py", "MODEL_KINDS = {", 'MODEL_KINDS = {\n    "own": None,', ""),
        ("config/costs.py", "return 0.0", "return 1.0", ""),
        ("models/adapters/xgb.py", "\ndef fit(", "\ndef fit(edited, ", "xgboost"),
        ("models/adapters/lgbm.py", "\ndef fit(", "\ndef fit(edited, ", "lightgbm greedy soft_vote"),
        ("ensembles/selection.py", "\ndef greedy(", "\ndef greedy(edited, ", "greedy"),
        (
            "models/fit.py",
            "\ndef fit(",
            "\ndef fit(edited, ",
            "baseline tree xgboost lightgbm greedy soft_vote",
        ),
        ("report/figures/draw.py", "\ndef draw(", "\ndef draw(edited, ", "figures"),
    ],
)
def test_an_edit_changes_the_keys_of_just_the_steps_that_run_it(copy, monkeypatch, file, old, new, changed):
    monkeypatch.setattr(step_code, "CHOICES", step_code.CHOICES | {"own"})
    path = copy.package / file
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    try:
        now = copy.keys()
    finally:
        path.write_text(text)
    found = {name for name, key in now.items() if key != copy.first[name]}
    assert found - ({"scores", "figures"} if '"own"' in new else set()) == set(changed.split())


def test_a_library_counts_only_for_the_models_that_use_it(copy):
    models = copy.plan().models
    extra = {"xgboost", "lightgbm", "catboost", "pandas", "matplotlib", "pydantic"}
    used = {name: extra & model.ingredients.keys() for name, model in models.items() if not model.members}
    assert used == {"baseline": set(), "tree": set(), "xgboost": {"xgboost"}, "lightgbm": {"lightgbm"}}
    assert {"numpy", "scikit-learn"} <= models["tree"].ingredients.keys()


def test_every_python_gives_a_source_the_same_digest():
    source = b'''
class A(B, c=1): pass
def f(a, *, b=-1.5, c=None):
    """Words."""
    match a:
        case [1, *rest] | {"k": rest}:
            return f"{a!r:>{b}} \\xe9{{" "z", u"x", (lambda: ...)
    try:
        return [x for x in a[1:] if x]
    except ValueError:
        pass
'''
    assert source_digest(source) == "9b377af94015fa46"


@pytest.mark.parametrize(
    ("path", "files"),
    [
        (
            "code.model.Own",
            {"code/__init__.py": "", "code/model.py": "from code import part", "code/part.py": ""},
        ),
        ("lab.deep.model.Own", {"lab/deep/model.py": "from ..part import x", "lab/part.py": "import scipy"}),
        ("model.Own", {"model.py": "def later():\n    import part", "part.py": ""}),
    ],
)
def test_a_users_key_follows_the_files_that_it_imports(tmp_path, monkeypatch, path, files):
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    first = Fingerprints().of(steps.check, [path])
    assert set(first.user_files) == {tmp_path / name for name in files}
    part = tmp_path / list(files)[-1]
    part.write_text(part.read_text() + "\n# A comment.")
    assert Fingerprints().of(steps.check, [path]).code == first.code
    part.write_text("x = 2")
    assert Fingerprints().of(steps.check, [path]).code != first.code


def test_files_that_would_hide_a_library_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    for name in ("secrets.py", "xgboost.py", "mine.py"):
        (tmp_path / name).touch()
    assert user_code.shadowing_files() == ["secrets.py", "xgboost.py"]
    assert user_code.follow("xgboost.XGBClassifier") == ([], {"xgboost"})
