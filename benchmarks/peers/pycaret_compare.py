"""PyCaret's compare_models on five folds, and its winner, fitted on all rows, on the held-out file."""

import json
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

target, task = sys.argv[1:]
caret = import_module(f"pycaret.{task}")
train, test = (
    pd.read_csv(f"{part}.csv", keep_default_na=False, na_values=[""]) for part in ("train", "test")
)
caret.setup(train, target=target, fold=5, n_jobs=2, session_id=0, verbose=False, html=False)
best = caret.compare_models(sort="RMSE" if task == "regression" else "Accuracy", verbose=False)
predicted = caret.predict_model(caret.finalize_model(best), data=test.drop(columns=target), verbose=False)
Path("scores.json").write_text(json.dumps([type(best).__name__, predicted["prediction_label"].tolist()]))
