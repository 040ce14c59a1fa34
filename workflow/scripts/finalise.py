"""Fit one model, or learn one ensemble, on all rows."""

from pathlib import Path

from ensembench.arrays import Array
from ensembench.plan.orders import FinalOrder
from ensembench.plan.task import ONLY_FILE
from ensembench.serving.final import fit_combination, fit_model, pack, unpack
from ensembench.splits.final import final_split
from ensembench.stored import load_table


def run(order: FinalOrder, threads: int) -> dict[str, Array]:
    table = load_table(order.table)
    split = final_split(table, order.settings, order.seed)
    if order.recipe:
        return {"pickle": pack(fit_model(order.recipe, table, split, threads))}
    assert order.mix is not None
    members = [unpack(Path(member.series, ONLY_FILE))[member.position] for member in order.members]
    return {"pickle": pack([fit_combination(order.mix, members, table, split)])}
