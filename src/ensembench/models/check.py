"""Checking a study's estimators and parameters against their libraries, before anything is fitted."""

from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any

from ensembench.config.base import TASK_METRICS
from ensembench.config.models import LearnerSettings
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.config.study import Study
from ensembench.config.sweeps import variants, with_values
from ensembench.errors import SettingError, suggest
from ensembench.models.parameters import accepted_names, value_fault


def check_study(study: Study) -> None:
    for place, section, settings, values in _learners(study):
        try:
            _check([make_recipe(with_values(settings, values, task), task) for task in TASK_METRICS], section)
        except SettingError as error:
            raise error.within(place) from None


def _learners(study: Study) -> Iterator[tuple[str, str, LearnerSettings, dict[str, Any]]]:
    for name, model in (study.models or {}).items():
        yield f"models.{name}", "params", model, {}
        for values in variants(model, study.seed):
            yield f"models.{name}", "tune" if model.tune else "grid", model, values
    for name, ensemble in (study.ensembles or {}).items():
        if ensemble.blender:
            yield f"ensembles.{name}.blender", "params", ensemble.blender, {}


def _check(recipes: list[Recipe], section: str) -> None:
    """Refuse what suits neither task. What suits only one is not applicable to the other's datasets."""
    factories = [_imported("kind", recipe.estimator) for recipe in recipes]
    accepted = [accepted_names(factory) for factory in factories]
    kind = recipes[0].kind
    if isinstance(factories[0], type) and not (
        hasattr(factories[0], "fit") and hasattr(factories[0], "predict")
    ):
        raise SettingError("kind", f"{kind} is not an estimator: it needs `fit` and `predict` methods.")
    for name in recipes[0].params.keys() & recipes[1].params.keys():
        if not any(names.allows(name) for names in accepted):
            known = sorted(accepted[0].names | accepted[1].names)
            raise SettingError(
                f"{section}.{name}", f"{kind} has no parameter {name!r}. {suggest(name, known)}"
            )
    faults = [value_fault(recipe) for recipe in recipes]
    if all(faults):
        raise SettingError(section, str(faults[0]))
    if recipes[0].loss:
        _imported("loss", recipes[0].loss)
    if recipes[0].base:
        if not accepted[0].allows("estimator"):
            raise SettingError("base", f"{kind} has no `estimator` parameter to take a base.")
        try:
            _check([recipe.base for recipe in recipes if recipe.base], "params")
        except SettingError as error:
            raise error.within("base") from None


def _imported(place: str, path: str) -> Callable[..., Any]:
    module, _, name = path.rpartition(".")
    try:
        owner = resolve_name(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "catboost":
            advice = "CatBoost is an extra. Install it with `pip install catboost`."
            raise SettingError(place, advice) from None
        raise SettingError(place, f"cannot import {module}: {type(error).__name__}: {error}") from None
    if not callable(getattr(owner, name, None)):
        public = [item for item in dir(owner) if not item.startswith("_")]
        raise SettingError(place, f"{module} has no {name!r}. {suggest(name, public)}")
    return getattr(owner, name)
