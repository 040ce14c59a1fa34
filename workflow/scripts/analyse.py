"""Run one analysis of one model."""

from importlib import import_module

from ensembench.outcomes import Analysis
from ensembench.plan.orders import AnalysisOrder
from ensembench.stored import load_splits, load_table


def run(order: AnalysisOrder, threads: int) -> list[Analysis]:
    table, splits = load_table(order.data.table), load_splits(order.data.splits)
    analyse = import_module(f"ensembench.analyses.{order.analysis}").analyse
    return analyse(order.recipe, table, splits, order.metric, order.repeats)
