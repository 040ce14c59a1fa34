"""AutoGluon's default preset, told the metric."""

import json
import sys
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

target, kind = sys.argv[1:]
train, test = (
    pd.read_csv(f"{part}.csv", keep_default_na=False, na_values=[""]) for part in ("train", "test")
)
metric = "root_mean_squared_error" if kind == "regression" else "log_loss"
predictor = TabularPredictor(target, problem_type=kind, eval_metric=metric, path="models").fit(
    train, num_cpus=2
)
Path("scores.json").write_text(json.dumps(-float(predictor.evaluate(test, auxiliary_metrics=False)[metric])))
