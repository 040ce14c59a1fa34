"""Learn one ensemble on one split from its members' stored predictions."""

from pathlib import Path

from ensembench.ensembles.combine import run_ensemble
from ensembench.errors import NotApplicableError
from ensembench.pipeline.orders import CombineOrder
from ensembench.pipeline.stored import at_size, load_results, load_splits, load_table
from ensembench.store import retry
from ensembench.store.outcomes import Outcome


def run(order: CombineOrder, threads: int) -> tuple[Outcome]:
    by_series = {
        series: load_results(series, order.file, Outcome) for series in {own.series for own in order.members}
    }
    members = [at_size(by_series[own.series], own.position) for own in order.members]
    # A member that failed on any split is passed over on all, so that every split scores the same ensemble.
    failed = [number for number, own in enumerate(order.members) if _has_failed(Path(own.series))]
    if failed and (not order.mix.lenient or len(failed) == len(members)):
        return (Outcome("failed", f"its member {order.members[failed[0]].name} failed"),)
    for number in failed:
        members[number] = Outcome("failed")
    inapplicable = [member for member in members if member.status == "not_applicable"]
    if inapplicable and (not order.mix.lenient or len(inapplicable) == len(members)):
        raise NotApplicableError(f"A member does not apply: {inapplicable[0].reason}")
    table, split = load_table(order.data.table), load_splits(order.data.splits)[order.split]
    return (run_ensemble(order.mix, members, table, split, order.explains),)


def _has_failed(series: Path) -> bool:
    """A tuned member is also provisional when only some of its candidates failed, and is usable then."""
    return any(load_results(str(series), file, Outcome)[0].status != "ok" for file in retry.files_in(series))
