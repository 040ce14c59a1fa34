"""All of a study's tasks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ensembench.config.load import load_study
from ensembench.errors import SettingError, UserError
from ensembench.pipeline.dataset import DRAWING_CODE, DatasetPlan
from ensembench.pipeline.final import plan_final
from ensembench.pipeline.fingerprints import Fingerprints
from ensembench.pipeline.layout import Layout
from ensembench.pipeline.manifest import Manifest
from ensembench.pipeline.orders import ReportOrder
from ensembench.pipeline.preparation import plan_preparation
from ensembench.pipeline.stamp import Stamp, read_stamp
from ensembench.pipeline.task import ONLY_FILE, Task
from ensembench.store import archive


class StudyPlan:
    """Everything but `early_tasks` needs each table's manifest, and so waits for `is_prepared`."""

    def __init__(self, configs: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> None:
        # Snakemake makes the paths absolute, and what is stored must not depend on the project's folder.
        configs = [
            path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path for path in configs
        ]
        self.config = configs[-1]
        self.study = load_study(configs, overrides)
        self.layout = Layout(self.study.name)
        self.fingerprints = Fingerprints()
        try:
            self.preparations = {
                name: plan_preparation(self.study, name, self.fingerprints) for name in self.study.datasets
            }
        except SettingError as error:
            raise UserError(f"{self.config}: {error}") from None

    @property
    def early_tasks(self) -> list[Task]:
        stages = self.preparations.values()
        return [task for stage in stages for task in (stage.download, stage.prepare, stage.split) if task]

    @property
    def is_prepared(self) -> bool:
        return all(archive.exists(task.output) for task in self.early_tasks if task.rule != "download")

    @cached_property
    def datasets(self) -> dict[str, DatasetPlan]:
        try:
            return {
                name: DatasetPlan(
                    self.study,
                    name,
                    stage.data,
                    archive.load(stage.data.splits, Manifest, "manifest"),
                    self.fingerprints,
                )
                for name, stage in self.preparations.items()
            }
        except SettingError as error:
            raise UserError(f"{self.config}: {error}") from None

    @cached_property
    def report(self) -> Task:
        study, datasets = self.study, self.datasets
        made_by = self.fingerprints.of([*DRAWING_CODE, "report/templates/*", "workflow/scripts/report.py"])
        config = study.model_dump(mode="json", exclude_unset=True)
        stamps = {name: plan.stamp() for name, plan in datasets.items()}
        needs = tuple(
            task.series for plan in datasets.values() for task in (plan.evaluation, plan.figures[0])
        )
        key = made_by.key(config, self.config.as_posix(), needs, stamps)
        versions = dict(sorted(item for plan in datasets.values() for item in plan.versions.items()))
        order = ReportOrder(
            self.layout.report,
            Stamp(study.name, self.config.as_posix(), key, versions, stamps),
            study.description,
            study.seed,
            config,
            {name: Path(plan.evaluation.output) for name, plan in datasets.items()},
            {name: tuple(Path(task.output) for task in plan.figures) for name, plan in datasets.items()},
        )
        return Task(
            "report", self.layout.series("report", key), ONLY_FILE, study.name, order, made_by.watch, needs
        )

    @property
    def late_tasks(self) -> list[Task]:
        return [*(task for plan in self.datasets.values() for task in plan.tasks), self.report]

    @property
    def final_tasks(self) -> list[Task]:
        plans = self.datasets.values()
        return [task for plan in plans for name in plan.roster.contenders for task in plan_final(plan, name)]

    def current_stamp(self) -> Stamp | None:
        """The report's stamp, if the report is whole and was made from exactly this plan."""
        stamp = read_stamp(self.layout.report) if self.is_prepared else None
        return stamp if stamp and stamp.is_current(self.report.order.stamp.key, self.layout.report) else None
