"""The models and ensembles that run on one dataset, with defaults, grids and searches expanded."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace

from ensembench.config.base import BASELINE
from ensembench.config.ensembles import (
    EnsembleRecipe,
    EnsembleSettings,
    default_ensembles,
    make_ensemble_recipe,
    tuned_recipe,
)
from ensembench.config.kinds import model_kind
from ensembench.config.lineup import default_models, portfolio
from ensembench.config.metrics import choose_metric
from ensembench.config.models import ModelSettings
from ensembench.config.named_params import with_positions
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.config.study import Study
from ensembench.config.sweeps import share_fits, variant_name, variants, with_values
from ensembench.errors import SettingError
from ensembench.pipeline import steps
from ensembench.pipeline.jobs import Step
from ensembench.pipeline.steps import Manifest
from ensembench.store.provenance import StoredModel


@dataclass(frozen=True, kw_only=True)
class PlannedModel(StoredModel):
    recipe: Recipe | EnsembleRecipe | None = None
    """None for another system's predictions, which come from `source`."""
    source: str | None = None
    timeout: float | None = None

    @property
    def step(self) -> Step:
        return steps.import_predictions if self.source else steps.combine if self.members else steps.fit

    @property
    def is_foreign(self) -> bool:
        """Whether it runs an estimator or a combiner that is named by its import path."""
        learners = self.recipe.parts() if isinstance(self.recipe, Recipe) else []
        return "." in self.kind or any("." in learner.kind for learner in learners)

    @property
    def stored(self) -> StoredModel:
        return StoredModel(**{own.name: getattr(self, own.name) for own in fields(StoredModel)})


Models = dict[str, PlannedModel]


class Lineup:
    def __init__(self, study: Study, name: str, manifest: Manifest) -> None:
        self._study, self._dataset, self._manifest = study, study.datasets[name], manifest
        self._shape = manifest.shape
        try:
            self.metric = choose_metric(self._dataset, manifest.target, study.metric)
        except SettingError as error:
            raise error.within(f"datasets.{name}") from None
        chosen = self._dataset.models
        self.own = {key: own for key, own in study.own_models.items() if chosen is None or key in chosen}
        self.asked_for = {
            *(member for own in study.ensembles_for(self._dataset).values() for member in own.members or ()),
            *(model for own in study.analyses.values() for model in own.models or ()),
            *filter(None, [study.reference]),
            *(chosen or ()),
        }
        """Models that other settings name, and that must therefore run on every split."""
        self.defaults: dict[str, ModelSettings] = {}
        self.notes: list[str] = []
        if study.models is None:
            self.defaults, notes = default_models(self._shape, chosen)
            added = tuple(self.asked_for - self.defaults.keys()) if chosen is None else ()
            self.defaults |= default_models(self._shape, added)[0]
            self.defaults = {key: own for key, own in self.defaults.items() if key not in self.own}
            self.notes = [note for note in notes if note.split()[0] not in (*added, *self.own)]

    def in_order_of_worth(self) -> dict[str, ModelSettings]:
        """What a budget may be spent on: the study's own models, and then the portfolio."""
        if self._study.models is not None or self._dataset.models is not None:
            return self.own | self.defaults
        ranked = portfolio(self._shape, catboost=True) | self.defaults
        return self.own | {name: settings for name, settings in ranked.items() if name not in self.own}

    def models(self, settings: Mapping[str, ModelSettings]) -> Models:
        """Members come before whatever combines them."""
        every = {BASELINE: ModelSettings(kind=BASELINE), **settings}
        return {model.name: model for name, own in every.items() for model in self.expand(name, own)}

    def ensembles(self, models: Models, stopped: Collection[str] = ()) -> Models:
        models = {name: model for name, model in models.items() if name not in stopped}
        chosen = self._study.ensembles_for(self._dataset)
        listed = [model for model in models.values() if model.listed and model.name != BASELINE]
        if self._study.ensembles is None and len(listed) > 1:
            free = sum(not _holds_rows(model, models) for model in listed)
            defaults = default_ensembles(
                self._shape, self._manifest.validation_rows > 0, 2 <= free < len(listed)
            )
            wanted = defaults.keys() if self._dataset.ensembles is None else self._dataset.ensembles
            chosen = {
                key: own for key, own in defaults.items() if key in wanted and key not in models
            } | chosen
        return {name: self._ensemble(name, settings, models) for name, settings in chosen.items()}

    def expand(self, name: str, settings: ModelSettings) -> list[PlannedModel]:
        template = PlannedModel(
            name=name,
            kind=settings.kind,
            role="baseline"
            if name == BASELINE
            else "single"
            if model_kind(settings.kind).single
            else "learner",
            defined_by=name,
            family=settings.family,
            title=settings.display_name,
            source=settings.source,
            timeout=settings.timeout or self._study.timeout,
        )
        if settings.source:
            return [template]
        task, metric, values = self._shape.task, self.metric, variants(settings, self._study.seed)
        recipes = [
            make_recipe(with_values(settings, own, task), task, metric.name, metric.quantile)
            for own in values
        ]
        fits = share_fits([self._placed(self._study.place_of(name), own) for own in recipes])
        found = [
            replace(
                template,
                name=variant_name(name, own),
                title=None if own else template.title,
                recipe=recipe,
                position=position,
                listed=not settings.tune,
                swept=own,
            )
            for own, (recipe, position) in zip(values, fits, strict=True)
        ]
        if settings.tune:
            members = tuple(candidate.name for candidate in found)
            found.append(replace(template, recipe=tuned_recipe(task, metric), members=members))
        return found

    def _ensemble(self, name: str, settings: EnsembleSettings, models: Models) -> PlannedModel:
        place = self._study.place_of(name)
        members = sorted(
            model.name
            for model in models.values()
            if (not model.members if settings.takes_candidates else model.listed)
            and (model.defined_by in settings.members if settings.members else model.name != BASELINE)
            and (settings.training_rows or not _holds_rows(model, models))
        )
        if not members:
            raise SettingError(place, "there is no model to combine. Add some under `models`.")
        by_model = settings.member_weights()
        weights = tuple(by_model[str(models[own].defined_by)] for own in members) if by_model else None
        recipe = make_ensemble_recipe(settings, self._shape.task, self.metric, weights)
        if recipe.blender:
            recipe = replace(
                recipe, blender=self._placed(f"{place}.blender", recipe.blender, sees_columns=False)
            )
        return PlannedModel(
            name=name,
            kind=settings.kind,
            role="combiner",
            recipe=recipe,
            members=tuple(members),
            averages=recipe.averages,
            sparse=recipe.sparse,
            timeout=self._study.timeout,
        )

    def _placed(self, place: str, recipe: Recipe, sees_columns: bool = True) -> Recipe:
        manifest = self._manifest
        columns = (manifest.numeric_features, manifest.features) if sees_columns else ((), ())
        try:
            return with_positions(recipe, manifest.target.classes, *columns)
        except SettingError as error:
            raise error.within(place) from None


def _holds_rows(model: PlannedModel, models: Models) -> bool:
    """Another system's predictions count too, as nothing that can be exported is known of it."""
    if model.members:
        return any(_holds_rows(models[member], models) for member in model.members)
    return not isinstance(model.recipe, Recipe) or model.recipe.holds_rows
