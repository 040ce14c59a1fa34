"""The README's `run` and `predict` against AutoGluon, with no setting but the metric."""

import argparse
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from harness import ensembench, fresh_folder, run_peer
from sklearn.metrics import root_mean_squared_error
from tables import problem

# The line-up was chosen on other tables than these.
TEXT_OR_CODES = ("app_reviews", "loan_rates", "movielens")
# Its postal code all but gives away the target, so it would swamp any mean.
APART = ("midwest_survey",)
OTHERS = (
    *("ames", "hpc_jobs", "credit_data", "Satellite", "Bikeshare"),
    *("pendigits", "mammography", "bank_marketing", "protein", "diamonds", "parkinsons", "traffic"),
)


def loss(truth: pd.Series, predicted: Path, task: str) -> float:
    """RMSE or log loss, worked out here so that both sides are judged by the same code."""
    frame = pd.read_csv(predicted)
    if task == "regression":
        return root_mean_squared_error(truth, frame.prediction)
    columns = frame.columns.get_indexer([f"probability_{label}" for label in truth])
    assert (columns >= 0).all()
    given = frame.to_numpy()[np.arange(len(truth)), columns].astype(float)
    return float(-np.log(np.maximum(given, 1e-15)).mean())


def compare(name: str, most_rows: int | None, budget: int | None) -> tuple[float, float]:
    """Our loss as a share of theirs, and their time as a multiple of ours."""
    table, folder = problem(name, most_rows), fresh_folder("autogluon", name)
    test = pd.read_csv(table.write_quarters(folder)[1], keep_default_na=False, na_values=[""])
    test.drop(columns=table.target).to_csv(folder / "new.csv", index=False)
    metric = "rmse" if table.task == "regression" else "log_loss"
    limit = ("--budget", budget) if budget else ()
    ours = ensembench(folder, "run", "train.csv", "--target", table.target, "--metric", metric, *limit)
    ours += ensembench(folder, "predict", "config/train.yaml", "new.csv", "-o", "ours.csv")
    peer, seconds = ("autogluon_torch", [2 * budget]) if budget else ("autogluon", [])
    theirs, _ = run_peer(peer, "autogluon_preset.py", folder, table.target, table.kind, *seconds)
    losses = [loss(test[table.target], folder / f"{side}.csv", table.task) for side in ("ours", "theirs")]
    share, ratio = losses[0] / losses[1], theirs.wall / ours.wall
    print(
        f"{name}, {len(table.frame) - len(test):,} rows: loss {share:.3f} of theirs, {ratio:.2f} times faster"
    )
    print(f"  ensembench {ours}  {metric} {losses[0]:.5g}")
    print(f"  AutoGluon  {theirs}  {metric} {losses[1]:.5g}", flush=True)
    return share, ratio


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=[*TEXT_OR_CODES, *OTHERS, *APART])
    parser.add_argument("--rows", type=int, help="sample larger tables down to this many rows")
    parser.add_argument("--budget", type=int, help="our seconds; AutoGluon's best preset gets twice as many")
    arguments = parser.parse_args()
    results = {name: compare(name, arguments.rows, arguments.budget) for name in arguments.tables}
    for title, names in (
        ("Text or codes", TEXT_OR_CODES),
        ("Others", results.keys() - TEXT_OR_CODES - {*APART}),
    ):
        if own := [results[name] for name in names if name in results]:
            share, ratio = map(geometric_mean, zip(*own, strict=True))
            print(f"{title}, in the geometric mean: loss {share:.3f} of theirs, {ratio:.2f} times faster")
