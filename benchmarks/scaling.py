"""How time grows with ten times the rows, columns or classes: python benchmarks/scaling.py [parts|interfaces]

`parts` times each kind, analysis, reader and report step in one process, on one thread.
`interfaces` times whole studies through Snakemake, the command line and Python, and `predict`.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import CORES, ensembench, fresh_folder, measure
from sklearn.datasets import make_classification
from studies import snakemake
from threadpoolctl import threadpool_limits

from ensembench.config.base import ANALYSES
from ensembench.config.dataset import SplitSettings, TableSettings
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.models import EnsembleSettings, ModelSettings
from ensembench.config.recipes import make_mix, make_recipe
from ensembench.data.prepare import prepare
from ensembench.ensembles.combine import run_ensemble
from ensembench.models.record import run_model
from ensembench.report.figures.draw import draw
from ensembench.splits.make import make_splits
from ensembench.stats.evaluate import evaluate
from ensembench.trial import Entry, Trial

SHAPES = {
    "base": (1000, 10, 3),
    "rows": (10_000, 10, 3),
    "columns": (1000, 100, 3),
    "classes": (1000, 10, 30),
}
WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
}


def make_frame(rows: int, columns: int, classes: int, seed: int = 0) -> pd.DataFrame:
    values, labels = make_classification(rows, columns, n_informative=7, n_classes=classes, random_state=seed)
    return pd.DataFrame(values.round(4)).add_prefix("x").assign(y=np.char.add("c", labels.astype(str)))


def timed_parts(frame: pd.DataFrame, folder: Path) -> Iterator[tuple[str, float]]:
    seconds: dict[str, float] = {}

    def timed(name: str, work: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        result = work()
        seconds[name] = time.perf_counter() - began
        return result

    for suffix, write in WRITERS.items():
        write(frame, folder / f"table.{suffix}")
        settings = TableSettings(source=str(folder / f"table.{suffix}"), target="y")
        table = timed(f"read {suffix}", partial(prepare, settings, 0, folder)).table
    splits = make_splits(table, SplitSettings(test=0.2), 0)
    recipes = {
        kind: make_recipe(ModelSettings(kind=kind), table.task) for kind in MODEL_KINDS if kind != "catboost"
    }
    outcomes = {
        kind: timed(kind, partial(run_model, own, table, splits[0], True))[0] for kind, own in recipes.items()
    }
    for kind in ENSEMBLE_KINDS:
        mix = make_mix(EnsembleSettings(kind=kind), table.task, "accuracy", None)
        timed(kind, partial(run_ensemble, mix, list(outcomes.values()), table, splits[0], True))
    for name in ANALYSES:
        analyse = import_module(f"ensembench.analyses.{name}").analyse
        timed(name, partial(analyse, recipes["tree"], table, splits, "accuracy", None))
    entries = tuple(
        Entry(
            kind, kind, "baseline" if kind == "baseline" else "learner", (own,), (own.fit_seconds,), (0.01,)
        )
        for kind, own in sorted(outcomes.items())
    )
    evaluation = timed(
        "evaluate", partial(evaluate, Trial("t", "", table, splits, "accuracy", None, 0, entries))
    )
    timed("draw", partial(draw, evaluation))
    yield from seconds.items()


def parts() -> None:
    warnings.simplefilter("ignore")
    folder = fresh_folder("scaling")
    with threadpool_limits(1):
        dict(timed_parts(make_frame(200, 10, 3), folder))  # Pays for the imports.
        seconds = pd.DataFrame(
            {name: dict(timed_parts(make_frame(*shape), folder)) for name, shape in SHAPES.items()}
        )
    factors = seconds.div(seconds.base, axis=0).drop(columns="base").round(1).add_prefix("x10 ")
    print(factors.assign(**{"base seconds": seconds.base.round(3)}).to_string())


def interfaces() -> None:
    """Cheap models, so that what is timed is the workflow."""
    cases = {"base": (1000, 1, 4), "10x models": (1000, 1, 40), "10x datasets": (1000, 10, 4)}
    cases |= {f"{rows:,} rows": (rows, 1, 4) for rows in (100_000, 1_000_000)}
    for name, (rows, datasets, models) in cases.items():
        study = {
            "name": "study",
            "datasets": {f"d{seed}": {"source": f"../{seed}.csv", "target": "y"} for seed in range(datasets)},
            "split": {"repeats": 1},
            "models": {"linear": {"kind": "linear", "grid": {"C": np.geomspace(1e-4, 1, models).tolist()}}},
        }
        tables, usages = fresh_folder("scaling"), {}
        for seed in range(datasets):
            make_frame(rows, 10, 3, seed).to_csv(tables / f"{seed}.csv", index=False)
        python = [sys.executable, "-c", f"import ensembench; ensembench.run('study.yaml', cores={CORES})"]
        for interface, start in {
            "snakemake": snakemake,
            "python": partial(measure, python),
            "command": lambda folder: ensembench(folder, "run", "study.yaml"),
        }.items():
            folder = fresh_folder("scaling", interface)
            (folder / "study.yaml").write_text(json.dumps(study))
            usages[interface] = start(folder)
        for turn in ("first predict", "next predict"):
            usages[turn] = ensembench(
                folder, "predict", "study.yaml", "../0.csv", "-o", "p.csv", "--dataset", "d0"
            )
        print(name, *(f"\n  {interface:14}{usage}" for interface, usage in usages.items()), flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ["parts", "interfaces"]:
        {"parts": parts, "interfaces": interfaces}[chosen]()
