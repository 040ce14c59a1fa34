import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from ensembench.config.models import ModelSettings
from ensembench.config.recipes import make_recipe
from ensembench.data.table import Feature, Table
from ensembench.models.fit_split import run_model
from ensembench.splits.split import Fold, Split

REPOSITORY = Path(__file__).parents[1]
TASKS = ("binary", "multiclass", "regression")


class Lab:
    """Fits models in this process, on arrays."""

    @staticmethod
    def table(values, target, levels=None, **fields):
        values, target = np.asarray(values, dtype=float), np.asarray(target)
        features = tuple(
            Feature(f"x{n}", f"x{n}", tuple(map(str, range(count))) if count else None)
            for n, count in enumerate(levels or [0] * values.shape[1])
        )
        if target.dtype.kind == "f":
            return Table(values, features, target, "y", "regression", **fields)
        return Table(
            values,
            features,
            target,
            "y",
            "classification",
            tuple(map(str, range(target.max() + 1))),
            **fields,
        )

    @classmethod
    def mixed(cls, task, rows=240, **fields):
        """Numbers and a category, with blanks in both, and a target that depends on both."""
        rng = np.random.default_rng(1)
        values = np.column_stack([rng.normal(size=(rows, 3)), rng.integers(4, size=rows)])
        signal = values[:, 0] + 0.5 * values[:, 1] + np.array([-1, 1, 0, 2])[values[:, 3].astype(int)]
        signal += rng.normal(scale=0.2, size=rows)
        values[rng.random(values.shape) < 0.03] = np.nan
        cuts = {"binary": [0.5], "multiclass": [-0.2, 1.2]}.get(task)
        return cls.table(values, np.digitize(signal, cuts) if cuts else signal, [0, 0, 0, 4], **fields)

    @staticmethod
    def split(train, test, validation=(), seed=0):
        train = np.asarray(train)
        cut = len(train) * 7 // 8
        return Split(
            seed, train, np.asarray(validation, dtype=int), np.asarray(test), Fold(train[:cut], train[cut:])
        )

    @classmethod
    def thirds(cls, table):
        rows = np.arange(len(table.target))
        return cls.split(
            rows[: len(rows) * 3 // 5],
            rows[len(rows) * 4 // 5 :],
            rows[len(rows) * 3 // 5 : len(rows) * 4 // 5],
        )

    @staticmethod
    def recipe(table, kind, **settings):
        return make_recipe(ModelSettings(kind=kind, **settings), table.task)

    @classmethod
    def fit(cls, table, split, kind, is_first=False, **settings):
        return run_model(cls.recipe(table, kind, **settings), table, split, is_first)[0]


@pytest.fixture(scope="session")
def lab():
    return Lab


@pytest.fixture(params=TASKS)
def task(request):
    return request.param


ESTIMATORS = '''
import os, pathlib, time
import numpy as np
from sklearn.tree import DecisionTreeClassifier


class Noted(DecisionTreeClassifier):
    """A tree that notes each of its fits, and misbehaves when a file tells it to."""

    def __init__(self, tag="noted", max_depth=3, pause=0.0, random_state=None):
        super().__init__(max_depth=max_depth, random_state=random_state)
        self.tag, self.pause = tag, pause

    def fit(self, X, y):
        with open("fits.txt", "a") as notes:
            print(self.tag, os.getpid(), file=notes)
        time.sleep(self.pause)
        if (order := pathlib.Path(f"{self.tag}.fault")).exists():
            exec(order.read_text())
        return super().fit(X, y)
'''


class Project:
    """A user's folder, in which the real commands run."""

    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_NO_ANALYTICS": "1",
            "DVC_SITE_CACHE_DIR": str(folder.parent / "dvc-site"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.env |= {
            f"GIT_{who}_{what}": "tests" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
        }
        folder.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, path):
        return self.folder / path

    def write(self, path, text):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_text(text, encoding="utf-8")

    def add_table(self, path="data/plants.csv", rows=150, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["height", "width", "depth"])
        frame["soil"] = rng.choice(["clay", "sand", "peat"], rows)
        signal = frame.height + (frame.soil == "peat") + rng.normal(scale=0.5, size=rows)
        frame["thrives"] = np.where(signal > 0.3, "Yes", "No")
        self.write(path, frame.to_csv(index=False))
        return frame

    def study(self, path="config/config.yaml", **settings):
        """A small study of `plants`, with `settings` laid over it."""
        if not (self / "data/plants.csv").exists():
            self.add_table()
            self.write("mine.py", ESTIMATORS)
        study = {
            "name": "s",
            "datasets": {"plants": {"source": "data/plants.csv", "target": "thrives"}},
            "split": {"folds": 3, "repeats": 1},
            "models": self.noted("a"),
        }
        (self / path).parent.mkdir(exist_ok=True)
        YAML().dump(study | settings, self / path)

    @staticmethod
    def noted(*tags, **params):
        return {tag: {"kind": "mine.Noted", "params": {"tag": tag, **params}} for tag in tags}

    def fits(self):
        """The tags of the fits since the last call."""
        notes = self / "fits.txt"
        lines = notes.read_text().splitlines() if notes.exists() else []
        notes.unlink(missing_ok=True)
        return sorted(line.split()[0] for line in lines)

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, text=True, start_new_session=True, **pipes
        )

    def call(self, *command, ok=True):
        process = self.start(*map(str, command))
        said = process.communicate(timeout=900)[0]
        assert (process.returncode == 0) == ok, said
        assert "Traceback" not in said, said
        return said

    def snakemake_command(self, *arguments, cores=2):
        where = () if (self / "Snakefile").exists() else ("--snakefile", str(REPOSITORY / "Snakefile"))
        return "snakemake", *arguments, *where, "--cores", str(cores)

    def snakemake(self, *arguments, cores=2, ok=True):
        return self.call(*self.snakemake_command(*arguments, cores=cores), ok=ok)

    def ensembench(self, *arguments, ok=True):
        return self.call("ensembench", *arguments, ok=ok)

    def table(self, name, study="s"):
        return pd.read_csv(self / f"reports/{study}/{name}.csv", keep_default_na=False, na_values=[""])

    def report(self, study="s"):
        folder = self / "reports" / study
        return {
            str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()
        }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "café projet")


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("own") / "project")


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY


@pytest.fixture(scope="session")
def shared_data():
    folder = REPOSITORY.parent / "shared" / "data"
    assert folder.is_dir(), f"These tests need the tables in {folder}."
    return folder
