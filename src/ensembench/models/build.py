"""From a recipe to an unfitted estimator."""

from pkgutil import resolve_name
from typing import Any

from sklearn.utils import get_tags

from ensembench.config.kinds import MODEL_KINDS, Encoding
from ensembench.config.recipes import Recipe
from ensembench.errors import NotApplicableError
from ensembench.models.parameters import accepted_names, by_main_names, value_fault

ONE_THREAD: dict[str, dict[str, Any]] = {
    "xgboost.": {"n_jobs": 1},
    "lightgbm.": {"n_jobs": 1},
    "catboost.": {"thread_count": 1, "allow_writing_files": False},
}
TREE_LIBRARIES = ("sklearn.tree.", "sklearn.ensemble.", "xgboost.", "lightgbm.", "catboost.")


def build(recipe: Recipe, seed: int) -> Any:
    factory = resolve_name(recipe.estimator)
    accepted = accepted_names(factory)
    if fault := value_fault(recipe):
        raise NotApplicableError(fault)
    params = by_main_names(factory, recipe.params)
    if (
        "random_state" in accepted.names
        and params.get("random_state") is None
        and "random_seed" not in params
    ):
        params["random_state"] = seed
    params |= next((own for library, own in ONE_THREAD.items() if recipe.estimator.startswith(library)), {})
    if recipe.base:
        params["estimator"] = build(recipe.base, seed)
    if recipe.loss:
        params["objective"] = resolve_name(recipe.loss)
    estimator = factory(**params)
    if recipe.kind not in MODEL_KINDS and _task_of(estimator) not in (None, recipe.task):
        raise NotApplicableError(f"{recipe.kind} does not do {recipe.task}.")
    if hasattr(estimator, "get_params") and (recipe.kind not in MODEL_KINDS or "n_jobs" in params):
        _tame(estimator, seed)
    return estimator


def _tame(estimator: Any, seed: int) -> None:
    """Seed every part of a pipeline, and let none take more cores than Snakemake has handed out."""
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed})
        elif name.rpartition("__")[2] == "n_jobs" and value not in (None, 1):
            estimator.set_params(**{name: 1})


def _task_of(estimator: Any) -> str | None:
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    return {"classifier": "classification", "regressor": "regression"}.get(get_tags(estimator).estimator_type)


def choose_encoding(recipe: Recipe, estimator: Any) -> tuple[Encoding, bool]:
    """The encoding, and whether to scale, judged from the estimator itself where its kind does not say."""
    if recipe.encoding != "auto":
        return recipe.encoding, recipe.scale
    is_tree = recipe.parts()[-1].estimator.startswith(TREE_LIBRARIES)
    needs_positive = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.positive_only
    return "scaled", recipe.scale and not is_tree and not needs_positive
