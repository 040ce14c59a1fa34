"""This version against 0.2.0, each in its own environment: python benchmarks/against_release.py [CASE ...]

The awkward shapes use each version's default line-up. `fixed` names its models, to show the workflow's cost.
"""

import json
import sys
from functools import partial
from typing import Any

import pandas as pd
from harness import ensembench, fresh_folder
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

NEW_ROWS = 2000
generate = partial(make_classification, n_informative=12, n_clusters_per_class=1, random_state=0)
FIXED = {
    "split": {"repeats": 3},
    "models": {kind: {"kind": kind} for kind in ("tree", "bagging", "random_forest", "gbdt", "linear")},
}
CASES: dict[str, tuple[int, int, int, dict[str, Any]]] = {
    "fixed": (2000, 20, 2, FIXED),
    "wide": (200, 20_000, 2, {}),
    "classes": (6000, 20, 300, {}),
    "long": (200_000, 20, 2, {}),
}


def compare(name: str) -> None:
    rows, columns, classes, settings = CASES[name]
    values, labels = generate(rows + NEW_ROWS, columns, n_classes=classes)
    frame = pd.DataFrame(values.round(3)).add_prefix("x").assign(y=[f"c{label}" for label in labels])
    tables = fresh_folder("release", name)
    frame[:rows].to_csv(tables / "train.csv", index=False)
    frame[rows:].to_csv(tables / "new.csv", index=False)
    dataset = {"source": "../train.csv", "target": "y", "metric": "log_loss"}
    seconds = []
    for side, released in (("now", False), ("0.2.0", True)):
        folder = fresh_folder("release", name, side)
        (folder / "study.yaml").write_text(json.dumps({"datasets": {name: dataset}} | settings))
        run = ensembench(folder, "run", "study.yaml", released=released)
        predict = ensembench(
            folder, "predict", "study.yaml", "../new.csv", "-o", "out.csv", released=released
        )
        given = pd.read_csv(folder / "out.csv").filter(like="probability_").sort_index(axis=1)
        loss = log_loss("probability_" + frame.y[rows:], given, labels=given.columns)
        print(f"{name} {side:6} run {run}, predict {predict.wall:.1f} s, log loss {loss:.4f}", flush=True)
        seconds.append(run.wall + predict.wall)
    print(f"{name}: {seconds[1] / seconds[0]:.2f} times faster")


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        compare(case)
