"""How members differ, and what each gives to the ensembles that combine them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ensembench.config.metrics import Metric
from ensembench.metrics.compute import or_ones, score_rows
from ensembench.scoring.evaluation import Diversity, Matrix, ScoredModel
from ensembench.scoring.inspection import first_pass
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.store.outcomes import join_predictions

MAX_CORRELATED = 12
MAX_CORRELATION_ROWS = 50_000


def measure_diversity(results: DatasetResults, ranked: Sequence[ScoredModel]) -> Diversity:
    """From predictions before any decision, which are what combiners are given."""
    by_name, order = {model.name: model for model in results.models}, [scored.name for scored in ranked]
    models = [by_name[name] for name in order]
    combiners = [model for model in models if model.role == "combiner" and not model.tuned]
    members = {name for model in combiners for name in model.members}
    fitted = [model for model in models if model.role in ("single", "learner") and not model.stopped]
    correlated = sorted(fitted, key=lambda model: model.name not in members)[:MAX_CORRELATED]
    metric = _stored_metric(results.metric, combiners)
    return Diversity(
        _error_correlation(results, correlated),
        _by_member({model.name: _mean_weights(model) for model in combiners}, order),
        _by_member({model.name: _gains_without(results, model, metric) for model in combiners}, order),
        tuple(model.name for model in combiners if not all(o.without_is_exact for o in model.outcomes)),
        metric.name,
    )


def _stored_metric(ranking: Metric, combiners: Sequence[ModelResults]) -> Metric:
    """Combiners store their scores without each member on a few metrics only."""
    stored = {
        name for model in combiners for own in model.outcomes for scores in own.without for name in scores
    }
    return ranking.named(
        next((n for n in (ranking.name, "log_loss", "accuracy", "rmse") if n in stored), ranking.name)
    )


def _error_correlation(results: DatasetResults, models: Sequence[ModelResults]) -> Matrix | None:
    """Of residuals, or of being wrong. NaN for a model that makes no errors."""
    if len(models) < 2:
        return None
    splits = first_pass(results.splits[: min(len(model.outcomes) for model in models)])
    rows = np.concatenate([split.test for split in splits])
    kept = slice(None, None, -(-len(rows) // MAX_CORRELATION_ROWS))
    truth = results.table.target[rows[kept]]
    weights = or_ones(results.table.weights_of(rows[kept]), len(truth))
    points = np.array(
        [join_predictions(model.predictions("test")[: len(splits)]).point[kept] for model in models]
    )
    errors = points - truth if results.table.task == "regression" else (points != truth).astype(float)
    with np.errstate(all="ignore"):
        errors -= (errors * weights).sum(axis=1, keepdims=True) / weights.sum()
        covariance = (errors * weights) @ errors.T
        spread = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(spread, spread)
    names = tuple(model.name for model in models)
    return Matrix(names, names, correlation.round(6))


def _mean_weights(model: ModelResults) -> dict[str, float]:
    weights: dict[str, float] = {}
    for outcome in model.outcomes:
        for position, weight in zip(outcome.members, outcome.weights or (), strict=False):
            name = model.members[position]
            weights[name] = weights.get(name, 0.0) + weight / len(model.outcomes)
    return weights


def _gains_without(results: DatasetResults, model: ModelResults, metric: Metric) -> dict[str, float]:
    gains: dict[str, list[float]] = {}
    for outcome, split in zip(model.outcomes, results.splits, strict=False):
        whole = score_rows(results.table, metric, split.test, outcome.predictions["test"])
        for position, scores in zip(outcome.members, outcome.without, strict=False):
            if np.isfinite(gain := metric.sign * (scores.get(metric.name, np.nan) - whole)):
                gains.setdefault(model.members[position], []).append(gain)
    return {name: float(np.mean(values)) for name, values in gains.items()}


def _by_member(values: Mapping[str, Mapping[str, float]], order: Sequence[str]) -> Matrix | None:
    combiners = tuple(name for name, by_member in values.items() if by_member)
    if not combiners:
        return None
    named = {member for by_member in values.values() for member in by_member}
    members = (*(name for name in order if name in named), *sorted(named - set(order)))
    cells = [[values[combiner].get(member, np.nan) for combiner in combiners] for member in members]
    return Matrix(members, combiners, np.array(cells))
