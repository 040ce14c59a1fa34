"""From one dataset's stored predictions to its scores, comparisons and verdict."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensembench.config.base import BASELINE
from ensembench.config.metrics import Metric, reported_metrics
from ensembench.config.wording import decimals_for
from ensembench.metrics.compute import score_rows, summarise_target
from ensembench.scoring import first_split
from ensembench.scoring.by_column import summarise_data
from ensembench.scoring.comparisons import against_baseline, between_models
from ensembench.scoring.diversity import measure_diversity
from ensembench.scoring.evaluation import Design, Diversity, Evaluation, Inspection, ScoredModel
from ensembench.scoring.inference import mean_of_defined
from ensembench.scoring.inspection import inspect
from ensembench.scoring.leaderboard import rank, score_models
from ensembench.scoring.paired import PairedScores
from ensembench.scoring.recommendation import (
    SMOOTH_METRIC,
    cheap_alternative,
    closest_rival,
    order_of_preference,
    rows_to_settle,
)
from ensembench.scoring.results import DatasetResults, ModelResults, decided
from ensembench.scoring.standings import assign_standings, corrected_for_selection, default_margin
from ensembench.scoring.verdict import with_verdict


def evaluate(results: DatasetResults) -> Evaluation:
    """The verdict, and all that the report shows beside it."""
    after = replace(results, models=tuple(_decided(results, model) for model in results.models))
    evaluation = judge(after, reported_metrics(results.metric, summarise_target(results.table)))
    raw, models = ({model.name: model for model in own.models} for own in (results, after))
    finished = [models[scored.name] for scored in evaluation.leaderboard if scored.scores]
    if shown := evaluation.shown:
        inspection = inspect(results, raw[shown], models[shown])
        evaluation = replace(
            evaluation, inspection=inspection, diversity=measure_diversity(results, evaluation.ranked)
        )
    evaluation = replace(
        evaluation,
        data=summarise_data(results.table),
        growth=first_split.growth_curves(results, finished),
        stopping=first_split.stopping_curves(finished),
        landscape=first_split.landscape(results, finished),
    )
    return with_unseen_identifiers(evaluation, results)


def with_unseen_identifiers(evaluation: Evaluation, results: DatasetResults) -> Evaluation:
    """Adds the score of `results.unseen`, and writes the verdict again."""
    table, unseen = results.table, results.unseen
    if unseen and unseen.model == evaluation.winner and all(own.status == "ok" for own in unseen.outcomes):
        scores = [
            score_rows(
                table,
                results.metric,
                split.test,
                decided(table, split, outcome, results.metric, results.calibrate).predictions["test"],
            )
            for split, outcome in zip(unseen.splits, unseen.outcomes, strict=True)
        ]
        evaluation = replace(evaluation, unseen_identifiers=float(mean_of_defined(np.array(scores))))
    return with_verdict(evaluation, table.identifier)


def judge(results: DatasetResults, metrics: Sequence[Metric] = ()) -> Evaluation:
    """The leaderboard, the comparisons and the recommendation, from predictions that are already decided.

    The leaderboard holds `metrics`, by default the ranking metric and the one that helps to recommend.
    """
    table = results.table
    metrics = metrics or [results.metric, *[results.metric.named(SMOOTH_METRIC)] * bool(table.classes)]
    leaderboard, used = score_models(results, metrics)
    evaluation = Evaluation(
        name=results.name,
        description=results.description,
        task=table.task,
        target_name=table.target_name,
        classes=table.classes,
        numeric_columns=tuple(dict.fromkeys(own.column for own in table.features if own.levels is None)),
        categorical_columns=tuple(own.column for own in table.features if own.levels is not None),
        metric=results.metric.name,
        metric_settings=results.metric,
        decimals=3,
        design=_design(results, len(used)),
        leaderboard=tuple(leaderboard),
        winner=None,
        corrected_score=math.nan,
        comparisons=(),
        verdict=(),
        findings=table.findings,
        notes=results.notes,
        inspection=Inspection(),
        diversity=Diversity(),
        growth=(),
        stopping=(),
        landscape=None,
        analyses=results.analyses,
        reference=results.reference,
    )
    predictions = {
        model.name: [model.outcomes[at].predictions["test"] for at in used if at < len(model.outcomes)]
        for model, scored in zip(results.models, leaderboard, strict=True)
        if scored.status == "ok"
    }
    if not predictions:
        return evaluation
    paired = PairedScores.of(
        table, [results.splits[at] for at in used], results.metric, results.seed, predictions
    )
    return _compared(evaluation, paired, results.margin)


def _compared(evaluation: Evaluation, paired: PairedScores, margin: float | None) -> Evaluation:
    ranked = rank(evaluation.leaderboard, paired)
    margin = margin or default_margin(paired.metric, ranked[0].mean)
    with_baseline = against_baseline(paired, ranked)
    beating = {own.model for own in with_baseline if own.outcome == "better"}
    has_learnt = bool(beating) or BASELINE not in paired.models
    standings = assign_standings(paired, ranked, margin, has_learnt)
    ranked, by_name = standings.ranked, {scored.name: scored for scored in standings.ranked}
    preference = order_of_preference(paired, ranked, beating)
    winner = preference[0] if has_learnt else None
    pairs = between_models(paired, ranked, evaluation.reference, standings.ruled_out_by, winner)
    evaluation = replace(
        evaluation,
        leaderboard=(*ranked, *(own for own in evaluation.leaderboard if own.name not in by_name)),
        decimals=_decimals(paired, ranked),
        design=replace(evaluation.design, method=_method(paired)),
        winner=winner,
        preference=preference,
        margin=margin,
        corrected_score=corrected_for_selection(paired, ranked[0]),
        comparisons=(*with_baseline, *pairs),
        contenders=standings.contenders,
    )
    if winner is None:
        return evaluation
    rival = closest_rival(ranked, by_name[winner])
    return replace(
        evaluation,
        alternative=cheap_alternative(
            paired, by_name[winner], [by_name[name] for name in preference if name in beating]
        ),
        rows_to_settle=rows_to_settle(paired, winner, rival.name, margin) if rival else None,
    )


def _decided(results: DatasetResults, model: ModelResults) -> ModelResults:
    pairs = zip(results.splits, model.outcomes, strict=False)
    return replace(
        model,
        outcomes=tuple(decided(results.table, *pair, results.metric, results.calibrate) for pair in pairs),
    )


def _decimals(paired: PairedScores, ranked: Sequence[ScoredModel]) -> int:
    best, reach = ranked[0], (ranked[0].high - ranked[0].low) / 2
    if paired.metric.bounds[1] == 1 and paired.metric.sign > 0:
        return decimals_for(0.5, reach if reach < 0.005 else 0)
    # A perfect model's loss is rounding error, which must not set the scale for the rest.
    worst = abs(ranked[-1].mean)
    return decimals_for(best.mean, reach) if abs(best.mean) > 1e-6 * worst else decimals_for(worst, 0)


def _method(paired: PairedScores) -> str:
    if paired.table.times is not None:
        return "blocks"
    return "mcnemar" if paired.is_exact else "rows" if paired.units.are_rows else "groups"


def _design(results: DatasetResults, scored_splits: int) -> Design:
    def mean_size(parts: Sequence[np.ndarray]) -> int:
        return round(sum(map(len, parts)) / len(parts))

    table, splits = results.table, results.splits
    return Design(
        rows=len(table.target),
        features=len(table.features),
        splits=len(splits),
        scored_splits=scored_splits,
        train_rows=mean_size([split.train for split in splits]),
        validation_rows=mean_size([split.validation for split in splits]),
        test_rows=mean_size([split.test for split in splits]),
        out_of_fold=bool(splits[0].inner),
        fixed_test=table.fixed_test_rows > 0,
        repeated_test_rows=0 if table.repeats_training is None else int(table.repeats_training.sum()),
        weighted=table.weights is not None,
        grouped=table.group_name is not None,
        timed=table.times is not None,
        method="",
        seed=results.seed,
        added_splits=len(splits) - (results.planned_splits or len(splits)),
        copies_together=table.groups is not None and table.group_name is None,
    )
