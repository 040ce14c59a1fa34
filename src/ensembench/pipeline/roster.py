"""The models and ensembles that run on one dataset, with defaults, grids and searches expanded."""

from dataclasses import dataclass, field, replace
from typing import Any

from ensembench.config.base import BASELINE, TASK_METRICS, Role
from ensembench.config.ensembles import (
    EnsembleRecipe,
    EnsembleSettings,
    default_ensembles,
    make_ensemble_recipe,
)
from ensembench.config.kinds import model_kind
from ensembench.config.lineup import default_models
from ensembench.config.models import ModelSettings
from ensembench.config.named_params import with_positions
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.config.study import Study
from ensembench.config.sweeps import share_fits, variant_name, variants, with_values
from ensembench.errors import SettingError
from ensembench.pipeline.manifest import Manifest


@dataclass(frozen=True)
class Contender:
    """A model, which has a recipe, or a combination of others, which has a mix."""

    name: str
    kind: str
    role: Role
    model: str | None = None
    """The entry under `models` that it comes from."""
    recipe: Recipe | None = None
    position: int = 0
    """Among the sizes of a shared fit."""
    mix: EnsembleRecipe | None = None
    members: tuple[str, ...] = ()
    listed: bool = True
    """False for a tuned model's candidates, whose test scores would invite picking by hand."""
    swept: dict[str, Any] = field(default_factory=dict)
    timeout: float | None = None

    @property
    def is_tuned(self) -> bool:
        return self.mix is not None and self.role != "combiner"

    def folder(self, key: str) -> str:
        return f"{self.kind[-60:]}-{key}"


@dataclass(frozen=True)
class Roster:
    metric: str
    contenders: dict[str, Contender]
    """Members come before whatever combines them."""
    notes: tuple[str, ...]


def make_roster(study: Study, name: str, manifest: Manifest) -> Roster:
    dataset, shape = study.datasets[name], manifest.shape
    metric = dataset.metric or manifest.default_metric
    if metric not in TASK_METRICS[shape.task]:
        choices = ", ".join(TASK_METRICS[shape.task])
        raise SettingError(
            f"datasets.{name}.metric",
            f"{metric} does not score {shape.task}. Choose from {choices}, or set `task`.",
        )
    models, notes = study.models, list[str]()
    if models is None:
        models, notes = default_models(shape, manifest.inner_folds > 0, dataset.models)
    contenders: dict[str, Contender] = {}
    for model, settings in ({BASELINE: ModelSettings(kind=BASELINE)} | models).items():
        if model == BASELINE or dataset.models is None or model in dataset.models:
            contenders |= {found.name: found for found in _expand(study, model, settings, manifest, metric)}
    ensembles = study.ensembles_for(dataset)
    if study.ensembles is None and sum(found.listed for found in contenders.values()) > 2:
        defaults = default_ensembles(shape, manifest.validation_rows > 0)
        wanted = defaults.keys() if dataset.ensembles is None else dataset.ensembles
        ensembles = {key: own for key, own in defaults.items() if key in wanted and key not in contenders}
    if study.models is None:
        # A model that is named as a member is fitted even where the line-up would leave it out.
        named = {member for own in ensembles.values() for member in own.members or ()} - contenders.keys()
        for model, settings in default_models(shape, manifest.inner_folds > 0, tuple(named))[0].items():
            contenders[model] = _expand(study, model, settings, manifest, metric)[0]
            notes = [note for note in notes if not note.startswith(model)]
    combiners = {
        key: _combiner(study, key, own, contenders, manifest, metric) for key, own in ensembles.items()
    }
    return Roster(metric, contenders | combiners, tuple(notes))


def _expand(
    study: Study, name: str, settings: ModelSettings, manifest: Manifest, metric: str
) -> list[Contender]:
    task, values = manifest.shape.task, variants(settings, study.seed)
    recipes = [make_recipe(with_values(settings, own, task), task) for own in values]
    fits = share_fits(
        [_placed(f"models.{name}", own, manifest, manifest.numeric_features) for own in recipes]
    )
    template = Contender(
        name,
        settings.kind,
        "baseline" if name == BASELINE else "single" if model_kind(settings.kind).single else "learner",
        model=name,
        timeout=settings.timeout or study.timeout,
    )
    found = [
        replace(
            template,
            name=variant_name(name, own),
            recipe=recipe,
            position=position,
            listed=not settings.tune,
            swept=own,
        )
        for own, (recipe, position) in zip(values, fits, strict=True)
    ]
    if settings.tune:
        mix = EnsembleRecipe("tuned", task, lenient=True, metric=metric)
        found.append(replace(template, mix=mix, members=tuple(candidate.name for candidate in found)))
    return found


def _combiner(
    study: Study,
    name: str,
    settings: EnsembleSettings,
    models: dict[str, Contender],
    manifest: Manifest,
    metric: str,
) -> Contender:
    # Greedy selection does its own picking, so it takes a tuned model's candidates rather than its winner.
    members = sorted(
        found.name
        for found in models.values()
        if (found.recipe is not None if settings.kind == "greedy" else found.listed)
        and (found.model in settings.members if settings.members else found.name != BASELINE)
    )
    if not members:
        raise SettingError(f"ensembles.{name}", "there is no model to combine. Add some under `models`.")
    by_model = settings.member_weights()
    weights = tuple(by_model[str(models[member].model)] for member in members) if by_model else None
    mix = make_ensemble_recipe(settings, manifest.shape.task, metric, weights)
    if mix.blender:
        mix = replace(mix, blender=_placed(f"ensembles.{name}.blender", mix.blender, manifest, ()))
    return Contender(name, settings.kind, "combiner", mix=mix, members=tuple(members), timeout=study.timeout)


def _placed(place: str, recipe: Recipe, manifest: Manifest, features: tuple[str, ...]) -> Recipe:
    try:
        return with_positions(recipe, manifest.classes, features)
    except SettingError as error:
        raise error.within(place) from None
