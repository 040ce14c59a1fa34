"""The models and ensembles of a study that names none."""

from typing import Any

from ensembench.config.kinds import ENSEMBLE_KINDS, MODEL_KINDS
from ensembench.config.models import EnsembleSettings, ModelSettings
from ensembench.config.shape import Shape

DEFAULT_MODELS = (
    "tree",
    "bagging",
    "random_forest",
    "extra_trees",
    "adaboost",
    "gbdt",
    "xgboost",
    "lightgbm",
    "linear",
    "svm",
    "knn",
    "mlp",
)
DEFAULT_ENSEMBLES = ("hard_vote", "soft_vote", "stacking", "greedy")

FEWEST_TREES = 20
SHARE_OF_BOOSTING = 3
"""No model may cost more than this many fits of histogram boosting, or than `ALWAYS_AFFORDABLE` seconds."""
ALWAYS_AFFORDABLE = 0.5


def default_models(
    shape: Shape, out_of_fold: bool, chosen: tuple[str, ...] | None
) -> tuple[dict[str, ModelSettings], list[str]]:
    """The line-up for a table, and a sentence on each cut. A model that is `chosen` by name always stays."""
    budget = max(ALWAYS_AFFORDABLE, SHARE_OF_BOOSTING * MODEL_KINDS["gbdt"].cost(shape, {}))
    models, notes = {}, []
    for name in DEFAULT_MODELS:
        if chosen is not None and name not in chosen:
            continue
        kind, params = MODEL_KINDS[name], _params(name, shape, out_of_fold)
        cost = kind.cost(shape, kind.params_for(shape.task) | params)
        if cost > budget and kind.size and not kind.patience:
            usual = kind.defaults[kind.size]
            params[kind.size] = max(FEWEST_TREES, int(usual * budget / cost))
            notes.append(
                f"{name} has {params[kind.size]} trees rather than {usual}, to save time on this table."
            )
        elif cost > budget and chosen is None and name in ("svm", "knn"):
            notes.append(
                f"{name} was left out, because its time grows with the square of the {shape.rows:,} rows. "
                "Name it under `models` to run it."
            )
            continue
        models[name] = ModelSettings(kind=name, params=params)
    return models, notes


def _params(name: str, shape: Shape, out_of_fold: bool) -> dict[str, Any]:
    """Where the line-up departs from a kind's own defaults, for strength or for variety."""
    match name:
        case "extra_trees" if out_of_fold:
            # Out-of-bag predictions then stand in for five more fits.
            return {"bootstrap": True}
        case "lightgbm":
            return {"extra_trees": True, "min_child_samples": min(20, max(2, shape.rows // 50))}
        case "gbdt":
            return {"min_samples_leaf": min(20, max(2, shape.rows // 10))}
        case "svm":
            return {"C": 3.0}
        case "knn":
            return {"n_neighbors": min(10, max(1, shape.rows // 4)), "weights": "distance"}
    return {}


def default_ensembles(shape: Shape, has_validation: bool) -> dict[str, EnsembleSettings]:
    return {
        name: EnsembleSettings(kind=name)
        for name in DEFAULT_ENSEMBLES
        if (shape.task == "classification" or ENSEMBLE_KINDS[name].regression)
        and (has_validation or not ENSEMBLE_KINDS[name].learns)
    }
