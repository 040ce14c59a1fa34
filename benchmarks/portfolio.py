"""Order the portfolio by what each model adds to a stack: python benchmarks/portfolio.py [TABLE ...]

Each candidate is fitted once on each table, and its predictions for other rows are stored. Starting from the
classics, the candidate that most lowers the stack's cross-validated loss, in the geometric mean, comes next.
"""

import sys
import warnings
from functools import cache

import numpy as np
from harness import WORK
from portfolio_tables import SOURCES, load

from ensembench.config.lineup import CLASSICS, DEFAULT, FURTHER, default_models
from ensembench.config.metrics import Metric
from ensembench.config.recipes import make_recipe
from ensembench.data.table import Table
from ensembench.decisions.held_out import HeldOut
from ensembench.ensembles.combiner import MemberPredictions
from ensembench.ensembles.stacking import stacking
from ensembench.features.shape import shape_of
from ensembench.metrics.compute import score_rows
from ensembench.models.fit_split import run_model
from ensembench.splits.split import Fold, Split
from ensembench.store import archive
from ensembench.store.files import digest
from ensembench.store.outcomes import Outcome, join_predictions

TRAINING_ROWS, JUDGED_ROWS = 4000, 2400
MOST_SECONDS = 2.5
"""A candidate that is estimated to take longer on a table is not tried on it."""
CANDIDATES = DEFAULT | FURTHER
STEPS = ((DEFAULT, 5), (FURTHER, 3))
"""The default line-up, and then what a budget adds. Past so many of each, gains are too small to order."""


@cache
def problem(name: str) -> tuple[Table, Split]:
    table = load(name, 9000)
    rows = np.arange(len(table.target))
    fitted = min(TRAINING_ROWS, int(0.56 * len(rows)))
    trained = fitted + max(fitted // 7, 60)
    stopping = Fold(rows[:fitted], rows[fitted:trained])
    return table, Split(0, rows[:trained], rows[:0], rows[trained:][:JUDGED_ROWS], stopping)


@cache
def outcome(name: str, model: str) -> Outcome | None:
    table, split = problem(name)
    shape = shape_of(table, len(split.train))
    recipe = make_recipe(default_models(shape, (model,))[0][model], table.task)
    if not CANDIDATES[model].suits(shape) or (model != "lightgbm" and recipe.seconds(shape) > MOST_SECONDS):
        return None
    path = WORK / "portfolio" / f"{name}-{model}-{digest(recipe)}.npz"
    if not path.exists():
        archive.save(path, run_model(recipe, table, split, is_first=False)[0])
    return archive.load(path, Outcome)


@cache
def stack_loss(name: str, models: frozenset[str]) -> float:
    table, split = problem(name)
    given = [own.predictions["test"] for model in sorted(models) if (own := outcome(name, model))]
    members, parts = MemberPredictions(HeldOut(table, split.test), given, 0), []
    for held in np.array_split(np.arange(len(split.test)), 3):
        stack = stacking(members.take(np.delete(np.arange(len(split.test)), held)), "probabilities", False)
        parts.append(stack.apply([own.take(held) for own in given], table.columns[split.test[held]]))
    return score_rows(
        table, Metric("log_loss" if table.classes else "rmse"), split.test, join_predictions(parts)
    )


def loss_ratios(names: list[str], models: list[str]) -> np.ndarray:
    """Against LightGBM alone."""
    return np.array(
        [stack_loss(own, frozenset(models)) / stack_loss(own, frozenset(["lightgbm"])) for own in names]
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names, order = sys.argv[1:] or list(SOURCES), ["lightgbm", *CLASSICS]
    print(f"{'the classics':20} {np.exp(np.log(loss_ratios(names, order)).mean()):.4f}")
    for candidates in (own for own, steps in STEPS for _ in range(steps)):
        left = [model for model in candidates if model not in order]
        ratios = {model: np.exp(np.log(loss_ratios(names, [*order, model])).mean()) for model in left}
        order.append(min(ratios, key=ratios.__getitem__))
        seconds = [
            own.fit_seconds + own.predict_seconds for name in names if (own := outcome(name, order[-1]))
        ]
        cost = f"{np.mean(seconds or [0]):.2f} s on {len(seconds)} tables"
        print(f"{order[-1]:20} {ratios[order[-1]]:.4f}  {cost}", flush=True)
