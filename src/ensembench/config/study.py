"""A whole study, and the checks that span its sections."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from ensembench.config.base import BASELINE, AnalysisName, Settings, invalid
from ensembench.config.dataset import DatasetSettings
from ensembench.config.ensembles import DEFAULT_ENSEMBLES, EnsembleSettings
from ensembench.config.lineup import DEFAULT_MODELS
from ensembench.config.models import ModelSettings
from ensembench.config.table import Names, SplitSettings
from ensembench.errors import suggest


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
    """The tables, by name."""
    split: SplitSettings = Field(default_factory=SplitSettings)
    """How every table is divided."""
    models: dict[str, ModelSettings] | None = None
    """The models, by name. By default a line-up that suits each table's size."""
    ensembles: dict[str, EnsembleSettings] | None = None
    """Combinations of the models, by name. By default votes, a stack and `greedy`; `{}` for none."""
    analyses: dict[AnalysisName, AnalysisSettings] = {}
    """Analyses that need more fits: a list of names, or settings by name."""
    timeout: float | None = Field(None, gt=0)
    """Seconds allowed for one model on one split."""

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
        models = {BASELINE, *(DEFAULT_MODELS if self.models is None else self.models)}
        ensembles = DEFAULT_ENSEMBLES if self.ensembles is None else self.ensembles
        if self.models and BASELINE in self.models and self.models[BASELINE].kind != BASELINE:
            raise invalid(f"models.{BASELINE}", "this name belongs to the constant model. Choose another.")
        for name, ensemble in (self.ensembles or {}).items():
            if name in models:
                raise invalid(f"ensembles.{name}", "a model has this name too. Rename one of them.")
            _require(f"ensembles.{name}.members", "model", ensemble.members, models)
        for analysis, settings in self.analyses.items():
            _require(f"analyses.{analysis}.models", "model", settings.models, models)
        for name, dataset in self.datasets.items():
            _require(f"datasets.{name}.models", "model", dataset.models, models)
            _require(f"datasets.{name}.ensembles", "ensemble", dataset.ensembles, ensembles)
            _require(f"datasets.{name}.analyses", "analysis", dataset.analyses, self.analyses)
        return self

    @model_validator(mode="after")
    def _datasets_have_what_their_ensembles_need(self) -> Self:
        for name, dataset in self.datasets.items():
            ensembles = self.ensembles_for(dataset)
            for chosen in set(dataset.ensembles or ()) & set(self.ensembles or ()) - set(ensembles):
                raise invalid(f"datasets.{name}.models", f"add all the members of {chosen!r}, which it runs.")
            learning = [f"ensembles.{key}" for key, ensemble in ensembles.items() if ensemble.learns] + [
                f"models.{key}.tune"
                for key, model in (self.models or {}).items()
                if model.tune and (dataset.models is None or key in dataset.models)
            ]
            if learning and self.split_for(dataset).validation == 0:
                raise invalid(
                    learning[0],
                    f"this learns from validation rows, and {name!r} has `validation: 0`. "
                    "Set `split.validation` to a share such as 0.2, or to out_of_fold.",
                )
        return self

    def import_paths(self) -> list[str]:
        """Every estimator and loss that the study names by import path."""
        learners = [*(self.models or {}).values(), *(own.blender for own in (self.ensembles or {}).values())]
        paths = []
        for learner in learners:
            while learner:
                paths += [path for path in (learner.kind, learner.loss) if path and "." in path]
                learner = learner.base
        return paths

    def split_for(self, dataset: DatasetSettings) -> SplitSettings:
        return self.split.overridden_by(dataset.split)

    def ensembles_for(self, dataset: DatasetSettings) -> dict[str, EnsembleSettings]:
        """The study's own ensembles that run on a dataset."""
        return {
            name: ensemble
            for name, ensemble in (self.ensembles or {}).items()
            if (dataset.ensembles is None or name in dataset.ensembles)
            and (dataset.models is None or set(ensemble.members or ()) <= {BASELINE, *dataset.models})
        }


def _require(place: str, noun: str, names: Iterable[str] | None, known: Collection[str]) -> None:
    for name in names or ():
        if name not in known:
            raise invalid(place, f"there is no {noun} {name!r}. {suggest(name, sorted(known))}")
