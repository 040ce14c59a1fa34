"""Fit one model, or learn one ensemble, on all rows."""

from ensembench.models.member import Member
from ensembench.outcomes import Pickled
from ensembench.plan.orders import FinalOrder
from ensembench.plan.task import ONLY_FILE
from ensembench.serving.final import fit_combination, fit_model, pack, unpack
from ensembench.splits.final import final_split
from ensembench.stored import load_results, load_table


def run(order: FinalOrder, threads: int) -> tuple[Pickled]:
    table = load_table(order.table)
    split = final_split(table, order.settings, order.seed)
    if order.recipe:
        return (pack(fit_model(order.recipe, table, split, threads)),)
    assert order.mix is not None
    stored = {member: load_results(member.series, ONLY_FILE, Pickled)[0] for member in order.members}
    usable = [member for member, result in stored.items() if result.status == "ok"]
    for member, result in stored.items():
        if result.status != "ok" and not (order.mix.lenient and usable):
            return (Pickled(result.status, f"its member {member.name} could not be fitted: {result.reason}"),)
    candidates = [unpack(stored[member])[member.position] for member in usable]
    final = fit_combination(order.mix, candidates, table, split)
    if order.mix.kind == "tuned" and isinstance(final, Member) and not order.is_evidence and not split.inner:
        # The choice is made, so the validation rows can be learnt from too.
        chosen = next(number for number, candidate in enumerate(candidates) if candidate is final)
        whole = final_split(table, order.settings.model_copy(update={"validation": 0}), order.seed)
        final = fit_model(final.fitted.recipe, table, whole, threads)[usable[chosen].position]
    return (pack([final]),)
