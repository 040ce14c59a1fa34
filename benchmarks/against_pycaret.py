"""`ensembench run` and `predict` against PyCaret: python benchmarks/against_pycaret.py [TABLE ...]"""

import sys

import pandas as pd
from harness import Usage, ensembench, fresh_folder, run_peer
from sklearn.metrics import accuracy_score, root_mean_squared_error
from tables import problem

TABLES = ["Ionosphere", "Bikeshare", "adult"]

if __name__ == "__main__":
    run_total = our_total = their_total = Usage()
    for name in sys.argv[1:] or TABLES:
        table, folder = problem(name), fresh_folder("pycaret", name)
        truth = pd.read_csv(table.write_quarters(folder)[1])[table.target]
        run = ensembench(
            folder, "run", "train.csv", "--target", table.target, "--name", "study", "--repeats", 1
        )
        ours = run + ensembench(
            folder, "predict", "config/study.yaml", "test.csv", "--output", "predicted.csv"
        )
        theirs, (their_winner, predicted) = run_peer(
            "pycaret", "pycaret_compare.py", folder, table.target, table.task
        )
        judge = root_mean_squared_error if table.task == "regression" else accuracy_score
        winner = pd.read_csv(folder / "reports/study/leaderboard.csv").model[0]
        print(f"{name}: ratio {theirs.wall / ours.wall:.2f}; {judge.__name__} on the held-out file")
        print(f"  `run` alone{run}")
        run_total += run
        our_score = judge(truth, pd.read_csv(folder / "predicted.csv").prediction)
        print(f"  ensembench {ours}  {our_score:.5g} {winner}")
        print(f"  PyCaret    {theirs}  {judge(truth, predicted):.5g} {their_winner}", flush=True)
        our_total, their_total = our_total + ours, their_total + theirs
    print(f"`run` alone: ratio {their_total.wall / run_total.wall:.2f}")
    print(f"In all: ratio {their_total.wall / our_total.wall:.2f}")
    print(f"  ensembench {our_total}\n  PyCaret    {their_total}")
