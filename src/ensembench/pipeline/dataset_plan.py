"""The jobs of one dataset, each with the key of its results, as far as what is stored lets them be known."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from ensembench.config.base import BASELINE
from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import Recipe
from ensembench.config.study import Study
from ensembench.data.sources import parts
from ensembench.errors import SettingError
from ensembench.pipeline import jobs, steps
from ensembench.pipeline.jobs import Job, Step, folder_of
from ensembench.pipeline.planned_models import Lineup, Models, PlannedModel
from ensembench.pipeline.step_code import StepCode
from ensembench.pipeline.table_jobs import table_jobs
from ensembench.store import archive, retry
from ensembench.store.files import digest
from ensembench.store.fingerprints import Fingerprint, Fingerprints
from ensembench.store.layout import ONLY_FILE, Layout
from ensembench.store.outcomes import Analysis, Outcome, Pickled
from ensembench.store.provenance import StoredDataset, StoredModel

T = TypeVar("T")

EXPLAINED_SPLITS = 5
EXPLAINED_ROWS = 200_000
"""Leaving each member out takes many times an ensemble's own time, and on so many rows one split tells."""
FITS_PER_ANALYSIS = 15
ANALYSES = {
    "bias_variance": steps.bias_variance,
    "learning_curve": steps.learning_curve,
    "importance": steps.importance,
}
SCREENED_FROM_SECONDS = 0.1
"""A model that is quicker on one split gets them all, since the pause to judge it would cost more."""
SCREENED_FROM_ROWS = 400
"""With fewer validation rows, a model is judged on them only if it takes ten times as long.

Where one class holds most rows, only four times those of the other classes count."""
ADDED_SECONDS = 8.0
"""The estimated CPU time that one dataset's added repeats may take."""


class NotYetError(Exception):
    """Planning needs something that has yet to be made."""


@dataclass(frozen=True)
class Context:
    """What the plans of a study's datasets share."""

    study: Study
    is_stored: Callable[[str], bool]
    is_ready: Callable[[str], bool] = lambda source: True
    """Whether one of the user's files can be read, or must first be made by a rule."""
    fingerprints: Fingerprints = field(default_factory=Fingerprints)


class DatasetPlan:
    """Planning stops where it needs a result or a file that is not there, and `awaited` says which."""

    def __init__(self, context: Context, name: str) -> None:
        self._context, self._study, self._settings = context, context.study, context.study.datasets[name]
        self._fingerprints, self._layout = context.fingerprints, Layout(context.study.name)
        self.name = name
        self.jobs: dict[str, Job] = {}
        self.awaited: list[Job] = []
        self.awaited_sources: list[str] = []
        self.is_prepared = self.shares_table = False
        self.unusable: str | None = None
        self.models: Models = {}
        self.figures: list[Job] = []
        self.later_seconds = 0.0
        """An estimate for the fits that wait to be planned."""
        self.code = StepCode(context.study, context.fingerprints, context.is_stored)
        self._by_folder: dict[str, list[Job]] = {}
        self._analyses: dict[str, dict[str, StoredModel]] = {}
        try:
            with suppress(NotYetError):
                self._plan_table()
        except SettingError as error:
            if not self._study.is_from_suite(name):
                raise
            self.is_prepared, self.unusable = True, error.message

    # The table and its splits.

    def _plan_table(self) -> None:
        table = self._settings.table_settings()
        self._await_sources(part.address for part in parts(table) if part.kind == "local")
        self._table_jobs = prepare, split = table_jobs(self._study, self.name, self._fingerprints)
        for job in (*prepare.needs, prepare, split):
            self._add(job)
        self.table, self.splits = Path(prepare.path), Path(split.path)
        self._await(self._table_jobs)
        if retry.files_in(self.splits.parent):
            raise SettingError("", archive.load(self.splits, tuple[steps.Unusable])[0].reason)
        self.manifest = archive.load(self.splits, steps.Manifest, "manifest")
        self.lineup = Lineup(self._study, self.name, self.manifest)
        self.metric = self.lineup.metric
        self.is_prepared = True

    # Fits and ensembles.

    def plan_fits(self, name: str, settings: ModelSettings) -> list[Job]:
        """The jobs of one of the models that a budget may be spent on."""
        models = self._keyed({own.name: own for own in self.lineup.expand(name, settings) if own.recipe}, {})
        fitted = {model.folder: model for model in models.values() if not model.members}
        return [job for model in fitted.values() for job in self._batches(model, self._own_splits)]

    def plan_models(self, allotted: Sequence[str] | None = None) -> None:
        """Everything after the splits. Under a budget, `allotted` are the models that it paid for."""
        with suppress(NotYetError):
            lineup, splits = self.lineup, self._own_splits
            settings = lineup.defaults | lineup.own
            if allotted is not None:
                settings = {name: own for name, own in lineup.in_order_of_worth().items() if name in allotted}
            self.settings = settings
            self.models = self._keyed(lineup.models(settings), {})
            lineup.ensembles(self.models)  # Their faults are to be told before anything is fitted.
            imported = [model for model in self.models.values() if model.source]
            self._run_on([model.name for model in imported], splits)
            self._await(self.jobs_of(imported))
            stopped = self._screen() if allotted is None else []
            self._plan_without(stopped)
            while resumed := self._wrongly_stopped(stopped):
                self._plan_without(stopped := [name for name in stopped if name not in resumed])
            self._plan_verdict(may_add_fits=allotted is None)
            self._plan_figures()
            if allotted is not None:
                self._await([self.evaluation_job])  # A budget includes the winner's fit on all rows.

    @cached_property
    def _own_splits(self) -> list[steps.OneSplit]:
        return self._numbered(self.manifest.splits)

    def _numbered(
        self, digests: Sequence[str], start: int = 0, by_identifier: bool = False
    ) -> list[steps.OneSplit]:
        return [
            steps.OneSplit(
                self.table,
                self.splits,
                number,
                f"{'unseen' * by_identifier}{number}-{own}.npz",
                by_identifier,
            )
            for number, own in enumerate(digests, start)
        ]

    def _keyed(self, models: Models, known: Models) -> Models:
        """The `known` models, and then `models` with their folders."""
        self._await_sources(model.source for model in models.values() if model.source)
        known = known.copy()
        for name, model in models.items():
            step, code, manifest = model.step, self.code.of_model(model), self.manifest
            members = [known[member].identity for member in model.members]
            # Only what lies outside the package can read the columns' names, or be matched by them.
            spelling = manifest.spelling if model.is_foreign else ""
            rows = [self.table.parent.name, self.name] if model.source else []
            key = self.code.traced(code, code.key(manifest.table, spelling, rows, model.recipe, members))
            known[name] = replace(
                model,
                folder=folder_of(self._layout, step, f"{model.kind[-60:]}-{key}"),
                estimated_seconds=self._seconds(model),
                ingredients={
                    "data": manifest.table,
                    "splits": digest(manifest.splits),
                    "parameters": digest(model.recipe),
                    "code": code.code,
                    **code.versions,
                },
            )
        return known

    def _seconds(self, model: PlannedModel) -> float:
        if isinstance(model.recipe, EnsembleRecipe):
            return jobs.combine_seconds(model.recipe, self.manifest, len(model.members))
        return jobs.fit_seconds(model.recipe, self.manifest) if model.recipe else 0.01

    def _with_members(self, names: Iterable[str]) -> list[str]:
        """These models and all that they are made of, members first."""
        found = set(names)
        for name in reversed(self.models):
            found.update(self.models[name].members if name in found else ())
        return [name for name in self.models if name in found]

    def _run_on(self, names: Iterable[str], splits: Sequence[steps.OneSplit]) -> None:
        """Add the jobs for those of `splits` that each model lacks."""
        for model in [self.models[name] for name in names]:
            new = [split for split in splits if split.by_identifier or split.number >= model.splits]
            for job in self._batches(model, new):
                self._add(job)
            count = model.splits + sum(not split.by_identifier for split in new)
            self.models[model.name] = replace(model, splits=count)

    def _batches(self, model: PlannedModel, splits: Sequence[steps.OneSplit]) -> Iterator[Job]:
        members = [self.models[member] for member in model.members]
        template = Job(
            model.step,
            model.folder,
            {},
            f"{model.name} on {self.name}",
            self.code.of_model(model),
            (*self._table_jobs, *self.jobs_of(members)),
            failure=Outcome,
            seconds=model.estimated_seconds,
            megabytes=jobs.prediction_megabytes(self.manifest, len(members)),
            timeout=model.timeout,
        )
        given: Callable[[steps.OneSplit], Any]
        if isinstance(recipe := model.recipe, Recipe):
            threads = jobs.fit_threads(recipe, self.manifest, fits=len(self._own_splits))
            template = replace(template, megabytes=jobs.fit_megabytes(recipe, self.manifest), threads=threads)
            # A timeout covers a whole split, which only a single job can keep to.
            if jobs.shares_inner_folds(recipe, self.manifest) and not model.timeout:
                yield from (self._with_inner_fits(template, recipe, split) for split in splits)
                return
            given = partial(steps.Fit, recipe=recipe)
        elif recipe:
            stored = tuple(member.stored for member in members)
            explained = min(EXPLAINED_SPLITS, EXPLAINED_ROWS / self.manifest.total_rows)
            given = partial(steps.Combine, recipe=recipe, members=stored, explained=explained)
        else:
            source, place = str(model.source), self._study.place_of(model.name)
            template = replace(template, sources=(source,), place=place, failure=None)
            given = partial(steps.Import, source=Path(source), dataset=self.name, count=len(self._own_splits))
        # Datasets with one table share results, and no two jobs may make the same one.
        size = 1 if self.shares_table else jobs.splits_per_job(model.estimated_seconds)
        for start in range(0, len(splits), size):
            yield replace(
                template, arguments={split.file: given(split) for split in splits[start : start + size]}
            )

    def _with_inner_fits(self, whole: Job, recipe: Recipe, split: steps.OneSplit) -> Job:
        """A long fit as one job for each inner fold and one for the rest, which cores can share."""
        part = replace(whole, seconds=whole.seconds / (self.manifest.inner_folds + 1), threads=1)
        folder = folder_of(
            self._layout, steps.inner_fit, f"{Path(split.file).stem}-{Path(whole.folder).name}"
        )
        folds = [
            replace(
                part,
                step=steps.inner_fit,
                folder=folder,
                arguments={f"{n}.npz": steps.InnerFit(split, recipe, n)},
            )
            for n in range(self.manifest.inner_folds)
        ]
        given = steps.Fit(split, recipe, tuple(Path(fold.path) for fold in folds))
        return replace(part, arguments={split.file: given}, needs=(*whole.needs, *folds))

    def _screen(self) -> list[str]:
        """The costly default models that the first split's validation rows show to be of no use."""
        fitted = [model for model in self.models.values() if not model.members and model.name != BASELINE]
        counts = self.manifest.target.class_rows
        minority = 1 - max(counts) / sum(counts) if counts else 1
        has_few_rows = self.manifest.validation_rows * min(1, 4 * minority) < SCREENED_FROM_ROWS
        doubtful = [
            model.name
            for model in fitted
            if model.name in self.lineup.defaults.keys() - self.lineup.asked_for
            and model.estimated_seconds > SCREENED_FROM_SECONDS * (10 if has_few_rows else 1)
        ]
        splits = self._own_splits
        if not doubtful or len(splits) < 3 or not self.manifest.validation_rows:
            return []
        self._run_on([model.name for model in fitted], splits[:1])
        code = self.code.of(steps.screen, metric=self.metric)
        key = code.key([model.identity for model in fitted], splits[0].file, self.metric)
        given = steps.Screen(splits[0], tuple(model.stored for model in fitted), self.metric)
        job = self._add_whole(steps.screen, key, given, code, fitted)
        self._run_on([model.name for model in fitted if model.name not in doubtful], splits)
        self.later_seconds = (len(splits) - 1) * sum(self.models[name].estimated_seconds for name in doubtful)
        beaten = [fitted[position].name for position in self._read(job, list[int])]
        self.later_seconds = 0.0
        # Two always go on, so that there is something to combine.
        return [name for name in doubtful if name in beaten][: len(fitted) - 2]

    def _plan_without(self, stopped: Sequence[str]) -> None:
        """Every split of the other models, with their ensembles and analyses."""
        fitted = {
            name: replace(model, stopped=name in stopped)
            for name, model in self.models.items()
            if model.role != "combiner"
        }
        self.models = self._keyed(self.lineup.ensembles(fitted, stopped), fitted)
        self._run_on([name for name in self.models if name not in stopped], self._own_splits)
        self._plan_analyses()

    def _wrongly_stopped(self, stopped: Sequence[str]) -> list[str]:
        """Those that their one split does not show to be worse. Its luck could even put them on top."""
        if not stopped:
            return []
        verdict = self._read(self._plan_evaluation(self._stored(self._own_splits)), steps.Verdict, "verdict")
        return [name for name in stopped if name in verdict.not_worse]

    def _plan_analyses(self) -> None:
        for analysis, settings in sorted(self._study.analyses.items()):
            if self._settings.analyses is None or analysis in self._settings.analyses:
                chosen = {
                    name: self._plan_analysis(ANALYSES[analysis], model, model.recipe, settings.repeats)
                    for name, model in sorted(self.models.items())
                    if isinstance(model.recipe, Recipe)
                    and model.listed
                    and not model.stopped
                    and (model.defined_by in settings.models if settings.models else name != BASELINE)
                }
                self._analyses |= {analysis: chosen} if chosen else {}

    def _plan_analysis(
        self, step: Step, model: PlannedModel, recipe: Recipe, repeats: int | None
    ) -> StoredModel:
        manifest, fits = self.manifest, repeats or FITS_PER_ANALYSIS
        metric = None if step is steps.bias_variance else self.metric
        code = self.code.of(step, [recipe], metric)
        key = self.code.traced(
            code, code.key(manifest.table, manifest.spelling, manifest.splits, recipe, metric, repeats)
        )
        job = self._add_whole(
            step,
            f"{model.kind[-60:]}-{key}",
            steps.Analyse(self.table, self.splits, len(manifest.splits), recipe, metric, repeats),
            code,
            label=f"{model.name} on {self.name}",
            failure=Analysis,
            seconds=fits * recipe.seconds(manifest.shape),
            megabytes=jobs.fit_megabytes(recipe, manifest),
            timeout=model.timeout and model.timeout * fits,
        )
        return StoredModel(name=model.name, kind=model.kind, folder=job.folder, position=model.position)

    # Scores and figures.

    def _plan_verdict(self, may_add_fits: bool) -> None:
        """Score; then, where the verdict calls for more fits, add them and score again."""
        manifest, splits = self.manifest, self._own_splits
        scored = self._plan_evaluation(self._stored(splits))
        if may_add_fits and manifest.spare_repeats and not any(own.source for own in self.models.values()):
            contenders = self._with_members(self._read(scored, steps.Verdict, "verdict").contenders)
            each = sum(
                {self.models[own].folder: self.models[own].estimated_seconds for own in contenders}.values()
            )
            repeats = (
                manifest.spare_repeats[: int(ADDED_SECONDS / (each * len(manifest.spare_repeats[0])))]
                if each
                else ()
            )
            if added := self._numbered([own for repeat in repeats for own in repeat], start=len(splits)):
                self._run_on(contenders, added)
                splits = splits + added
                scored = self._plan_evaluation(self._stored(splits))
        if may_add_fits and manifest.unseen_splits:
            winner = self._read(scored, steps.Verdict, "verdict").winner
            needed = self._with_members(filter(None, [winner]))
            if needed and not any(self.models[name].source for name in needed):
                unseen = self._numbered(manifest.unseen_splits, by_identifier=True)
                self._run_on(needed, unseen)
                stored = replace(
                    self._stored(splits), unseen_model=winner, unseen_files=tuple(own.file for own in unseen)
                )
                scored = self._plan_evaluation(stored, so_far=scored)
        self.evaluation_job, self.evaluation = scored, Path(scored.path)
        self.stored: StoredDataset = replace(scored.arguments[ONLY_FILE].dataset, evaluation=scored.path)

    def _stored(self, splits: Sequence[steps.OneSplit]) -> StoredDataset:
        return StoredDataset(
            self.table.as_posix(),
            self.splits.as_posix(),
            tuple(split.file for split in splits),
            self.manifest.checksums,
            {name: model.stored for name, model in sorted(self.models.items())},
            len(self._own_splits),
            self._analyses,
            tuple(self.lineup.notes) if self._study.budget is None else (),
            metric=asdict(self.metric),
            calibrate=self._settings.calibrate,
        )

    def _plan_evaluation(self, stored: StoredDataset, so_far: Job | None = None) -> Job:
        given = steps.Evaluate.of(self._study, self.name, stored)
        given = replace(given, so_far=Path(so_far.path) if so_far else None)
        code = self.code.of(steps.evaluate, metric=self.metric)
        analysed = [model for models in self._analyses.values() for model in models.values()]
        return self._add_whole(
            steps.evaluate,
            self.code.traced(code, code.key(given)),
            given,
            code,
            [*self.models.values(), *analysed],
            earlier=filter(None, [so_far]),
            seconds=0.3 + self.manifest.total_rows * len(self.models) * 1e-6,
            megabytes=jobs.prediction_megabytes(self.manifest, len(self.models)),
        )

    def _plan_figures(self) -> None:
        code = self._fingerprints.of(steps.draw)
        drawings = steps.Draw.of(self._study, self.name, self.evaluation)
        folder = folder_of(self._layout, steps.draw, code.key(drawings))
        self.figures = [
            self._add(
                Job(
                    steps.draw,
                    folder,
                    {f"{own.part}.npz": own},
                    self.name,
                    code,
                    (self.evaluation_job,),
                    seconds=0.5,
                )
            )
            for own in drawings
        ]

    def final_job(self, name: str | None) -> Job | None:
        """The fit on all rows. None where it would need another system, or the plan has yet to reach it."""
        if name is None:
            return None
        splits = self._own_splits
        models = {own: self.models[own] for own in self._with_members([name])}
        recipes = {own: model.recipe for own, model in models.items() if model.recipe and model.splits}
        if name not in recipes or len(recipes) < len(models):
            return None
        models = {own: replace(model, splits=min(model.splits, len(splits))) for own, model in models.items()}
        stored = replace(self._stored(splits), models={own: model.stored for own, model in models.items()})
        calibrate, seed, manifest = self._settings.calibrate, self._study.seed, self.manifest
        code = self.code.of(steps.finalise, recipes.values(), self.metric)
        rests_on = [(own, model.identity, model.splits) for own, model in models.items()]
        key = self.code.traced(
            code, code.key(rests_on, stored.files, manifest.spelling, self.metric, calibrate, seed)
        )
        fitted = [recipe for recipe in recipes.values() if isinstance(recipe, Recipe)]
        threads = jobs.final_threads(fitted, manifest)
        timeouts = [model.timeout for model in models.values() if not model.members]
        return Job(
            steps.finalise,
            folder_of(self._layout, steps.finalise, f"{models[name].kind[-60:]}-{key}"),
            {ONLY_FILE: steps.Finalise(stored, name, recipes, seed)},
            f"{name} on all of {self.name}",
            code,
            (*self._table_jobs, *self.jobs_of(models.values())),
            failure=Pickled,
            seconds=sum(recipe.seconds(manifest.shape) for recipe in fitted) / threads,
            megabytes=jobs.final_megabytes(fitted, manifest),
            threads=threads,
            # Each fit has more rows than any split had.
            timeout=2 * sum(filter(None, timeouts)) if all(timeouts) else None,
        )

    # Inner workings.

    def _add(self, job: Job) -> Job:
        """Two models with one key share their jobs."""
        if job.path not in self.jobs:
            self.jobs[job.path] = job
            self._by_folder.setdefault(job.folder, []).append(job)
        return self.jobs[job.path]

    def _add_whole(
        self,
        step: Step,
        key: str,
        given: Any,
        code: Fingerprint,
        models: Iterable[StoredModel] = (),
        earlier: Iterable[Job] = (),
        **details: Any,
    ) -> Job:
        """A job with one result, which reads the table and all that is stored of `models`."""
        needs = (*self._table_jobs, *self.jobs_of(models), *earlier)
        details = {"label": self.name} | details
        return self._add(
            Job(
                step,
                folder_of(self._layout, step, key),
                {ONLY_FILE: given},
                code=code,
                needs=needs,
                **details,
            )
        )

    def jobs_of(self, models: Iterable[StoredModel]) -> list[Job]:
        return [
            job for folder in dict.fromkeys(own.folder for own in models) for job in self._by_folder[folder]
        ]

    def _await(self, needed: Iterable[Job]) -> None:
        self.awaited = [job for job in needed if not all(map(self._context.is_stored, job.paths))]
        if self.awaited:
            raise NotYetError

    def _await_sources(self, sources: Iterable[str]) -> None:
        self.awaited_sources = [source for source in sources if not self._context.is_ready(source)]
        if self.awaited_sources:
            raise NotYetError

    def _read(self, job: Job, shape: type[T], part: str | None = None) -> T:
        self._await([job])
        return archive.load(Path(job.path), shape, part)
