"""Choosing which of a study's models to put to use, and having the workflow fit it on all rows."""

import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ensembench.config.base import BASELINE
from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.load import load_study
from ensembench.config.recipes import Recipe
from ensembench.config.wording import listed
from ensembench.data.suites import expand_suites
from ensembench.errors import UserError, suggest
from ensembench.execution import launch
from ensembench.pipeline.dataset_plan import DatasetPlan
from ensembench.pipeline.plan import StudyPlan, plan_study
from ensembench.store import archive, objects
from ensembench.store.outcomes import Pickled

if TYPE_CHECKING:
    from ensembench.data.schema import Schema
    from ensembench.scoring.evaluation import Evaluation
    from ensembench.serving.model import Model

USED_AFTER_FIT = [f"ensembench.{name}" for name in ("serving.final", "serving.predict", "report.card")]
"""They take as long to import as a small model takes to fit, so the two go on at once."""


class FinalModels:
    """Of one dataset. Only what is asked for is run: a named model needs just its own fits."""

    def __init__(self, config: Path, dataset: str | None, cores: int | None, relay: bool = False) -> None:
        self.config, self.cores, self.relay = config, cores, relay
        self.name = pick_dataset(dataset, list(expand_suites(load_study([config])).datasets))
        self._plan_again()
        if not self.plan.is_prepared:
            launch.prepare_study(config, cores, relay)
            self._plan_again()
        if self.name in self.plan.unusable:
            raise UserError(f"{self.name} could not be used: {self.plan.unusable[self.name]}")

    def _plan_again(self) -> None:
        self.plan: StudyPlan = plan_study(self.config)

    @property
    def dataset(self) -> DatasetPlan:
        return self.plan.datasets[self.name]

    def schema(self) -> "Schema":
        from ensembench.data.schema import Schema

        return archive.load(self.dataset.table, Schema, "schema")

    def recommended(self) -> str:
        return self._by_preference()[0]

    def fit(self, name: str) -> "Model":
        if not self.dataset.models:
            self._finish()  # Which models a budget pays for is settled as the study runs.
        names = [own.name for own in self.dataset.models.values() if own.listed]
        if name not in names:
            raise UserError(
                f"{self.config} has no model or ensemble {name!r} on {self.name}. {suggest(name, names)}"
            )
        with ThreadPoolExecutor(1) as pool:
            pool.map(import_module, USED_AFTER_FIT)
            stored = launch.final_model(self.plan, self.name, name, self.cores, self.relay)
        return self._opened(name, stored)

    def without_rows(self) -> tuple[str, "Model"]:
        """The best scored model that holds no training rows."""
        from ensembench.serving.privacy import members_with_rows

        first, *others = self._by_preference()
        # The first is worth its fit, which `predict` needs too: an ensemble may give such members no weight.
        for name in (first, *others):
            is_worth_trying = name == first and self.dataset.models[name].members
            if self._may_hold_rows(name) and not is_worth_trying:
                continue
            if not members_with_rows((model := self.fit(name)).final):
                if name != first:
                    _say(
                        f"{first} holds training rows, so this exports {name}, the best model that holds "
                        f"none. --with-training-rows exports {first}."
                    )
                return name, model
        raise UserError(
            f"Every model of this study holds training rows. Add --with-training-rows to export {first} all "
            "the same, or add a model such as lightgbm to the study."
        )

    def _may_hold_rows(self, name: str) -> bool:
        model = self.dataset.models[name]
        recipe = model.recipe.blender if isinstance(model.recipe, EnsembleRecipe) else model.recipe
        return bool(recipe and recipe.holds_rows) or any(map(self._may_hold_rows, model.members))

    def _by_preference(self) -> list[str]:
        self._finish()
        evaluation = self._evaluation()
        assert evaluation is not None
        names = [name for name in evaluation.preference if name != BASELINE and self._can_be_fitted(name)]
        if not names:
            raise UserError(
                f"No model that can be fitted has a score on {self.name}. See {self.plan.layout.report}."
            )
        if evaluation.winner is None:
            _say(
                f"Warning: no model is shown to beat the baseline on {self.name}. This uses the most "
                "promising one, which may do no better than always giving the same answer."
            )
        elif evaluation.winner != names[0]:
            _say(f"{evaluation.winner} rests on another system's predictions, so this uses {names[0]}.")
        return names

    def _can_be_fitted(self, name: str) -> bool:
        model = self.dataset.models[name]
        return model.recipe is not None and all(map(self._can_be_fitted, model.members))

    def _finish(self) -> None:
        if self.plan.current_record() is None:
            run_despite_failures(self.config, self.cores, self.relay)
            self._plan_again()
        if self.plan.current_record() is None:
            raise UserError(f"{self.config} or its data changed during the run. Run the same command again.")

    def _evaluation(self) -> "Evaluation | None":
        from ensembench.scoring.evaluation import Evaluation

        if (record := self.plan.current_record()) is None:
            return None
        return archive.load(Path(record.datasets[self.name].evaluation), Evaluation, "evaluation")

    def _opened(self, name: str, stored: Pickled) -> "Model":
        from ensembench.report.card import model_card
        from ensembench.scoring.stored import load_table
        from ensembench.serving.export import as_estimator
        from ensembench.serving.final import unpack
        from ensembench.serving.privacy import members_with_rows

        final, table, planned = unpack(stored)[0], load_table(self.dataset.table), self.dataset.models[name]
        facts = {"Kind": planned.kind}
        if planned.kind.startswith(objects.__name__) and isinstance(planned.recipe, Recipe):
            facts["Kind"] = " ".join(repr(next(iter(final.members.values())).estimator).split())
        elif isinstance(planned.recipe, Recipe):
            settings = ", ".join(f"{key} = {value}" for key, value in planned.recipe.params.items())
            facts["Settings"] = settings or "the defaults"
        else:
            shares = {member: f" ({share:.0%})" for member, share in (final.weights or {}).items()}
            facts["Members"] = ", ".join(member + shares.get(member, "") for member in final.members)
        facts |= {
            "Predicts": f"{table.target_name} ({', '.join(table.classes) or 'a number'})",
            "From": ", ".join(column.name for column in self.schema().columns),
            "Rows learnt from": f"{final.rows_learnt:,} of {len(table.target) - table.fixed_test_rows:,}",
            "Seed": str(self.plan.study.seed),
            **{f"sha256 of {file}": sha for file, sha in self.dataset.manifest.checksums.items()},
            "Made with": f"ensembench {version('ensembench')}, Python {platform.python_version()}",
        }
        decision, evaluation = final.describe(table.classes), self._evaluation()
        card = model_card(
            name, self.name, facts, decision, evaluation, table.features, members_with_rows(final)
        )
        return as_estimator(final, table, self.schema(), card)


def pick_dataset(wanted: str | None, names: list[str]) -> str:
    if wanted is None and len(names) > 1:
        raise UserError(
            f"This study has several datasets. Choose with --dataset or `dataset=`: {listed(names, 20)}."
        )
    if wanted is not None and wanted not in names:
        raise UserError(f"This study has no dataset {wanted!r}. {suggest(wanted, names)}")
    return wanted or names[0]


def run_despite_failures(config: Path, cores: int | None, relay: bool, budget: float | None = None) -> None:
    """A model that fails is a row of the report, and does not stop what follows."""
    try:
        launch.run_study(config, cores, relay=relay, budget=budget)
    except launch.RunFailedError:
        record = plan_study(config).current_record()
        if record is None or not record.failures:
            raise


def _say(message: str) -> None:
    print(message, file=sys.stderr)
