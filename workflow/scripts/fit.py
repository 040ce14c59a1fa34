"""Fit one model on one split, and keep its predictions."""

from ensembench.models.fit_split import Outcomes, run_model
from ensembench.pipeline.orders import FitOrder
from ensembench.pipeline.stored import load_splits, load_table
from ensembench.store import archive
from ensembench.store.outcomes import Outcome


def run(order: FitOrder, threads: int) -> Outcomes:
    folds = [archive.load(path, tuple[Outcome, ...]) for path in order.folds]
    if unfinished := [fold for fold in folds if fold[0].status != "ok"]:
        return unfinished[0]
    table, split = load_table(order.data.table), load_splits(order.data.splits)[order.split]
    return run_model(order.recipe, table, split, is_first=order.split == 0, threads=threads, folds=folds)
