"""Whole studies through plain Snakemake: python benchmarks/studies.py [STUDY ...]

Overhead is the wall time over the sum of the models' own fit and predict times, divided by the cores.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from harness import CORES, HERE, SHARED, fresh_folder, run_study, snakemake

from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.ensembles import SHAREABLE_STACK
from ensembench.config.load import read_yaml


def with_default_line_up(name: str, target: str) -> dict[str, Any]:
    return {"datasets": {name: {"source": str(SHARED / f"tables/{name}.csv.gz"), "target": target}}}


STUDIES = {
    "default": read_yaml(HERE.parent / "config/config.yaml"),
    "adult": with_default_line_up("adult", "income"),
    # 10,000 fits: the baseline and 39 trees, on 50 splits of 5 tables.
    "many": {
        "datasets": {
            f"moons_{seed}": {"source": "moons", "params": {"random_state": seed}} for seed in range(5)
        },
        "split": {"folds": 10, "repeats": 5},
        "models": {"tree": {"kind": "tree", "grid": {"min_samples_leaf": list(range(1, 40))}}},
        "ensembles": {},
    },
}


def fit_seconds(folder: Path) -> pd.Series:
    """By model. An ensemble's row would count its members again."""
    timings = pd.read_csv(folder / "reports/study/timings.csv")
    models = timings[~timings.model.isin([*ENSEMBLE_KINDS, SHAREABLE_STACK])]
    return (models.fit_seconds + models.predict_seconds).groupby(models.model).sum()


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        folder = fresh_folder("studies", name)
        (folder / "study.yaml").write_text(json.dumps(STUDIES[name] | {"name": "study"}))
        if name == "many":
            snakemake(folder, "split_all")
            print(f"{name:9} plan      {snakemake(folder, '--dry-run')}")
        cold = snakemake(folder)
        seconds = fit_seconds(folder)
        print(f"{name:9} cold      {cold}  overhead {cold.wall * CORES / seconds.sum():.2f}", end="")
        print(f", {seconds.idxmax()} takes {seconds.max() / seconds.sum():.0%} of the fitting")
        if name == "default":
            earlier = run_study(fresh_folder("studies", "release"), STUDIES[name], released=True)
            print(f"{name:9} 0.2.0     {earlier}")
        print(f"{name:9} repeat    {snakemake(folder)}")
        for step in ("evaluate", "draw"):
            for path in (folder / "results/study" / step).glob("*/*"):
                path.unlink()
        (folder / "reports/study/provenance.json").unlink()
        print(f"{name:9} reporting {snakemake(folder)}", flush=True)
