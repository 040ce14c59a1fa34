"""The default line-up, out of fold, against AutoGluon: python benchmarks/against_autogluon.py [TABLE ...]"""

import statistics
import sys

from harness import Usage, fresh_folder, means, run_peer, run_study
from tables import problem

# The line-up's parameters were chosen on other tables than these.
TABLES = [
    *("Sonar", "Ionosphere", "HouseVotes84", "BreastCancer", "Bikeshare"),
    *("LetterRecognition", "california_housing", "adult", "diamonds", "Shuttle"),
]

if __name__ == "__main__":
    our_total = their_total = Usage()
    loss_ratios = []
    for name in sys.argv[1:] or TABLES:
        table, folder = problem(name), fresh_folder("autogluon", name)
        table.write_quarters(folder)
        metric = "rmse" if table.task == "regression" else "log_loss"
        dataset = {
            "source": "train.csv",
            "test_source": "test.csv",
            "target": table.target,
            "task": table.task,
        }
        ours = run_study(
            folder, {"datasets": {name: dataset | {"metric": metric}}, "split": {"validation": "out_of_fold"}}
        )
        theirs, their_loss = run_peer("autogluon", "autogluon_default.py", folder, table.target, table.kind)
        loss = means(folder, metric)["greedy"]
        loss_ratios.append(loss / their_loss)
        print(f"{name}: ratio {theirs.wall / ours.wall:.2f}, loss {loss_ratios[-1] - 1:+.1%}")
        print(
            f"  ensembench {ours}  {metric} {loss:.5g}\n  AutoGluon  {theirs}  {metric} {their_loss:.5g}",
            flush=True,
        )
        our_total, their_total = our_total + ours, their_total + theirs
    change = statistics.geometric_mean(loss_ratios) - 1
    print(f"In all: ratio {their_total.wall / our_total.wall:.2f}, loss {change:+.1%} in the geometric mean")
    print(f"  ensembench {our_total}\n  AutoGluon  {their_total}")
