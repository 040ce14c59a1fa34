"""From one dataset's stored predictions to its scores, comparisons and verdict."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from ensembench.config.wording import decimals_for
from ensembench.scoring.comparisons import Contest, against_baseline, against_best, corrected_for_selection
from ensembench.scoring.diversity import measure_diversity
from ensembench.scoring.evaluation import Design, Diversity, Evaluation, Inspection, ScoredModel
from ensembench.scoring.evidence import gather_evidence
from ensembench.scoring.inspection import first_pass, inspect, joined
from ensembench.scoring.leaderboard import rank, score_entries
from ensembench.scoring.probed import growth_curves, landscape, stopping_curves
from ensembench.scoring.results import DatasetResults
from ensembench.scoring.verdict import write_verdict


def evaluate(trial: DatasetResults) -> Evaluation:
    table, entries = trial.table, {entry.name: entry for entry in trial.entries}
    leaderboard, used = score_entries(trial)
    leaderboard, contest = _hold_contest(trial, leaderboard, used)
    finished = [entries[scored.name] for scored in leaderboard if scored.scores]
    inspection, diversity, decimals = Inspection(), Diversity(), 3
    if contest is not None:
        best, rows = contest.winner, first_pass(table, trial.splits)
        predictions = [outcome.predictions["test"] for outcome in entries[best.name].outcomes]
        inspection = inspect(table, rows, joined(predictions, len(rows)))
        diversity = measure_diversity(trial, contest.ranked, rows)
        decimals = _decimals(contest)
    evaluation = Evaluation(
        name=trial.name,
        description=trial.description,
        task=table.task,
        target_name=table.target_name,
        classes=table.classes,
        numeric_columns=tuple(dict.fromkeys(own.column for own in table.features if own.levels is None)),
        categorical_columns=tuple(own.column for own in table.features if own.levels is not None),
        metric=trial.metric,
        decimals=decimals,
        design=_design(trial, contest),
        leaderboard=tuple(leaderboard),
        winner=contest.winner.name if contest else None,
        corrected_score=corrected_for_selection(contest) if contest else math.nan,
        comparisons=(*against_baseline(contest), *against_best(contest)) if contest else (),
        verdict=(),
        findings=table.findings,
        notes=trial.notes,
        inspection=inspection,
        diversity=diversity,
        growth=growth_curves(trial, finished),
        stopping=stopping_curves(finished),
        landscape=landscape(trial, finished),
        analyses=trial.analyses,
    )
    verdict, brief = write_verdict(evaluation, contest, trial.margin)
    return dataclasses.replace(evaluation, verdict=verdict, brief=brief)


def _hold_contest(
    trial: DatasetResults, leaderboard: list[ScoredModel], used: list[int]
) -> tuple[list[ScoredModel], Contest | None]:
    scored = [pair for pair in zip(leaderboard, trial.entries, strict=True) if pair[0].status == "ok"]
    if not scored:
        return leaderboard, None
    evidence = gather_evidence(trial.table, [trial.splits[index] for index in used], trial.seed)
    samples = {
        entry.name: evidence.sample(
            trial.metric,
            [entry.outcomes[index].predictions["test"] for index in used],
            np.array(scored.scores[trial.metric])[used],
        )
        for scored, entry in scored
    }
    leaderboard = rank(leaderboard, samples, evidence)
    return leaderboard, Contest(trial.metric, evidence, leaderboard[: len(samples)], samples)


def _decimals(contest: Contest) -> int:
    best, reach = contest.winner, (contest.winner.high - contest.winner.low) / 2
    if contest.judge.sign > 0:
        return decimals_for(0.5, reach if reach < 0.005 else 0)
    # A perfect model's loss is rounding error, which must not set the scale for the rest.
    worst = contest.ranked[-1].mean
    return decimals_for(best.mean, reach) if best.mean > 1e-6 * worst else decimals_for(worst, 0)


def _design(trial: DatasetResults, contest: Contest | None) -> Design:
    def mean_size(parts: Sequence[Sequence[int] | np.ndarray]) -> int:
        return round(sum(map(len, parts)) / len(parts))

    table, splits = trial.table, trial.splits
    return Design(
        rows=len(table.target),
        features=len(table.features),
        splits=len(splits),
        scored_splits=len(contest.evidence.splits) if contest else 0,
        train_rows=mean_size([split.train for split in splits]),
        validation_rows=mean_size([split.validation for split in splits]),
        test_rows=mean_size([split.test for split in splits]),
        out_of_fold=bool(splits[0].inner),
        fixed_test=table.fixed_test_rows > 0,
        repeated_test_rows=0 if table.repeats_training is None else int(table.repeats_training.sum()),
        weighted=table.weights is not None,
        grouped=table.groups is not None,
        timed=table.times is not None,
        method=contest.evidence.method(trial.metric) if contest else "",
        seed=trial.seed,
    )
