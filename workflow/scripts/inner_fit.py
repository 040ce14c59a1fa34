"""Fit one model on one inner fold of one split, for its own fit to take up."""

from ensembench.models.fit_split import Outcomes, run_fold
from ensembench.pipeline.orders import InnerFitOrder
from ensembench.pipeline.stored import load_splits, load_table


def run(order: InnerFitOrder, threads: int) -> Outcomes:
    table, split = load_table(order.data.table), load_splits(order.data.splits)[order.split]
    return run_fold(order.recipe, table, split, order.fold, is_first=order.split == 0, threads=threads)
