"""Score everything that ran on one dataset, and reach a verdict."""

from collections.abc import Mapping

from ensembench.pipeline.orders import EvaluateOrder
from ensembench.pipeline.stored import at_size, load_results, load_splits, load_table
from ensembench.pipeline.task import ONLY_FILE
from ensembench.scoring.evaluate import evaluate
from ensembench.scoring.evaluation import Evaluation
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.store.outcomes import Analysis, Outcome

Outcomes = Mapping[str, tuple[Outcome, ...]]


def run(order: EvaluateOrder, threads: int) -> Evaluation:
    by_series = {
        series: [load_results(series, file, Outcome) for file in order.files]
        for series in {stored.series for stored in order.stored.values()}
    }
    outcomes = {
        name: tuple(at_size(results, stored.position) for results in by_series[stored.series])
        for name, stored in order.stored.items()
    }
    entries = [_entry(order, name, outcomes) for name in sorted(outcomes) if order.contenders[name].listed]
    analyses = {
        analysis: {
            own.name: at_size(load_results(own.series, ONLY_FILE, Analysis), own.position) for own in stored
        }
        for analysis, stored in order.analyses.items()
    }
    trial = DatasetResults(
        name=order.name,
        description=order.description,
        table=load_table(order.data.table),
        splits=load_splits(order.data.splits),
        metric=order.metric,
        margin=order.margin,
        seed=order.seed,
        entries=tuple(entries),
        notes=order.notes,
        analyses=analyses,
    )
    return evaluate(trial)


def _entry(order: EvaluateOrder, name: str, outcomes: Outcomes) -> ModelResults:
    contender, splits = order.contenders[name], range(len(order.files))
    return ModelResults(
        name=name,
        kind=contender.kind,
        role=contender.role,
        outcomes=outcomes[name],
        fit_seconds=tuple(sum(_fits(order, name, outcomes, split).values()) for split in splits),
        predict_seconds=tuple(_predict_seconds(order, name, outcomes, split) for split in splits),
        members=contender.members,
        tuned=contender.is_tuned,
        sweep=contender.model if contender.swept else None,
        swept=contender.swept,
    )


def _fits(order: EvaluateOrder, name: str, outcomes: Outcomes, split: int) -> dict[str, float]:
    """The seconds of each fit that a contender rests on. Sizes that share a fit count it once."""
    outcome = outcomes[name][split]
    fits = {order.stored[name].series: outcome.fit_seconds}
    for position in outcome.members:
        for series, seconds in _fits(
            order, order.contenders[name].members[position], outcomes, split
        ).items():
            fits[series] = max(seconds, fits.get(series, 0.0))
    return fits


def _predict_seconds(order: EvaluateOrder, name: str, outcomes: Outcomes, split: int) -> float:
    """Its own time, and that of each member that it gives any weight."""
    outcome, contender = outcomes[name][split], order.contenders[name]
    weights = (
        outcome.weights if outcome.weights and contender.kind != "stacking" else [1.0] * len(outcome.members)
    )
    used = [contender.members[at] for at, weight in zip(outcome.members, weights, strict=True) if weight]
    seconds = outcome.predict_seconds + sum(_predict_seconds(order, own, outcomes, split) for own in used)
    if contender.mix and contender.mix.traits.averages:
        seconds += sum(outcomes[own][split].averaging_seconds for own in used)
    return seconds
