"""From a recipe to an unfitted estimator."""

from pkgutil import resolve_name
from typing import Any

from sklearn.utils import get_tags

from ensembench.config.kinds import MODEL_KINDS, Encoding
from ensembench.config.recipes import Recipe
from ensembench.errors import NotApplicableError
from ensembench.models.parameters import accepted_names, value_fault

TREE_LIBRARIES = ("sklearn.tree.", "sklearn.ensemble.", "xgboost.", "lightgbm.", "catboost.")


def build(recipe: Recipe, seed: int) -> Any:
    factory = resolve_name(recipe.estimator)
    accepted = accepted_names(factory)
    if fault := value_fault(recipe):
        raise NotApplicableError(fault)
    params = dict(recipe.params)
    if "random_state" in accepted.names and not params.keys() & {"seed", "random_seed"}:
        params["random_state"] = seed if params.get("random_state") is None else params["random_state"]
    if "n_jobs" in accepted.names:
        # Snakemake hands out the cores, so a learner must not take more of its own accord.
        params["n_jobs"] = 1 if recipe.estimator.startswith(("xgboost.", "lightgbm.")) else None
    if recipe.base:
        params["estimator"] = build(recipe.base, seed)
    if recipe.loss:
        params["objective"] = resolve_name(recipe.loss)
    estimator = factory(**params)
    if recipe.kind not in MODEL_KINDS and _task_of(estimator) not in (None, recipe.task):
        raise NotApplicableError(f"{recipe.kind} does not do {recipe.task}.")
    return estimator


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
