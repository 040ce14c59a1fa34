"""Judges stored samples by the rule of release 0.2.0, whose `src` must be on PYTHONPATH.

python benchmarks/verdict_released.py FOLDER
"""

import json
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ensembench.outcomes import Outcome, Prediction
from ensembench.stats.evaluate import evaluate
from ensembench.trial import Entry, Trial

from ensembench.data.table import Table
from ensembench.metrics import METRICS
from ensembench.splits.split import Split

REPEATS = 3


def judge(sample: dict[str, Any]) -> dict[str, Any] | None:
    metric, classes = sample["metric"]["name"], sample["metric"]["classes"]
    if metric not in METRICS:
        return None
    none, task = np.arange(0), "classification" if classes else "regression"
    table = Table(
        np.zeros((len(sample["table"]["target"]), 0)),
        (),
        target_name="y",
        task=task,
        classes=classes,
        **sample["table"],
    )
    splits = [
        Split(0, np.arange(others), none, test, None)
        for others, test, repeat in sample["splits"]
        if repeat < REPEATS
    ]
    seconds = (1.0,) * len(splits)
    entries = [
        Entry(
            name,
            name,
            "single",
            tuple(Outcome(predictions={"test": Prediction(**own)}) for own in model["tested"][: len(splits)]),
            seconds,
            seconds,
        )
        for name, model in sorted(sample["models"].items())
    ]
    evaluation = evaluate(Trial("", "", table, tuple(splits), metric, None, 0, tuple(entries)))
    kept = (evaluation.winner, *evaluation.rivals)
    return {
        "worse": [own.name for own in evaluation.ranked if own.name not in kept],
        "learnt": bool(evaluation.beats_baseline),
    }


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).rglob("*.pickle")):
        if not (verdicts := path.with_suffix(".json")).exists():
            verdicts.write_text(
                json.dumps({metric: judge(own) for metric, own in pickle.loads(path.read_bytes()).items()})
            )
