"""The tree-based classics against scikit-learn's cross_validate: python benchmarks/classics.py [TABLE ...]"""

import shutil
import sys

from harness import Usage, fresh_folder, means, run_peer, run_study
from tables import problem

TABLES = ["BostonHousing", "Vehicle", "credit_data", "Satellite", "california_housing", "adult"]
MODELS = ["tree", "bagging", "random_forest", "adaboost", "gbdt"]

if __name__ == "__main__":
    our_total = their_total = Usage()
    for name in sys.argv[1:] or TABLES:
        table, folder = problem(name), fresh_folder("classics", name)
        table.frame.to_csv(folder / "table.csv", index=False)
        study = {
            "datasets": {name: {"source": "table.csv", "target": table.target, "task": table.task}},
            "split": {"folds": 5, "repeats": 1, "validation": "out_of_fold", "inner_folds": 5},
            "models": {kind: {"kind": kind} for kind in MODELS},
            "ensembles": {kind: {"kind": kind} for kind in ("hard_vote", "soft_vote", "stacking")},
        }
        ours = run_study(folder, study)
        shutil.copy(folder / "table.csv", beside := fresh_folder("classics", name, "release"))
        earlier = run_study(beside, study, released=True)
        theirs, scores = run_peer(None, "cross_validation.py", folder, "table.csv", table.target, table.task)
        metric = "rmse" if table.task == "regression" else "accuracy"
        print(f"{name}: ratio {theirs.wall / ours.wall:.2f}")
        print(f"  ensembench   {ours}  stack's {metric} {means(folder, metric)['stacking']:.5g}")
        print(f"  0.2.0        {earlier}")
        print(f"  scikit-learn {theirs}  stack's {metric} {scores['stacking']:.5g}", flush=True)
        our_total, their_total = our_total + ours, their_total + theirs
    print(f"In all: ratio {their_total.wall / our_total.wall:.2f}")
    print(f"  ensembench   {our_total}\n  scikit-learn {their_total}")
