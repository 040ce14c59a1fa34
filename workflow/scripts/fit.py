"""Fit one model on one split, and keep its predictions."""

from ensembench.models.record import Outcomes, run_model
from ensembench.outcomes import Outcome
from ensembench.plan.orders import FitOrder
from ensembench.store import archive
from ensembench.stored import load_splits, load_table


def run(order: FitOrder, threads: int) -> Outcomes:
    folds = [archive.load(path, tuple[Outcome, ...]) for path in order.folds]
    if unfinished := [fold for fold in folds if fold[0].status != "ok"]:
        return unfinished[0]
    table, split = load_table(order.data.table), load_splits(order.data.splits)[order.split]
    return run_model(order.recipe, table, split, is_first=order.split == 0, threads=threads, folds=folds)
