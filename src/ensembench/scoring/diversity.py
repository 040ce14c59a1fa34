"""How members differ, and what each gives to the ensembles that combine them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ensembench.metrics.formulas import METRICS
from ensembench.scoring.evaluation import Diversity, Matrix, ScoredModel
from ensembench.scoring.inspection import joined
from ensembench.scoring.resampling import table_weights
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.store.arrays import Array

MAX_CORRELATED = 12
MAX_CORRELATION_ROWS = 50_000


def measure_diversity(trial: DatasetResults, ranked: Sequence[ScoredModel], rows: Array) -> Diversity:
    entries = {entry.name: entry for entry in trial.entries}
    combiners = [(entries[s.name], s) for s in ranked if s.role == "combiner" and not entries[s.name].tuned]
    members = {name for entry, _ in combiners for name in entry.members}
    models = [entries[s.name] for s in ranked if s.role in ("single", "learner")]
    correlated = sorted(models, key=lambda entry: entry.name not in members)[:MAX_CORRELATED]
    order = [scored.name for scored in ranked]
    gains = {entry.name: _gains_without(entry, scored, trial.metric) for entry, scored in combiners}
    return Diversity(
        _error_correlation(trial, correlated, rows),
        _by_member({entry.name: _mean_weights(entry) for entry, _ in combiners}, order),
        _by_member(gains, order),
        tuple(entry.name for entry, _ in combiners if not all(o.without_is_exact for o in entry.outcomes)),
    )


def _error_correlation(trial: DatasetResults, models: Sequence[ModelResults], rows: Array) -> Matrix | None:
    """Of residuals, or of being wrong. NaN for a model that makes no errors."""
    if len(models) < 2:
        return None
    kept = slice(None, None, -(-len(rows) // MAX_CORRELATION_ROWS))
    truth, weights = trial.table.target[rows[kept]], table_weights(trial.table, rows[kept])
    points = np.array(
        [joined([o.predictions["test"] for o in entry.outcomes], len(rows)).point[kept] for entry in models]
    )
    errors = points - truth if trial.table.task == "regression" else (points != truth).astype(float)
    with np.errstate(all="ignore"):
        errors -= (errors * weights).sum(axis=1, keepdims=True) / weights.sum()
        covariance = (errors * weights) @ errors.T
        spread = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(spread, spread)
    names = tuple(entry.name for entry in models)
    return Matrix(names, names, correlation.round(6))


def _mean_weights(entry: ModelResults) -> dict[str, float]:
    weights: dict[str, float] = {}
    for outcome in entry.outcomes:
        for position, weight in zip(outcome.members, outcome.weights or (), strict=False):
            name = entry.members[position]
            weights[name] = weights.get(name, 0.0) + weight / len(entry.outcomes)
    return weights


def _gains_without(entry: ModelResults, scored: ScoredModel, metric: str) -> dict[str, float]:
    gains: dict[str, list[float]] = {}
    for outcome, whole in zip(entry.outcomes, scored.scores[metric], strict=True):
        for position, scores in zip(outcome.members, outcome.without, strict=False):
            if np.isfinite(gain := METRICS[metric].sign * (scores.get(metric, np.nan) - whole)):
                gains.setdefault(entry.members[position], []).append(gain)
    return {name: float(np.mean(values)) for name, values in gains.items()}


def _by_member(values: Mapping[str, Mapping[str, float]], order: Sequence[str]) -> Matrix | None:
    combiners = tuple(name for name, by_member in values.items() if by_member)
    if not combiners:
        return None
    named = {member for by_member in values.values() for member in by_member}
    members = (*(name for name in order if name in named), *sorted(named - set(order)))
    cells = [[values[combiner].get(member, np.nan) for combiner in combiners] for member in members]
    return Matrix(members, combiners, np.array(cells))
