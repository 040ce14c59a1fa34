"""All of a study's jobs. A plan is a function of the study, the code and what is stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ensembench.config.load import load_study
from ensembench.config.study import Study
from ensembench.data.sources import needs_download
from ensembench.data.suites import expand_suites
from ensembench.errors import SettingError, UserError
from ensembench.pipeline import report, steps
from ensembench.pipeline.dataset_plan import ANALYSES, Context, DatasetPlan
from ensembench.pipeline.jobs import Job, Step
from ensembench.store import archive
from ensembench.store.files import digest
from ensembench.store.fingerprints import PACKAGE, Fingerprint
from ensembench.store.layout import ONLY_FILE, Layout
from ensembench.store.provenance import RunRecord, read_provenance

Allotment = dict[str, tuple[str, ...]]
"""By dataset, the models that a budget paid for."""


def within_project(path: Path) -> Path:
    """Snakemake makes paths absolute, and what is stored must not depend on the project's folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def with_suites(study: Study, config: Path) -> Study:
    try:
        return expand_suites(study)
    except SettingError as error:
        raise UserError(f"{config}: {error}") from None


def plan_study(config: Path, overrides: Mapping[str, Any] | None = None) -> "StudyPlan":
    """For use outside Snakemake. A budget that the last run was given still holds."""
    config = within_project(config)
    study = load_study([config], overrides)
    last = read_provenance(Layout(study.name).report)
    if last and last.budget and last.config == config.as_posix() and not overrides:
        study = study.model_copy(update={"budget": last.budget})
    return StudyPlan(config, Context(with_suites(study, config), archive.Inventory(Layout(study.name)).has))


class StudyPlan:
    def __init__(self, config: Path, context: Context) -> None:
        self.config, self.context, self.study = config, context, context.study
        self.layout = Layout(self.study.name)
        self.allotment_path: str | None = None
        self.budget_round: list[Job] = []
        """The fits that a budget is being spent on, until its allotment is stored."""
        try:
            self._all = [DatasetPlan(context, name) for name in self.study.datasets]
            # Every table comes first, so that bad input stops the run before any fit.
            self.is_prepared = all(plan.is_prepared for plan in self._all)
            self.datasets = {plan.name: plan for plan in self._all if not plan.unusable}
            self.unusable = {plan.name: plan.unusable for plan in self._all if plan.unusable}
            if not self.datasets:
                raise UserError("\n".join(f"{config}: {name}: {why}" for name, why in self.unusable.items()))
            if self.is_prepared:
                self._plan_models()
        except SettingError as error:
            raise UserError(f"{config}: {error}") from None

    def _plan_models(self) -> None:
        tables = Counter(plan.manifest.table for plan in self.datasets.values())
        for plan in self.datasets.values():
            plan.shares_table = tables[plan.manifest.table] > 1
        allotment: Mapping[str, Sequence[str]] = {}
        if self.study.budget:
            choices = {
                name: [
                    plan.manifest.table,
                    plan.manifest.splits,
                    plan.metric,
                    plan.lineup.in_order_of_worth(),
                ]
                for name, plan in self.datasets.items()
            }
            key = digest(self.study.budget, choices, self.study.own_ensembles, self.study.analyses)
            self.allotment_path = f"{self.layout.results}/budget/{key}/{ONLY_FILE}"
            if self.awaits_allotment:
                return
            allotment = archive.load(Path(self.allotment_path), Allotment)
        for name, plan in self.datasets.items():
            plan.plan_models(allotment.get(name))

    @cached_property
    def awaits_allotment(self) -> bool:
        return self.allotment_path is not None and not self.context.is_stored(self.allotment_path)

    @property
    def jobs(self) -> list[Job]:
        """Those that are known so far, each after what it needs. Fits on all rows are not among them."""
        return [job for plan in self._all for job in plan.jobs.values()]

    @property
    def awaited(self) -> list[Job]:
        """The jobs whose results planning needs in order to go on."""
        return [*self.budget_round, *(job for plan in self._all for job in plan.awaited)]

    @property
    def awaited_sources(self) -> list[str]:
        return list(dict.fromkeys(source for plan in self._all for source in plan.awaited_sources))

    @property
    def is_complete(self) -> bool:
        return self.is_prepared and all(plan.figures for plan in self.datasets.values())

    @property
    def winners(self) -> dict[str, str | None] | None:
        """Once every dataset is scored."""
        plans = self.datasets.values()
        if not self.is_complete or not all(self.context.is_stored(plan.stored.evaluation) for plan in plans):
            return None
        return {plan.name: archive.load(plan.evaluation, steps.Verdict, "verdict").winner for plan in plans}

    @property
    def runs_user_code(self) -> bool:
        return any(job.code.import_paths for job in self.jobs)

    @cached_property
    def check(self) -> Job | None:
        """Tries what the study names of its own against the libraries, before anything is fitted."""
        study = self.study
        scorers = tuple(dict.fromkeys(own.metric for own in self.datasets.values() if own.metric.is_scorer))
        if not (study.own_models or study.own_ensembles or scorers):
            return None
        code = self.context.fingerprints.of(
            steps.check, [*study.import_paths(), *(own.name for own in scorers)]
        )
        return Job(steps.check, "check", {ONLY_FILE: steps.Check(study, scorers)}, study.name, code)

    @cached_property
    def final_jobs(self) -> list[Job]:
        plans = self.datasets.values()
        found = (
            plan.final_job(name) for plan in plans for name, model in plan.models.items() if model.listed
        )
        return list(filter(None, found))

    @cached_property
    def report_job(self) -> Job:
        """Of a complete plan."""
        fingerprints, plans = self.context.fingerprints, self.datasets.values()
        templates = sorted((PACKAGE / "report").rglob("templates/*.*"))
        code = fingerprints.of(report.report).with_files(map(fingerprints.data_file, templates))
        needs = tuple(job for plan in plans for job in (plan.evaluation_job, *plan.figures))
        versions = {name: own for job in self.jobs for name, own in job.code.versions.items()}
        record = RunRecord(
            self.study.name,
            self.config.as_posix(),
            "",
            dict(sorted(versions.items())),
            {name: plan.stored for name, plan in self.datasets.items()},
            self.unusable,
            budget=self.study.budget,
        )
        key = code.key(self.study.model_dump(), record, [job.path for job in needs])
        folder = f"{self.layout.results}/report/{key}"
        others = {*self._stored_paths(), f"{folder}/{ONLY_FILE}"} - record.results()
        given = report.Report(
            self.study,
            replace(record, key=key, other_results=tuple(sorted(others))),
            {plan.name: tuple(Path(job.path) for job in plan.figures) for plan in plans},
            inputs=(
                self.config,
                *self.code_files(),
                *(Path(own) for job in self.jobs for own in job.sources),
            ),
            spelled_out=self._spelled_out(),
        )
        return Job(report.report, folder, {ONLY_FILE: given}, self.study.name, code, needs, seconds=0.3)

    @cached_property
    def predictions(self) -> Job:
        """Of a complete plan."""
        datasets = {name: plan.stored for name, plan in self.datasets.items()}
        scorers = [plan.metric.name for plan in self.datasets.values() if plan.metric.is_scorer]
        makers = (steps.prepare, steps.split, steps.fit, steps.combine, steps.import_predictions)
        return self._parquet_job(report.predictions, datasets, makers, scorers)

    @cached_property
    def splits(self) -> Job:
        """Of a prepared plan."""
        datasets = {
            name: (plan.table, plan.splits, len(plan.manifest.splits)) for name, plan in self.datasets.items()
        }
        return self._parquet_job(report.splits, datasets, (steps.prepare, steps.split))

    def _parquet_job(
        self, step: Step, datasets: dict[str, Any], makers: Sequence[Step], import_paths: Sequence[str] = ()
    ) -> Job:
        code = self.context.fingerprints.of(step, import_paths)
        given = report.Parquet(datasets, self.layout.results / f"{step.__name__}.parquet", code.key(datasets))
        needs = tuple(job for job in self.jobs if job.step in makers)
        return Job(step, given.key, {ONLY_FILE: given}, self.study.name, code, needs)

    def sketch(self) -> Job:
        """A job of each rule that the study calls for, under no real key, for a picture of the rules."""
        study, code = self.study, Fingerprint("", {})

        def job(step: Step, *needs: Job, sources: tuple[str, ...] = ()) -> Job:
            root = self.layout.scratch if step is steps.download else self.layout.results
            file = (
                "0.npz"
                if step in (steps.fit, steps.combine, steps.draw, steps.import_predictions)
                else ONLY_FILE
            )
            return Job(
                step, f"{root}/{step.__name__}/{step.__name__}", {file: None}, "", code, needs, sources
            )

        remote = [job(steps.download)] * any(map(needs_download, study.datasets.values()))
        prepare = job(steps.prepare, *remote, sources=tuple(self.awaited_sources) * (not self.is_prepared))
        tables = (prepare, job(steps.split, prepare))
        outside = tuple(own.source for own in study.own_models.values() if own.source)
        models = [job(steps.fit, *tables), *[job(steps.import_predictions, *tables)] * bool(outside)]
        ensembles = [job(steps.combine, *tables, *models)] * (
            study.ensembles != {} or bool(study.extra_ensembles)
        )
        analyses = [job(ANALYSES[name], *tables) for name in study.analyses]
        return job(steps.draw, job(steps.evaluate, *tables, *models, *ensembles, *analyses))

    def _spelled_out(self) -> dict[str, Any]:
        """The study with what its defaults came to, as settings that give the same scores on any machine."""
        study, plans = self.study, self.datasets.values()
        given: dict[str, Any] = {"name": study.name, "seed": study.seed}
        given |= study.model_dump(mode="json", exclude_unset=True)
        for plan in plans:
            split, shape = study.split_for(study.datasets[plan.name]), plan.manifest.shape
            if study.budget:  # Without one, the contenders might get more repeats.
                split = split.model_copy(update={"repeats": split.repeats or plan.manifest.repeats})
            unused = {"folds"} if split.test is not None else set()
            given["datasets"][plan.name] |= {
                "task": shape.task,
                "metric": plan.metric.name,
                "split": split.model_dump(exclude_none=True, exclude=unused),
            }
        lineups = [
            {name: own.model_dump(mode="json", exclude_unset=True) for name, own in plan.settings.items()}
            for plan in plans
        ]
        # A model that is named runs on every split, so a line-up with a stopped model stays a default.
        is_whole = not any(model.stopped for plan in plans for model in plan.models.values())
        if study.models is None and is_whole and lineups.count(lineups[0]) == len(lineups):
            given = {key: own for key, own in given.items() if key != "extra_models"} | {"models": lineups[0]}
        elif study.budget:
            for plan in plans:
                given["datasets"][plan.name]["models"] = list(plan.settings)
        return {key: own for key, own in given.items() if key != "budget"}

    def _stored_paths(self) -> set[str]:
        paths = {path for job in self.jobs if job.lasts for path in job.paths}
        return paths | set(filter(None, [self.allotment_path]))

    def results(self) -> set[str]:
        """The path of every result that the study refers to, whether or not it is stored."""
        others = [*self.final_jobs, *([self.report_job] if self.is_complete else [])]
        traces = (trace for plan in self._all for trace in plan.code.traces)
        return self._stored_paths().union(traces, (job.path for job in others))

    def code_files(self) -> list[Path]:
        """The user's own source files that the study runs, and the predictions that it imports."""
        named = self.context.fingerprints.of(report.report, self.study.import_paths()).user_files
        sources = [Path(own.source) for own in self.study.own_models.values() if own.source]
        found = [*named, *(file for plan in self._all for file in plan.code.files), *sources]
        return list(dict.fromkeys(map(within_project, found)))

    def current_record(self) -> RunRecord | None:
        """The report's provenance if the report is of the study as it stands, even where a model failed."""
        record = read_provenance(self.layout.report) if self.is_complete else None
        return record if record and record.key == Path(self.report_job.folder).name else None
