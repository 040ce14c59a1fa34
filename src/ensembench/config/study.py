"""A whole study, and the checks that span its sections."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from ensembench.config.base import BASELINE, AnalysisName, Settings, invalid
from ensembench.config.dataset import DatasetSettings
from ensembench.config.ensembles import DEFAULT_ENSEMBLES, SHAREABLE_STACK, EnsembleSettings
from ensembench.config.lineup import DEFAULT_MODELS
from ensembench.config.metrics import MetricName
from ensembench.config.models import ModelSettings
from ensembench.config.table import Names, SplitSettings
from ensembench.errors import suggest

OWN_TO_A_DATASET = ("source", "sha256", "test_source", "test_sha256", "params")


class AnalysisSettings(Settings):
    """One entry under `analyses`."""

    models: Names | None = None
    """The models to analyse. By default all but the baseline and tuned ones."""
    repeats: int | None = Field(None, ge=2, le=1000)
    """Resamples for `bias_variance` (20), sizes for `learning_curve` (5), shuffles for `importance` (5)."""


class Study(Settings):
    """The top level of a study file."""

    name: str = "study"
    """Names the study's folders under `results/` and `reports/`. By default the file's name."""
    description: str = ""
    """Shown at the top of the report."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the splits and every model."""
    datasets: dict[str, DatasetSettings] = Field(min_length=1)
    """The tables, by name. Their settings, such as `target`, can also be given once at the top level."""
    metric: tuple[MetricName, ...] = ()
    """The metric that ranks each dataset that it applies to. Of several, the first that applies."""
    split: SplitSettings = Field(default_factory=SplitSettings)
    """How every table is divided."""
    models: dict[str, ModelSettings] | None = None
    """The models, by name. By default a line-up that suits each table's size."""
    ensembles: dict[str, EnsembleSettings] | None = None
    """Combinations of the models, by name. By default votes, a stack and `greedy`; `{}` for none."""
    extra_models: dict[str, ModelSettings] = {}
    """Models to run beside the default line-up."""
    extra_ensembles: dict[str, EnsembleSettings] = {}
    """Ensembles to run beside the default ones."""
    reference: str | None = None
    """A model or ensemble to test against each of the others, within and across datasets."""
    analyses: dict[AnalysisName, AnalysisSettings] = {}
    """Analyses that need more fits: a list of names, or settings by name."""
    timeout: float | None = Field(None, gt=0)
    """Seconds allowed for one model on one split."""
    budget: float | None = Field(None, gt=0, allow_inf_nan=False)
    """Seconds for the whole study."""
    user: dict[str, Any] = Field({}, exclude=True)
    """Anything that your own Snakemake rules read. The study ignores it."""
    _from_suites: frozenset[str] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _hand_down_dataset_settings(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [*cls.model_fields, *shared_settings()]
        for key in given:
            if key in OWN_TO_A_DATASET:
                raise invalid(key, "this setting belongs to one dataset, under `datasets`.")
            if key not in known:
                raise invalid(
                    str(key),
                    f"there is no such setting. {suggest(key, known)} Your own keys go under `user`.",
                )
        shared = {key: given[key] for key in shared_settings() if key in given}
        rest = {key: value for key, value in given.items() if key not in shared}
        if shared and isinstance(datasets := given.get("datasets"), dict):
            rest["datasets"] = {
                name: shared | own if isinstance(own, dict) else own for name, own in datasets.items()
            }
        return rest

    @field_validator("metric", mode="before")
    @classmethod
    def _may_be_one_name(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given or ()

    @field_validator("name")
    @classmethod
    def _can_name_a_folder(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w .+-]{0,98}\w)?", name):
            raise invalid(
                "", f"{name!r} names folders, so use letters and digits, with spaces or . + - _ inside."
            )
        return name

    @field_validator("analyses", mode="before")
    @classmethod
    def _may_be_bare_names(cls, given: Any) -> Any:
        if isinstance(given, list) and all(isinstance(name, str) for name in given):
            given = dict.fromkeys(given)
        if isinstance(given, dict):
            return {
                name: {} if own in (None, True) else own for name, own in given.items() if own is not False
            }
        return given

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        models = {BASELINE, *(DEFAULT_MODELS if self.models is None else ()), *self.own_models}
        ensembles = {
            *((*DEFAULT_ENSEMBLES, SHAREABLE_STACK) if self.ensembles is None else ()),
            *self.own_ensembles,
        }
        for section, twice in (
            ("models", self.extra_models.keys() & (self.models or {})),
            ("ensembles", self.extra_ensembles.keys() & (self.ensembles or {})),
        ):
            for name in sorted(twice):
                raise invalid(f"extra_{section}.{name}", f"this name is under `{section}` too. Rename one.")
        if BASELINE in self.own_models and self.own_models[BASELINE].kind != BASELINE:
            raise invalid(self.place_of(BASELINE), "this name belongs to the constant model. Choose another.")
        for name, ensemble in self.own_ensembles.items():
            if name in models:
                raise invalid(self.place_of(name), "a model has this name too. Rename one of them.")
            _require(f"{self.place_of(name)}.members", "model", ensemble.members, models)
        if self.reference is not None:
            self._check_reference(self.reference, models | ensembles)
        for analysis, settings in self.analyses.items():
            _require(f"analyses.{analysis}.models", "model", settings.models, models)
        for name, dataset in self.datasets.items():
            _require(f"datasets.{name}.models", "model", dataset.models, models)
            _require(f"datasets.{name}.ensembles", "ensemble", dataset.ensembles, ensembles)
            _require(f"datasets.{name}.analyses", "analysis", dataset.analyses, self.analyses)
        return self

    def _check_reference(self, reference: str, names: Collection[str]) -> None:
        for name, model in self.own_models.items():
            if model.grid and reference == name:
                raise invalid(
                    "reference", f"{name!r} has a `grid`, so it is several models. Name one of them."
                )
            if model.grid and reference.startswith(f"{name}["):
                return
        _require("reference", "model or ensemble", [reference], names)

    @model_validator(mode="after")
    def _datasets_have_what_their_ensembles_need(self) -> Self:
        for name, dataset in self.datasets.items():
            ensembles = self.ensembles_for(dataset)
            for chosen in set(dataset.ensembles or ()) & set(self.own_ensembles) - set(ensembles):
                raise invalid(f"datasets.{name}.models", f"add all the members of {chosen!r}, which it runs.")
            learning = [self.place_of(key) for key, ensemble in ensembles.items() if ensemble.learns] + [
                f"{self.place_of(key)}.tune"
                for key, model in self.own_models.items()
                if model.tune and (dataset.models is None or key in dataset.models)
            ]
            if learning and self.split_for(dataset).validation == 0:
                raise invalid(
                    learning[0],
                    f"this learns from validation rows, and {name!r} has `validation: 0`. "
                    "Set `split.validation` to a share such as 0.2, or to out_of_fold.",
                )
        return self

    @property
    def own_models(self) -> dict[str, ModelSettings]:
        """The models that the study spells out. The default line-up runs too, where `models` is None."""
        return (self.models or {}) | self.extra_models

    @property
    def own_ensembles(self) -> dict[str, EnsembleSettings]:
        return (self.ensembles or {}) | self.extra_ensembles

    def with_suites(self, datasets: dict[str, DatasetSettings], from_suites: Iterable[str]) -> Self:
        study = self.model_copy(update={"datasets": datasets})
        study._from_suites = frozenset(from_suites)
        return study

    def is_from_suite(self, dataset: str) -> bool:
        """A fault in such a table fails that dataset alone."""
        return dataset in self._from_suites

    def place_of(self, name: str) -> str:
        """Where the study file defines a model or an ensemble, for messages."""
        sections = ("extra_ensembles", "ensembles", "extra_models")
        return f"{next((own for own in sections if name in (getattr(self, own) or ())), 'models')}.{name}"

    def import_paths(self) -> list[str]:
        """Every estimator, loss, combiner and scorer that the study names by import path."""
        ensembles = self.own_ensembles.values()
        names = [
            *self.metric,
            *(own.metric for own in self.datasets.values()),
            *(own.kind for own in ensembles),
        ]
        for learner in [*self.own_models.values(), *(own.blender for own in ensembles)]:
            while learner:
                names += [learner.kind, learner.loss]
                learner = learner.base
        return [name for name in names if name and "." in name]

    def split_for(self, dataset: DatasetSettings) -> SplitSettings:
        return self.split.overridden_by(dataset.split)

    def ensembles_for(self, dataset: DatasetSettings) -> dict[str, EnsembleSettings]:
        """The study's own ensembles that run on a dataset."""
        return {
            name: ensemble
            for name, ensemble in self.own_ensembles.items()
            if (dataset.ensembles is None or name in dataset.ensembles)
            and (dataset.models is None or set(ensemble.members or ()) <= {BASELINE, *dataset.models})
        }


def shared_settings() -> list[str]:
    """The settings of a dataset that the top level gives to every dataset."""
    return [
        key for key in DatasetSettings.model_fields if key not in (*Study.model_fields, *OWN_TO_A_DATASET)
    ]


def _require(place: str, noun: str, names: Iterable[str] | None, known: Collection[str]) -> None:
    for name in names or ():
        if name not in known:
            raise invalid(place, f"there is no {noun} {name!r}. {suggest(name, sorted(known))}")
