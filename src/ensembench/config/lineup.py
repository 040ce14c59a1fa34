"""The models and ensembles of a study that names none."""

from typing import Any

from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import make_recipe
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

TINY_TABLE_ROWS = 1000
SMALL_TABLE_ROWS = 5000
LARGE_TABLE_ROWS = 100_000
FEWEST_TREES = 25
BOOSTING_FITS = 3
"""A model may cost this many fits of histogram boosting, or else the seconds below."""
SECONDS_FOR_TREES = 2.5
SECONDS_FOR_PAIRWISE = 1.0
PAIRWISE_KINDS = ("svm", "knn")


def default_models(
    shape: Shape, out_of_fold: bool, chosen: tuple[str, ...] | None
) -> tuple[dict[str, ModelSettings], list[str]]:
    """The line-up for a table, and a sentence on each cut. A model that is `chosen` by name always stays."""
    boosting = BOOSTING_FITS * MODEL_KINDS["gbdt"].cost(shape, {})
    models, notes = {}, []
    for name in DEFAULT_MODELS:
        if chosen is not None and name not in chosen:
            continue
        settings = ModelSettings(kind=name, **_departures(name, shape, out_of_fold))
        budget = max(boosting, SECONDS_FOR_PAIRWISE if name in PAIRWISE_KINDS else SECONDS_FOR_TREES)
        share = budget / make_recipe(settings, shape.task).seconds(shape)
        if share < 1 and name in PAIRWISE_KINDS and chosen is None:
            notes.append(
                f"{name} was left out, because its time grows with the square of the {shape.rows:,} rows. "
                "Name it under `models` to run it."
            )
            continue
        if share < 1 and MODEL_KINDS[name].adapter in ("bagged", "adaboost"):
            settings, cut = _thinned(settings, share)
            notes.append(f"{name} has {cut}, to save time on this table.")
        models[name] = settings
    return models, notes


def _thinned(settings: ModelSettings, share: float) -> tuple[ModelSettings, str]:
    """Fewer trees and, where that is not enough, fewer rows for each."""
    usual = MODEL_KINDS[settings.kind].defaults["n_estimators"]
    trees = max(FEWEST_TREES, int(usual * share))
    params: dict[str, Any] = {"n_estimators": trees}
    cut = f"{trees} trees rather than {usual}"
    if settings.kind != "adaboost" and (rows := max(0.05, round(usual * share / trees, 2))) < 0.9:
        params |= {"bootstrap": True, "max_samples": rows}
        cut += f", each on {rows:.0%} of the rows"
    return settings.model_copy(update={"params": settings.params | params}), cut


def _departures(name: str, shape: Shape, out_of_fold: bool) -> dict[str, Any]:
    """Where the line-up departs from a kind's own defaults, for strength, variety or speed."""
    small = shape.rows <= SMALL_TABLE_ROWS
    match name:
        case "extra_trees" if out_of_fold:
            # Out-of-bag predictions then stand in for the inner fits.
            return {"params": {"bootstrap": True}}
        case "adaboost":
            # Boosting ends at a tree with no error, which on a small table a deeper one often is.
            depth = 2 if shape.classes and shape.rows <= TINY_TABLE_ROWS else 3
            columns = {"max_features": "sqrt"} if shape.rows * shape.columns > 20_000 else {}
            return {"base": {"kind": "tree", "params": {"max_depth": depth, **columns}}}
        case "gbdt":
            leaves = {"max_leaf_nodes": 15 if small or shape.classes > 2 else 31}
            leaves["min_samples_leaf"] = min(20, max(2, shape.rows // 10))
            return {"params": {"learning_rate": 0.15, "max_features": 0.5, **leaves}}
        case "xgboost" if shape.classes:
            return {"params": {"learning_rate": 0.15, "max_depth": 4 if small else 6}, "patience": 15}
        case "lightgbm" if shape.rows <= TINY_TABLE_ROWS:
            return {"params": {"extra_trees": True, "num_leaves": 16, "min_child_samples": 5}}
        case "lightgbm":
            # A table with little noise gains for thousands of rounds, and LightGBM's are the cheapest.
            rounds = {"n_estimators": 3000} if shape.rows <= LARGE_TABLE_ROWS else {}
            return {"params": {"min_child_samples": 10, "colsample_bytree": 0.8, **rounds}}
        case "svm":
            return {"params": {"C": 5.0}}
        case "knn":
            search = "brute" if shape.encoded_columns > 8 else "auto"
            return {
                "params": {
                    "n_neighbors": min(10, max(1, shape.rows // 4)),
                    "weights": "distance",
                    "algorithm": search,
                }
            }
        case "mlp":
            batch = {} if small else {"batch_size": 512}
            return {"params": {"hidden_layer_sizes": [64, 64], "alpha": 0.01, **batch}, "patience": 6}
    return {}


def portfolio(shape: Shape, out_of_fold: bool, catboost: bool = False) -> dict[str, ModelSettings]:
    """What a time budget is spent on, in order of worth."""
    extra = ["dropout_mlp", *["catboost"] * catboost]
    return default_models(shape, out_of_fold, None)[0] | {kind: ModelSettings(kind=kind) for kind in extra}
