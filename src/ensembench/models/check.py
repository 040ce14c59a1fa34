"""Checking a study's estimators and parameters against their libraries, before anything is fitted."""

from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any, get_args

from ensembench.config.base import Task
from ensembench.config.kinds import OUTSIDE, model_kind
from ensembench.config.models import BASE_CANNOT_STOP, LearnerSettings
from ensembench.config.recipes import LIBRARY_PATIENCE, Recipe, is_dart, make_recipe
from ensembench.config.study import Study
from ensembench.config.sweeps import variants, with_values
from ensembench.errors import SettingError, suggest
from ensembench.models.build import parameter_names, takes, value_fault

OWN_STOPPING_ROWS = ("validation_fraction", "eval_fraction", "od_pval")


def check_study(study: Study) -> None:
    for place, section, settings, values in _learners(study):
        try:
            variant = {task: with_values(settings, values, task) for task in get_args(Task)}
            _check_stopping(variant["regression"], section)
            if settings.kind != OUTSIDE:
                _check([make_recipe(own, task) for task, own in variant.items()], section)
        except SettingError as error:
            raise error.within(place) from None


def _learners(study: Study) -> Iterator[tuple[str, str, LearnerSettings, dict[str, Any]]]:
    for name, model in study.own_models.items():
        yield f"models.{name}", "params", model, {}
        for values in variants(model, study.seed):
            yield f"models.{name}", "tune" if model.tune else "grid", model, values
    for name, ensemble in study.own_ensembles.items():
        if ensemble.blender:
            yield f"ensembles.{name}.blender", "params", ensemble.blender, {}


def _check_stopping(settings: LearnerSettings, section: str, is_base: bool = False) -> None:
    """Refuse a stopping setting that could not be kept to."""
    if settings.base:
        try:
            _check_stopping(settings.base, "params", is_base=True)
        except SettingError as error:
            raise error.within("base") from None
    if not model_kind(settings.kind).patience:
        return
    params, own = settings.params, settings.model_fields_set
    asked = [f"{section}.{name}" for name in (*LIBRARY_PATIENCE, "early_stopping") if params.get(name)]
    asked += [name for name in ("patience", "early_stopping") if name in own and getattr(settings, name)]
    if asked and is_base:
        raise SettingError(asked[0], BASE_CANNOT_STOP)
    if asked and is_dart(params) and section == "params":
        raise SettingError(
            asked[0], "DART changes its earlier trees, so it cannot stop early. Set its rounds."
        )
    for name in (*OWN_STOPPING_ROWS, *(["od_type"] if params.get("od_type") != "Iter" else [])):
        if params.get(name):
            advice = "stopping uses rows that the split holds back, and is steered by `patience` alone."
            raise SettingError(f"{section}.{name}", advice)


def _check(recipes: list[Recipe], section: str) -> None:
    """Refuse what suits neither task. What suits only one is not applicable to the other's datasets."""
    factories = [imported("kind", recipe.estimator) for recipe in recipes]
    kind = recipes[0].kind
    if isinstance(factories[0], type) and not (
        hasattr(factories[0], "fit") and hasattr(factories[0], "predict")
    ):
        raise SettingError("kind", f"{kind} is not an estimator: it needs `fit` and `predict` methods.")
    for name in recipes[0].params.keys() & recipes[1].params.keys():
        if not any(takes(factory, name) for factory in factories):
            known = sorted({own for factory in factories for own in parameter_names(factory)[0]})
            raise SettingError(
                f"{section}.{name}", f"{kind} has no parameter {name!r}. {suggest(name, known)}"
            )
    faults = [value_fault(recipe) for recipe in recipes]
    if all(faults):
        raise SettingError(section, str(faults[0]))
    if recipes[0].loss:
        imported("loss", recipes[0].loss)
    if recipes[0].base:
        if not takes(factories[0], "estimator"):
            raise SettingError("base", f"{kind} has no `estimator` parameter to take a base.")
        try:
            _check([recipe.base for recipe in recipes if recipe.base], "params")
        except SettingError as error:
            raise error.within("base") from None


def imported(place: str, path: str) -> Callable[..., Any]:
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
