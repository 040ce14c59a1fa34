"""Whole studies through each interface, and `predict`: python benchmarks/scaling.py [CASE ...]

A study has every kind of model and ensemble, and every analysis of LightGBM, on one split.
`predict` applies the stack to as many rows as the table has.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from cases import CASES, Case
from harness import CORES, ensembench, fresh_folder, measure, snakemake

from ensembench.config.base import ANALYSES
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS

PREDICT = (
    "predict",
    "study.yaml",
    "../0.csv",
    "--output",
    "out.csv",
    "--dataset",
    "d0",
    "--model",
    "stacking",
)
RUN_IN_PYTHON = f"import ensembench; assert not ensembench.run('study.yaml', cores={CORES}).failures"
PREDICT_IN_PYTHON = """
import ensembench, pandas
ensembench.load("study").model("stacking", "d0").predict(pandas.read_csv("../0.csv"))
"""


def study_of(case: Case) -> dict[str, Any]:
    return {
        "name": "study",
        "datasets": {
            f"d{seed}": {"source": f"../{seed}.csv", "target": "y"} for seed in range(case.datasets)
        },
        "split": {"test": 0.2},
        "models": case.models(),
        "ensembles": {kind: {"kind": kind} for kind in ENSEMBLE_KINDS},
        "analyses": {name: {"models": ["lightgbm"]} for name in ANALYSES},
    }


def time_interfaces(case: Case) -> dict[str, float]:
    def project(name: str) -> Path:
        folder = fresh_folder("scaling", name)
        (folder / "study.yaml").write_text(json.dumps(study_of(case)))
        return folder

    tables = fresh_folder("scaling")
    for seed in range(case.datasets):
        case.frame(seed).to_csv(tables / f"{seed}.csv", index=False)
    plain, command, python = map(project, ("snakemake", "command", "python"))
    usage = snakemake(plain)
    return {
        "snakemake": usage.wall,
        "megabytes": usage.megabytes,
        "command": ensembench(command, "run", "study.yaml").wall,
        "python": measure([sys.executable, "-c", RUN_IN_PYTHON], python).wall,
        "again": snakemake(plain).wall,
        "first predict": ensembench(command, *PREDICT).wall,
        "next predict": ensembench(command, *PREDICT).wall,
        "in python": measure([sys.executable, "-c", PREDICT_IN_PYTHON], command).wall,
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        print(pd.DataFrame({name: time_interfaces(CASES[name])}).T.round(1).to_string(), flush=True)
