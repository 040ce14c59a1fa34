"""Measures decisions and learnt ensembles on fresh rows of real tables.

    python benchmarks/decisions.py [intervals] [thresholds] [ensembles]

Everything runs in this process, through the product's own functions. The output is Markdown.
"""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from tables import problem

from ensembench.config.ensembles import EnsembleSettings, make_ensemble_recipe, tuned_recipe
from ensembench.config.metrics import Metric
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.prepare import prepare
from ensembench.data.table import Table
from ensembench.decisions.decision import Decision
from ensembench.decisions.learn import learn_decision
from ensembench.decisions.rules import best_threshold
from ensembench.ensembles.combine import run_ensemble
from ensembench.metrics.compute import score_rows
from ensembench.models.fit_split import run_model
from ensembench.serving.final import Scored, finalise
from ensembench.splits.make import make_splits
from ensembench.splits.split import Split
from ensembench.store.outcomes import Outcome

REGRESSION = ("california_housing", "diamonds", "protein", "loan_rates", "Bikeshare")
BINARY = ("credit_data", "adult", "bank_marketing", "mammography")
MULTICLASS = ("hpc_jobs", "Satellite", "pendigits")
KINDS = ("tree", "random_forest", "extra_trees", "gbdt", "lightgbm", "linear", "svm", "knn", "mlp")
TRAINING_ROWS = {80: 320, 400: 1600}
"""By validation rows, as a study of 500 or 2,500 rows divides them."""
DRAWS = 10


@cache
def shuffled_table(name: str) -> Table:
    """At most 10,000 rows in random order, so that any last rows are fresh rows like the first."""
    given = problem(name, 10_000)
    with TemporaryDirectory() as folder:
        given.frame.sample(frac=1, random_state=0).to_csv(source := Path(folder, "table.csv"), index=False)
        settings = TableSettings(source=str(source), target=given.target, task=given.task)
        return replace(prepare(settings, 0, Path(folder)).table, times=None)


def first_rows(table: Table, count: int) -> Table:
    groups = None if table.groups is None else np.unique(table.groups[:count], return_inverse=True)[1]
    return replace(table, values=table.values[:count], target=table.target[:count], groups=groups)


def recipe_of(kind: str, table: Table) -> Recipe:
    params = {"n_estimators": 50} if kind in ("random_forest", "extra_trees") else {}
    return make_recipe(ModelSettings(kind=kind, params=params), table.task)


def intervals() -> pd.DataFrame:
    """The percentage of fresh rows in the final stack's 90% intervals, by quarter of the prediction too."""
    lines, metric = {}, Metric("rmse")
    for name in REGRESSION:
        for rows in (1000, 4000):
            whole = shuffled_table(name)
            table, fresh, truth = first_rows(whole, rows), whole.columns[rows:], whole.target[rows:]
            splits, members = make_splits(table, SplitSettings(repeats=1), 0), []
            for kind in ("lightgbm", "linear", "knn"):
                own = recipe_of(kind, table)
                members.append(
                    Scored(kind, own, [run_model(own, table, split, False)[0] for split in splits])
                )
            stack = make_ensemble_recipe(EnsembleSettings(kind="stacking"), table.task, metric, None)
            outcomes = [
                run_ensemble(stack, {own.name: own.outcomes[number] for own in members}, table, split, False)
                for number, split in enumerate(splits)
            ]
            final = finalise(Scored("stack", stack, outcomes, tuple(members)), table, splits, metric, 0)
            point = final.predict(fresh).point
            low, high = final.interval(fresh, point, 0.9)
            inside = 100.0 * ((low <= truth) & (truth <= high))[np.argsort(point)]
            lowest, *_, highest = np.array_split(inside, 4)
            lines[name, rows] = {"all": inside.mean(), "lowest": lowest.mean(), "highest": highest.mean()}
    return pd.DataFrame(lines).T.rename_axis(["table", "rows"]).round(1)


@cache
def fitted_once(name: str, rows: int) -> tuple[Split, dict[str, Outcome]]:
    """Each kind's predictions for all the rows after the first `rows`."""
    table = shuffled_table(name)
    fixed = replace(table, fixed_test_rows=len(table.target) - rows)
    split = make_splits(fixed, SplitSettings(validation=0), 0)[0]
    return split, {kind: run_model(recipe_of(kind, table), table, split, False)[0] for kind in KINDS}


def draws(name: str, size: int) -> Iterator[tuple[Table, Split, dict[str, Outcome]]]:
    """The same fits, with other rows for validation each time."""
    split, outcomes = fitted_once(name, TRAINING_ROWS[size])
    for seed in range(DRAWS):
        order = np.random.default_rng(seed).permutation(len(split.test))
        parts = {"validation": order[:size], "test": order[size:]}
        divided = {
            kind: Outcome(predictions={key: own.predictions["test"].take(at) for key, at in parts.items()})
            for kind, own in outcomes.items()
        }
        rows = {key: split.test[at] for key, at in parts.items()}
        yield shuffled_table(name), replace(split, validation=rows["validation"], test=rows["test"]), divided


def decided_score(table: Table, split: Split, outcome: Outcome, metric: Metric) -> float:
    decision = learn_decision(table, split, outcome.predictions["validation"], metric)
    return score_rows(table, metric, split.test, decision.apply(outcome.predictions["test"]))


def thresholds() -> pd.DataFrame:
    """The mean test score with the model's own output, the best validation threshold, and the decision."""
    lines = []
    for name in BINARY:
        for size in TRAINING_ROWS:
            for table, split, outcomes in draws(name, size):
                rare = int(np.bincount(table.target).argmin())
                costs = ((0, 1), (10, 0)) if rare else ((0, 10), (1, 0))
                for title in ("accuracy", "balanced_accuracy", "f1", "cost", "log_loss"):
                    metric = Metric(title, rare, costs)
                    for kind in ("lightgbm", "random_forest", "linear"):
                        validation, test = (outcomes[kind].predictions[key] for key in ("validation", "test"))
                        scores, best = np.asarray(validation.scores)[:, rare], Decision()
                        if title != "log_loss":
                            threshold = best_threshold(metric, table.target[split.validation], scores, None)
                            best = Decision(threshold=threshold, positive=rare)
                        line = {
                            "own": score_rows(table, metric, split.test, test),
                            "best threshold": score_rows(table, metric, split.test, best.apply(test)),
                            "decision": decided_score(table, split, outcomes[kind], metric),
                        }
                        lines.append({"metric": title, "rows": size, **line})
    return pd.DataFrame(lines).groupby(["metric", "rows"], sort=False).mean().sort_index().round(3)


def ensembles() -> pd.DataFrame:
    """Test loss, in percent above that of the member that proves best on the test rows."""
    choices = {
        "soft vote": EnsembleSettings(kind="soft_vote"),
        "linear blender": EnsembleSettings(kind="stacking", blender={"kind": "linear"}),
        "greedy, one bag": EnsembleSettings(kind="greedy", bags=1),
        "greedy": EnsembleSettings(kind="greedy"),
        "stacking": EnsembleSettings(kind="stacking"),
    }
    lines = []
    for name in (*BINARY, *MULTICLASS, *REGRESSION):
        for size in TRAINING_ROWS:
            for table, split, outcomes in draws(name, size):
                metric = Metric("log_loss" if table.classes else "rmse")
                recipes = {"best on validation": tuned_recipe(table.task, metric)} | {
                    key: make_ensemble_recipe(own, table.task, metric, None) for key, own in choices.items()
                }
                least = min(decided_score(table, split, own, metric) for own in outcomes.values())
                combined = {
                    key: run_ensemble(own, outcomes, table, split, False) for key, own in recipes.items()
                }
                line = {
                    key: np.log(decided_score(table, split, own, metric) / least)
                    for key, own in combined.items()
                }
                lines.append({"metric": metric.name, "rows": size, **line})
    return (100 * np.expm1(pd.DataFrame(lines).groupby(["metric", "rows"]).mean())).round(1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for measure in (intervals, thresholds, ensembles):
        if measure.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"{measure.__doc__}\n\n{measure().reset_index().to_markdown(index=False)}\n", flush=True)
