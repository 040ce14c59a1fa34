"""Fit one model on all rows, or put one ensemble together from such fits."""

from collections.abc import Mapping, Sequence

from ensembench.pipeline.orders import FinalOrder, Stored
from ensembench.pipeline.stored import at_size, load_results, load_splits, load_table
from ensembench.pipeline.task import ONLY_FILE
from ensembench.serving.final import choose, combine, fit_on_all_rows, pack, pool_validation, unpack
from ensembench.store.outcomes import Outcome, Pickled


def run(order: FinalOrder, threads: int) -> tuple[Pickled]:
    table, mix = load_table(order.data.table), order.mix
    if mix is None:
        return (pack(fit_on_all_rows(order.recipes[0], table, order.settings, order.seed, threads)),)
    finals = {own.name: load_results(own.series, ONLY_FILE, Pickled) for own in order.members}
    scored = {own.name: _outcomes(own, order.files) for own in order.scored}
    members = order.members or order.scored
    faults = _faults(scored, "a split, which running the study tries again") | _faults(finals, "all rows")
    usable = [own for own in members if own.name not in faults]
    # Only a member that does not apply is passed over. Without one that fails, it would be another model.
    for fault in faults.values():
        if fault.status != "not_applicable" or not (mix.lenient and usable):
            return (fault,)
    splits = load_splits(order.data.splits)
    pool = pool_validation(splits, [scored[own.name] for own in usable]) if scored else None
    if pool and order.recipes:
        chosen = usable[choose(mix, pool, table)]
        sizes = fit_on_all_rows(
            order.recipes[members.index(chosen)], table, order.settings, order.seed, threads
        )
        return (pack([sizes[chosen.position]]),)
    fitted = {own.name: unpack(finals[own.name][0])[own.position] for own in usable}
    return (pack([combine(mix, fitted, pool, table)]),)


def _outcomes(member: Stored, files: Sequence[str]) -> list[Outcome]:
    return [at_size(load_results(member.series, file, Outcome), member.position) for file in files]


def _faults(results: Mapping[str, Sequence[Outcome | Pickled]], where: str) -> dict[str, Pickled]:
    return {
        name: Pickled(result.status, f"its member {name} did not fit on {where}: {result.reason}")
        for name, own in results.items()
        for result in own
        if result.status != "ok"
    }
