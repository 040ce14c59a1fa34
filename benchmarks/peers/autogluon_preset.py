"""AutoGluon, told the metric: its default preset or, given seconds, its best."""

import json
import sys
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

target, kind, *seconds = sys.argv[1:]
train, new = (pd.read_csv(f"{part}.csv", keep_default_na=False, na_values=[""]) for part in ("train", "new"))
metric = "root_mean_squared_error" if kind == "regression" else "log_loss"
best = {"presets": "best_quality_v150", "time_limit": int(seconds[0])} if seconds else {}
predictor = TabularPredictor(target, problem_type=kind, eval_metric=metric, path="models")
predictor.fit(train, num_cpus=2, **best)
if kind == "regression":
    predicted = predictor.predict(new).to_frame("prediction")
else:
    predicted = predictor.predict_proba(new).add_prefix("probability_")
predicted.to_csv("theirs.csv", index=False)
Path("scores.json").write_text(json.dumps(predictor.model_best))
