"""Scores every model on every split, and ranks those that have the ranking metric."""

import dataclasses
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from ensembench.config.base import Role
from ensembench.config.kinds import OUTSIDE
from ensembench.config.metrics import Metric
from ensembench.config.wording import counted, listed
from ensembench.metrics.compute import judged_part, needs, score_rows
from ensembench.scoring.evaluation import ScoredModel
from ensembench.scoring.paired import ROUNDING, PairedScores
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits import plotted

SIMPLEST_FIRST = get_args(Role)
WORST_FIRST = ("failed", "timeout", "not_applicable")


def score_models(results: DatasetResults, metrics: Sequence[Metric]) -> tuple[list[ScoredModel], list[int]]:
    """The unranked leaderboard, and the splits on which the ranking metric is defined."""
    name, by_name = results.metric.name, {model.name: model for model in results.models}
    with np.errstate(all="ignore"):
        leaderboard = [_score_model(results, model, metrics, by_name) for model in results.models]
    used = sorted(
        {at for own in leaderboard for at in np.flatnonzero(np.isfinite(own.scores.get(name, ()))).tolist()}
    )
    return [_check_rankable(own, by_name[own.name], results.metric, used) for own in leaderboard], used


def rank(leaderboard: Sequence[ScoredModel], paired: PairedScores) -> list[ScoredModel]:
    """The models that have a score, best first. Equal scores share a rank, and the simpler goes first."""
    levels = {name: paired.level(name) for name in paired.models}
    merits = {name: paired.metric.sign * level.value for name, level in levels.items()}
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
    return sorted(
        ranked, key=lambda own: (own.rank, SIMPLEST_FIRST.index(own.role), own.estimated_seconds, own.name)
    )


def _score_model(
    results: DatasetResults,
    model: ModelResults,
    metrics: Sequence[Metric],
    by_name: Mapping[str, ModelResults],
) -> ScoredModel:
    timings = {
        index: (model.fit_seconds[index], model.predict_seconds[index])
        for index, outcome in enumerate(model.outcomes)
        if outcome.status == "ok"
    }
    declared = {key: getattr(model, key) for key in ("sweep", "swept", "family", "title", "stopped")}
    scored = ScoredModel(model.name, model.kind, model.role, "ok", timings=timings, **declared)
    for status in WORST_FIRST:
        if struck := [outcome for outcome in model.outcomes if outcome.status == status]:
            where = f" (on {len(struck)} of {len(model.outcomes)} splits)" if timings else ""
            return dataclasses.replace(scored, status=struck[0].status, reason=struck[0].reason + where)
    scores, means = {}, {}
    for metric in metrics:
        tested = zip(results.splits, model.predictions("test"), strict=False)
        values = np.array([score_rows(results.table, metric, split.test, own) for split, own in tested])
        if (defined := np.isfinite(values)).any():
            scores[metric.name] = tuple(np.where(defined, values, np.nan).tolist())
            means[metric.name] = float(values[defined].mean())
    out_of_bag = [outcome.out_of_bag for outcome in model.outcomes if outcome.out_of_bag is not None]
    notes = [_tuning_note(model) if model.tuned else _members_note(model)]
    if model.stopped:
        notes.append(f"Stopped after {counted(len(timings), 'split')}, as it was plainly beaten.")
    return dataclasses.replace(
        scored,
        scores=scores,
        means=means,
        note=" ".join(filter(None, notes)),
        training_score=_training_score(results, model),
        unseen_score=_unseen_score(results, model),
        out_of_bag=float(np.mean(out_of_bag)) if out_of_bag else math.nan,
        rows_learnt=round(np.mean([outcome.rows_learnt for outcome in model.outcomes])),
        estimated_seconds=_estimated_seconds(model, by_name),
    )


def _estimated_seconds(model: ModelResults, by_name: Mapping[str, ModelResults]) -> float:
    """With those of the members that get any weight on some split, since the final model needs no others."""
    if model.kind == OUTSIDE:
        return math.nan  # Unknown, and so never taken for cheap.
    used = {
        model.members[position]
        for outcome in model.outcomes
        for position, weight in zip(
            outcome.members, outcome.weights or [1] * len(outcome.members), strict=True
        )
        if weight
    }
    return model.estimated_seconds + sum(
        by_name[name].estimated_seconds for name in sorted(used & set(by_name))
    )


def _check_rankable(scored: ScoredModel, model: ModelResults, metric: Metric, used: list[int]) -> ScoredModel:
    if scored.status != "ok":
        return scored
    own = scored.scores.get(metric.name, ())
    if own and all(math.isfinite(own[index]) for index in used if index < len(own)):
        return scored
    if any(judged_part(metric, prediction) is None for prediction in model.predictions("test")):
        reason = f"It gives no {needs(metric)}, which {metric.title} needs."
    elif used:
        reason = f"Its {metric.title} is not a finite number on every split."
    else:
        reason = f"No split's test rows vary enough to define {metric.title}."
    return dataclasses.replace(scored, status="not_applicable", reason=reason)


def _training_score(results: DatasetResults, model: ModelResults) -> float:
    prediction = model.outcomes[0].predictions.get("train")
    if prediction is None:
        return math.nan
    return score_rows(results.table, results.metric, plotted.sample(results.splits[0].train), prediction)


def _unseen_score(results: DatasetResults, model: ModelResults) -> float:
    table, test = results.table, results.splits[0].test
    if table.repeats_training is None:
        return math.nan
    unseen = ~table.repeats_training[test - (len(table.target) - table.fixed_test_rows)]
    return score_rows(table, results.metric, test[unseen], model.outcomes[0].predictions["test"].take(unseen))


def _members_note(model: ModelResults) -> str:
    missed = [set(range(len(model.members))) - set(outcome.members) for outcome in model.outcomes]
    names = [model.members[position] for position in sorted(set().union(*missed))]
    if not names:
        return ""
    struck = sum(map(bool, missed))
    where = f" on {struck} of {len(missed)} splits" if struck < len(missed) else ""
    return f"Had to do without {listed(names)}{where}."


def _tuning_note(model: ModelResults) -> str:
    picks = Counter(
        model.members[outcome.members[int(np.argmax(outcome.weights))]]
        for outcome in model.outcomes
        if outcome.weights
    )
    if not picks:
        return ""
    name, times = picks.most_common(1)[0]
    where = f" on {times} of {len(model.outcomes)} splits" if len(model.outcomes) > 1 else ""
    return f"Of {counted(len(model.members), 'candidate')}, tuning picked {name}{where}."
