"""The tasks of one dataset after the audit: fits, ensembles, analyses, scores and figures."""

from dataclasses import replace
from pathlib import Path

from ensembench.config.base import BASELINE
from ensembench.config.study import Study
from ensembench.pipeline import resources
from ensembench.pipeline.fingerprints import NUMERICAL, Fingerprint, Fingerprints
from ensembench.pipeline.layout import Layout
from ensembench.pipeline.manifest import Manifest
from ensembench.pipeline.orders import (
    AnalysisOrder,
    CombineOrder,
    Data,
    DrawOrder,
    EvaluateOrder,
    FitOrder,
    InnerFitOrder,
    Stored,
)
from ensembench.pipeline.roster import Contender, make_roster
from ensembench.pipeline.stamp import ContenderStamp, DatasetStamp
from ensembench.pipeline.task import ONLY_FILE, Task
from ensembench.store.files import digest

EXPLAINED_SPLITS = 5
EXPLAINED_ROWS = 200_000
"""Leaving each member out takes many times an ensemble's own time, and on so many rows one split tells."""
FIGURE_PARTS = 2
FITS_PER_ANALYSIS = 15
SCORING_CODE = (
    "scoring/*.py",
    "metrics/*.py",
    "splits/plotted.py",
    "config/wording.py",
    "workflow/scripts/evaluate.py",
)
DRAWING_CODE = ("report/**/*.py", "workflow/scripts/draw.py")


class DatasetPlan:
    def __init__(
        self, study: Study, name: str, data: Data, manifest: Manifest, fingerprints: Fingerprints
    ) -> None:
        self.study, self.name, self.data, self.manifest = study, name, data, manifest
        self.fingerprints = fingerprints
        self.layout = Layout(study.name)
        self.roster = make_roster(study, name, manifest)
        self.files = tuple(f"{number}-{rows}.npz" for number, rows in enumerate(manifest.splits))
        self.tasks: list[Task] = []
        self.stored: dict[str, Stored] = {}
        self.versions: dict[str, str] = {}
        self._ingredients: dict[str, dict[str, str]] = {}
        self._planned: set[str] = set()
        for contender in self.roster.contenders.values():
            (self._plan_fits if contender.recipe else self._plan_combination)(contender)
        self.evaluation = self._plan_evaluation(self._plan_analyses())
        self.figures = self._plan_figures()

    def stamp(self) -> DatasetStamp:
        contenders = {
            name: ContenderStamp(stored.series, stored.position, self._ingredients[name])
            for name, stored in sorted(self.stored.items())
            if self.roster.contenders[name].listed
        }
        return DatasetStamp(
            self.data.table.as_posix(),
            self.data.splits.as_posix(),
            self.files,
            self.manifest.checksums,
            contenders,
        )

    def ingredients(self, name: str) -> dict[str, str]:
        return self._ingredients[name]

    def _claim(self, rule: str, contender: Contender, made_by: Fingerprint, *settings: object) -> str | None:
        """Record where a contender is stored. Returns the series, unless another contender has the same."""
        series = self.layout.series(rule, contender.folder(made_by.key(self.manifest.table, *settings)))
        self.stored[contender.name] = Stored(contender.name, series, contender.position)
        self.versions |= made_by.versions
        self._ingredients[contender.name] = {
            "data": self.manifest.table,
            "splits": digest(self.manifest.splits),
            "parameters": digest(contender.recipe or contender.mix),
            "code": made_by.code,
            **made_by.versions,
        }
        return self._if_new(series)

    def _if_new(self, series: str) -> str | None:
        is_new = series not in self._planned
        self._planned.add(series)
        return series if is_new else None

    def _plan_fits(self, contender: Contender) -> None:
        recipe = contender.recipe
        assert recipe is not None
        made_by = self.fingerprints.of_recipe(recipe, "workflow/scripts/*fit.py")
        if series := self._claim("fit", contender, made_by, recipe):
            seconds = resources.fit_seconds(recipe, self.manifest)
            megabytes = resources.fit_megabytes(recipe, self.manifest)
            threads = resources.fit_threads(recipe, self.manifest, fits=len(self.files))
            # A timeout covers a whole split, which only a single job can keep to.
            shares_folds = resources.shares_inner_folds(recipe, self.manifest) and not contender.timeout
            for split, file in enumerate(self.files):
                task = Task(
                    "fit",
                    series,
                    file,
                    f"{contender.name} on {self.name}",
                    FitOrder(self.data, split, recipe),
                    made_by.watch,
                    seconds=seconds,
                    megabytes=megabytes,
                    threads=threads,
                    timeout=contender.timeout,
                    batch=split // resources.splits_per_job(seconds),
                )
                self.tasks += self._with_inner_fits(task) if shares_folds else [task]

    def _with_inner_fits(self, whole: Task) -> list[Task]:
        """A long fit as one job for each inner fold and one for the rest, which cores can share."""
        order, folds = whole.order, range(self.manifest.inner_folds)
        series = self.layout.series("inner_fit", f"{Path(whole.series).name}-{order.split}")
        paths = tuple(Path(series, f"{fold}.npz") for fold in folds)
        part = replace(whole, seconds=whole.seconds / (len(folds) + 1), threads=1)
        own = replace(part, order=replace(order, folds=paths), needs=(series,))
        return [
            replace(
                part,
                rule="inner_fit",
                series=series,
                file=path.name,
                order=InnerFitOrder(order.data, order.split, order.recipe, fold),
                batch=fold,
                serves=own,
            )
            for fold, path in zip(folds, paths, strict=True)
        ] + [own]

    def _plan_combination(self, contender: Contender) -> None:
        mix = contender.mix
        assert mix is not None
        members = tuple(self.stored[member] for member in contender.members)
        made_by = self.fingerprints.of_recipe(mix.blender, "ensembles/*.py", "workflow/scripts/combine.py")
        if series := self._claim("combine", contender, made_by, mix, [member.identity for member in members]):
            seconds = resources.combine_seconds(mix, self.manifest, len(members))
            explained = min(EXPLAINED_SPLITS, EXPLAINED_ROWS / self.manifest.total_rows)
            needs = tuple(dict.fromkeys(member.series for member in members))
            self.tasks += [
                Task(
                    "combine",
                    series,
                    file,
                    f"{contender.name} on {self.name}",
                    CombineOrder(self.data, split, file, mix, members, explains=split < explained),
                    made_by.watch,
                    needs,
                    seconds=seconds,
                    megabytes=resources.prediction_megabytes(self.manifest, len(members)),
                    timeout=contender.timeout,
                    batch=split // resources.splits_per_job(seconds),
                )
                for split, file in enumerate(self.files)
            ]

    def _plan_analyses(self) -> dict[str, tuple[Stored, ...]]:
        chosen = self.study.datasets[self.name].analyses
        return {
            analysis: tuple(
                self._plan_analysis(analysis, contender, settings.repeats)
                for _, contender in sorted(self.roster.contenders.items())
                if contender.recipe
                and contender.listed
                and (contender.model in settings.models if settings.models else contender.name != BASELINE)
            )
            for analysis, settings in sorted(self.study.analyses.items())
            if chosen is None or analysis in chosen
        }

    def _plan_analysis(self, analysis: str, contender: Contender, repeats: int | None) -> Stored:
        recipe = contender.recipe
        assert recipe is not None
        code = (
            "models/analyses/refit.py",
            f"models/analyses/{analysis}.py",
            "splits/*.py",
            "workflow/scripts/analyse.py",
        )
        made_by = self.fingerprints.of_recipe(recipe, *code)
        metric = "" if analysis == "bias_variance" else self.roster.metric
        key = made_by.key(self.manifest.table, self.manifest.splits, recipe, metric, repeats)
        series = self.layout.series(analysis, contender.folder(key))
        if self._if_new(series):
            fits = repeats or FITS_PER_ANALYSIS
            self.tasks.append(
                Task(
                    analysis,
                    series,
                    ONLY_FILE,
                    f"{analysis} of {contender.name} on {self.name}",
                    AnalysisOrder(self.data, analysis, recipe, metric, repeats),
                    made_by.watch,
                    seconds=fits * recipe.seconds(self.manifest.shape),
                    megabytes=resources.fit_megabytes(recipe, self.manifest),
                    timeout=contender.timeout and contender.timeout * fits,
                )
            )
        return Stored(contender.name, series, contender.position)

    def _plan_evaluation(self, analyses: dict[str, tuple[Stored, ...]]) -> Task:
        dataset, roster = self.study.datasets[self.name], self.roster
        order = EvaluateOrder(
            self.data,
            self.name,
            dataset.description,
            roster.metric,
            dataset.margin,
            self.study.seed,
            roster.notes,
            self.files,
            roster.contenders,
            self.stored,
            {analysis: stored for analysis, stored in analyses.items() if stored},
        )
        made_by = self.fingerprints.of(SCORING_CODE, NUMERICAL)
        task = Task(
            "evaluate",
            self.layout.series("evaluate", made_by.key(order)),
            ONLY_FILE,
            self.name,
            order,
            made_by.watch,
            tuple(sorted(self._planned)),
            seconds=1 + self.manifest.total_rows * len(self.stored) * 1e-6,
            megabytes=resources.prediction_megabytes(self.manifest, len(self.stored)),
        )
        self.tasks.append(task)
        return task

    def _plan_figures(self) -> list[Task]:
        made_by = self.fingerprints.of(DRAWING_CODE, ["matplotlib"])
        self.versions |= made_by.versions
        tasks = [
            Task(
                "draw",
                self.layout.series("draw", made_by.key(self.evaluation.series)),
                f"{part}.npz",
                self.name,
                DrawOrder(Path(self.evaluation.output), part, FIGURE_PARTS),
                made_by.watch,
                (self.evaluation.series,),
                seconds=0.5,
                batch=part,
            )
            for part in range(FIGURE_PARTS)
        ]
        self.tasks += tasks
        return tasks
