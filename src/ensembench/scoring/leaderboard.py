"""Scores every entry on every split, and ranks those that have the ranking metric."""

import dataclasses
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from ensembench.config.base import TASK_METRICS, Role
from ensembench.config.wording import counted, listed
from ensembench.metrics.formulas import METRICS, score, score_rows
from ensembench.scoring.evaluation import ScoredModel
from ensembench.scoring.evidence import ROUNDING, Evidence, Sample
from ensembench.scoring.resampling import table_weights
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits import plotted
from ensembench.store.arrays import Array

SIMPLEST_FIRST = get_args(Role)
WORST_FIRST = ("failed", "timeout", "not_applicable")


def score_entries(trial: DatasetResults) -> tuple[list[ScoredModel], list[int]]:
    """The unranked leaderboard, and the splits on which the ranking metric is defined."""
    tests = [(trial.table.target[s.test], table_weights(trial.table, s.test)) for s in trial.splits]
    with np.errstate(all="ignore"):
        leaderboard = [_score_entry(trial, entry, tests) for entry in trial.entries]
    ranking = [scored.scores[trial.metric] for scored in leaderboard if trial.metric in scored.scores]
    used = np.flatnonzero(np.isfinite(ranking).any(axis=0)).tolist() if ranking else []
    return [
        _check_rankable(scored, entry, trial.metric, used)
        for scored, entry in zip(leaderboard, trial.entries, strict=True)
    ], used


def rank(
    leaderboard: Sequence[ScoredModel], samples: Mapping[str, Sample], evidence: Evidence
) -> list[ScoredModel]:
    """Best first. Equal scores share a rank, and the simpler model goes first."""
    levels = {name: evidence.level(sample) for name, sample in samples.items()}
    merits = {name: METRICS[samples[name].metric].sign * level.value for name, level in levels.items()}
    ranked = [
        dataclasses.replace(
            scored,
            rank=1 + sum(other - merit > ROUNDING * abs(merit) for other in merits.values()),
            mean=levels[scored.name].value,
            low=levels[scored.name].low,
            high=levels[scored.name].high,
        )
        for scored in leaderboard
        if (merit := merits.get(scored.name)) is not None
    ]
    ranked.sort(key=lambda scored: (scored.rank, SIMPLEST_FIRST.index(scored.role), scored.name))
    return ranked + [scored for scored in leaderboard if scored.name not in samples]


def _score_entry(
    trial: DatasetResults, entry: ModelResults, tests: Sequence[tuple[Array, Array]]
) -> ScoredModel:
    timings = {
        index: (entry.fit_seconds[index], entry.predict_seconds[index])
        for index, outcome in enumerate(entry.outcomes)
        if outcome.status == "ok"
    }
    scored = ScoredModel(
        entry.name, entry.kind, entry.role, "ok", timings=timings, sweep=entry.sweep, swept=entry.swept
    )
    for status in WORST_FIRST:
        if struck := [outcome for outcome in entry.outcomes if outcome.status == status]:
            where = f" (on {len(struck)} of {len(tests)} splits)" if len(struck) < len(tests) else ""
            return dataclasses.replace(scored, status=struck[0].status, reason=struck[0].reason + where)
    scores, means = {}, {}
    for metric in TASK_METRICS[trial.table.task]:
        values = np.array(
            [
                score(metric, truth, outcome.predictions["test"], weights)
                for (truth, weights), outcome in zip(tests, entry.outcomes, strict=True)
            ]
        )
        if (defined := np.isfinite(values)).any():
            scores[metric] = tuple(np.where(defined, values, np.nan).tolist())
            means[metric] = float(values[defined].mean())
    out_of_bag = [outcome.out_of_bag for outcome in entry.outcomes if outcome.out_of_bag is not None]
    return dataclasses.replace(
        scored,
        scores=scores,
        means=means,
        note=_tuning_note(entry) if entry.tuned else _members_note(entry),
        training_score=_training_score(trial, entry),
        unseen_score=_unseen_score(trial, entry),
        out_of_bag=float(np.mean(out_of_bag)) if out_of_bag else math.nan,
        rows_learnt=round(np.mean([outcome.rows_learnt for outcome in entry.outcomes])),
    )


def _check_rankable(scored: ScoredModel, entry: ModelResults, metric: str, used: list[int]) -> ScoredModel:
    if scored.status != "ok":
        return scored
    if metric in scored.scores and all(math.isfinite(scored.scores[metric][index]) for index in used):
        return scored
    judge = METRICS[metric]
    if any(judge.read(outcome.predictions["test"]) is None for outcome in entry.outcomes):
        reason = f"It gives no {judge.needs}, which {judge.title} needs."
    elif used:
        reason = f"Its {judge.title} is not a finite number on every split."
    else:
        reason = f"No split's test rows vary enough to define {judge.title}."
    return dataclasses.replace(scored, status="not_applicable", reason=reason)


def _training_score(trial: DatasetResults, entry: ModelResults) -> float:
    prediction = entry.outcomes[0].predictions.get("train")
    if prediction is None:
        return math.nan
    return score_rows(trial.table, trial.metric, plotted.sample(trial.splits[0].train), prediction)


def _unseen_score(trial: DatasetResults, entry: ModelResults) -> float:
    table, test = trial.table, trial.splits[0].test
    if table.repeats_training is None:
        return math.nan
    unseen = ~table.repeats_training[test - (len(table.target) - table.fixed_test_rows)]
    return score_rows(table, trial.metric, test[unseen], entry.outcomes[0].predictions["test"].take(unseen))


def _members_note(entry: ModelResults) -> str:
    missed = [set(range(len(entry.members))) - set(outcome.members) for outcome in entry.outcomes]
    names = [entry.members[position] for position in sorted(set().union(*missed))]
    if not names:
        return ""
    struck = sum(map(bool, missed))
    where = f" on {struck} of {len(missed)} splits" if struck < len(missed) else ""
    return f"Had to do without {listed(names)}{where}."


def _tuning_note(entry: ModelResults) -> str:
    picks = Counter(
        entry.members[outcome.members[int(np.argmax(outcome.weights))]]
        for outcome in entry.outcomes
        if outcome.weights
    )
    if not picks:
        return ""
    name, times = picks.most_common(1)[0]
    where = f" on {times} of {len(entry.outcomes)} splits" if len(entry.outcomes) > 1 else ""
    return f"Of {counted(len(entry.members), 'candidate')}, tuning picked {name}{where}."
