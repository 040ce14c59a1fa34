"""Run one analysis of one model."""

from importlib import import_module

from ensembench.pipeline.orders import AnalysisOrder
from ensembench.pipeline.stored import load_splits, load_table
from ensembench.store.outcomes import Analysis


def run(order: AnalysisOrder, threads: int) -> list[Analysis]:
    table, splits = load_table(order.data.table), load_splits(order.data.splits)
    analyse = import_module(f"ensembench.models.analyses.{order.analysis}").analyse
    return analyse(order.recipe, table, splits, order.metric, order.repeats)
