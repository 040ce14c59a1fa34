"""One function for each rule. A step reads its inputs, calls the package, and returns what is to be stored.

Steps run in workers. Snakemake imports this module too, so each step imports its own libraries.
A result's key covers the code that its step refers to.
"""

import hashlib
import os
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.metrics import Metric, TargetSummary
from ensembench.config.question import Question
from ensembench.config.recipes import Recipe
from ensembench.config.shape import Shape
from ensembench.config.study import Study
from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.table import Table
from ensembench.scoring.stored import (
    load_analyses,
    load_metric,
    load_models,
    load_outcomes,
    load_result,
    load_splits,
    load_table,
    load_unseen,
)
from ensembench.splits.split import Split
from ensembench.store import archive, retry
from ensembench.store.arrays import Array
from ensembench.store.files import digest
from ensembench.store.outcomes import Analysis, Outcome, Pickled
from ensembench.store.provenance import StoredDataset, StoredModel

if TYPE_CHECKING:
    from ensembench.data.prepare import Prepared
    from ensembench.report.figure import Figure

SPARE_SPLITS_UP_TO_ROWS = 20_000
FULLY_DRAWN_DATASETS = 12
TERMINAL_VARIABLE = "ENSEMBENCH_TERMINAL"
"""Tells a worker, whose output goes to a log, where to draw a download's progress."""


@dataclass(frozen=True)
class Source:
    settings: TableSettings
    seed: int
    raw: Path
    checksums: dict[Path, str]
    """Of the local files, which planning has read already."""


@dataclass(frozen=True)
class Unusable:
    """Stored in place of a suite's table that cannot be read or divided, so that the others go on."""

    status: str
    reason: str


def download(given: Source, threads: int) -> list[str]:
    from ensembench.data.download import fetch

    terminal = os.environ.get(TERMINAL_VARIABLE)
    with Path(terminal).open("w") if terminal else nullcontext() as progress:
        return [str(path) for path in fetch(given.settings, given.seed, given.raw, progress)]


def prepare(given: Source, threads: int) -> "Prepared":
    from ensembench.data.prepare import prepare as read_and_audit

    return read_and_audit(given.settings, given.seed, given.raw, threads, given.checksums)


@dataclass(frozen=True)
class Division:
    table: Path
    settings: SplitSettings
    seed: int


@dataclass(frozen=True)
class Manifest:
    """What planning must know of a table and its splits, small enough to read on every call."""

    shape: Shape
    total_rows: int
    target: TargetSummary
    features: tuple[str, ...]
    numeric_features: tuple[str, ...]
    """Each feature's name, or an empty one for a category."""
    table: str
    """A digest of the numbers and texts alone, so that a table saved in another way refits nothing."""
    spelling: str
    """A digest of the columns' names and of the levels, for what depends on them."""
    splits: tuple[str, ...]
    """A digest of each split's rows and seed."""
    repeats: int
    spare_repeats: tuple[tuple[str, ...], ...]
    """Likewise for each further repeat that the contenders may get."""
    unseen_splits: tuple[str, ...]
    """Likewise for the splits that keep each recurring identifier on one side."""
    validation_rows: int
    inner_folds: int
    is_timed: bool
    findings: tuple[tuple[bool, str], ...]
    """Whether each is serious, and its message."""
    checksums: dict[str, str]


def split(given: Division, threads: int) -> dict[str, Any]:
    from ensembench.features.shape import shape_of
    from ensembench.metrics.compute import summarise_target
    from ensembench.splits.make import make_splits, unseen_identifier_splits

    table, settings = load_table(given.table), given.settings
    splits = every = make_splits(table, settings, given.seed)
    repeats = splits[-1].repeat + 1
    if settings.repeats is None and settings.test is None and len(table.target) <= SPARE_SPLITS_UP_TO_ROWS:
        every = make_splits(table, settings.model_copy(update={"repeats": max(3, 2 * repeats)}), given.seed)
    unseen = unseen_identifier_splits(table, settings, given.seed)[1]
    arrays = (table.values, table.target, table.weights, table.groups, table.times)
    texts = [feature.levels for feature in table.features if feature.is_text]
    manifest = Manifest(
        shape=shape_of(table, len(splits[-1].train)),
        total_rows=len(table.target),
        target=summarise_target(table),
        features=tuple(feature.name for feature in table.features),
        numeric_features=tuple(feature.name if feature.levels is None else "" for feature in table.features),
        table=digest(_content(*arrays), table.levels, texts, len(table.classes), table.fixed_test_rows),
        spelling=digest(table.features, table.classes),
        splits=tuple(map(_split_digest, splits)),
        repeats=repeats,
        spare_repeats=tuple(
            tuple(_split_digest(own) for own in every if own.repeat == repeat)
            for repeat in range(repeats, every[-1].repeat + 1)
        ),
        unseen_splits=tuple(digest(_split_digest(own), _content(table.identifier_codes)) for own in unseen),
        validation_rows=len(splits[-1].validation),
        inner_folds=len(splits[-1].inner),
        is_timed=table.times is not None,
        findings=tuple((finding.serious, finding.message) for finding in table.findings),
        checksums=archive.load(given.table, dict[str, str], "checksums"),
    )
    return {"manifest": manifest, "splits": every, "unseen": unseen}


def _split_digest(rows: Split) -> str:
    folds = [part for fold in (rows.stopping, *rows.inner) for part in (fold.fit, fold.held)]
    return digest(rows.seed, _content(rows.train, rows.validation, rows.test, *folds))


def _content(*arrays: Array | None) -> list[Any]:
    return [
        None if own is None else [own.dtype.str, own.shape, hashlib.sha256(own.ravel().data).hexdigest()]
        for own in arrays
    ]


@dataclass(frozen=True)
class Check:
    study: Study
    scorers: tuple[Metric, ...] = ()


def check(given: Check, threads: int) -> None:
    """Try the study's own estimators, parameters and scorers against their libraries."""
    from ensembench.ensembles.custom import check_combiners
    from ensembench.metrics import scorer
    from ensembench.models.check import check_study

    check_study(given.study)
    check_combiners(given.study.own_ensembles)
    for metric in given.scorers:
        scorer.check(metric, weighted=any(dataset.weight for dataset in given.study.datasets.values()))


@dataclass(frozen=True)
class OneSplit:
    table: Path
    splits: Path
    number: int
    file: str
    """Its name in every model's folder."""
    by_identifier: bool = False
    """Whether it is one of the splits that test on unseen identifiers."""

    @property
    def is_first(self) -> bool:
        """The first split also records what the figures need."""
        return self.number == 0 and not self.by_identifier

    def load(self) -> tuple[Table, Split]:
        table = load_table(self.table)
        if self.by_identifier:
            return replace(table, groups=table.identifier_codes), load_splits(self.splits, "unseen")[
                self.number
            ]
        return table, load_splits(self.splits)[self.number]


@dataclass(frozen=True)
class Fit:
    split: OneSplit
    recipe: Recipe
    folds: tuple[Path, ...] = ()
    """The inner folds' outcomes, where they are jobs of their own."""


def fit(given: Fit, threads: int) -> tuple[Outcome, ...]:
    from ensembench.models.fit_split import run_model

    folds = [archive.load(path, tuple[Outcome, ...]) for path in given.folds]
    if unfinished := [fold for fold in folds if fold[0].status != "ok"]:
        return unfinished[0]
    return run_model(given.recipe, *given.split.load(), given.split.is_first, threads, folds)


@dataclass(frozen=True)
class InnerFit:
    split: OneSplit
    recipe: Recipe
    fold: int


def inner_fit(given: InnerFit, threads: int) -> tuple[Outcome, ...]:
    from ensembench.models.fit_split import run_fold

    return run_fold(given.recipe, *given.split.load(), given.fold, given.split.is_first, threads)


@dataclass(frozen=True)
class Import:
    split: OneSplit
    source: Path
    dataset: str
    count: int
    """Of the study's splits."""


def import_predictions(given: Import, threads: int) -> tuple[Outcome]:
    from ensembench.models.outside import read_outcome

    table, rows = given.split.load()
    return (read_outcome(given.source, given.dataset, table, rows, given.split.number, given.count),)


@dataclass(frozen=True)
class Screen:
    split: OneSplit
    models: tuple[StoredModel, ...]
    metric: Metric


def screen(given: Screen, threads: int) -> list[int]:
    """The positions of the models that are not worth more splits."""
    from ensembench.ensembles.screening import plainly_beaten

    outcomes = [load_result(model, given.split.file, Outcome) for model in given.models]
    return plainly_beaten(outcomes, *given.split.load(), given.metric)


@dataclass(frozen=True)
class Combine:
    split: OneSplit
    recipe: EnsembleRecipe
    members: tuple[StoredModel, ...]
    explained: float
    """On this many splits it is also scored without each member."""


def combine(given: Combine, threads: int) -> tuple[Outcome]:
    from ensembench.ensembles.combine import run_ensemble

    members = {member.name: _outcome_or_failure(member, given.split.file) for member in given.members}
    return (run_ensemble(given.recipe, members, *given.split.load(), given.split.number < given.explained),)


def _outcome_or_failure(member: StoredModel, file: str) -> Outcome:
    """A failure on any split stands for all, so that every split scores the same ensemble."""
    provisional = (load_result(member, own, Outcome) for own in retry.files_in(Path(member.folder)))
    return next((own for own in provisional if own.status != "ok"), None) or load_result(
        member, file, Outcome
    )


@dataclass(frozen=True)
class Analyse:
    table: Path
    splits: Path
    count: int
    """Of the splits to use."""
    recipe: Recipe
    metric: Metric | None
    repeats: int | None

    def arguments(self) -> tuple[Any, ...]:
        splits = load_splits(self.splits)[: self.count]
        return self.recipe, load_table(self.table), splits, self.metric, self.repeats


def bias_variance(given: Analyse, threads: int) -> list[Analysis]:
    from ensembench.models.analyses import bias_variance as analyse

    return analyse(*given.arguments())


def learning_curve(given: Analyse, threads: int) -> list[Analysis]:
    from ensembench.models.analyses import learning_curve as analyse

    return analyse(*given.arguments())


def importance(given: Analyse, threads: int) -> list[Analysis]:
    from ensembench.models.analyses import importance as analyse

    return analyse(*given.arguments())


@dataclass(frozen=True)
class Evaluate:
    name: str
    dataset: StoredDataset
    description: str
    margin: float | None
    reference: str | None
    seed: int
    so_far: Path | None = None
    """An evaluation that lacks only the score on unseen identifiers."""

    @classmethod
    def of(cls, study: Study, name: str, stored: StoredDataset) -> Self:
        own = study.datasets[name]
        reference = study.reference if study.reference in stored.models else None
        return cls(name, stored, own.description, own.margin, reference, study.seed)


@dataclass(frozen=True)
class Verdict:
    """What planning needs of an evaluation."""

    winner: str | None
    contenders: tuple[str, ...]
    not_worse: tuple[str, ...] = ()


def evaluate(given: Evaluate, threads: int) -> dict[str, Any]:
    from ensembench.scoring.evaluate import evaluate as score_and_compare
    from ensembench.scoring.evaluate import with_unseen_identifiers
    from ensembench.scoring.evaluation import Evaluation
    from ensembench.scoring.results import DatasetResults

    stored = given.dataset
    results = DatasetResults(
        name=given.name,
        description=given.description,
        table=load_table(Path(stored.table)),
        splits=load_splits(Path(stored.splits))[: len(stored.files)],
        metric=load_metric(stored),
        margin=given.margin,
        seed=given.seed,
        models=load_models(stored),
        notes=stored.notes,
        analyses=load_analyses(stored),
        calibrate=stored.calibrate,
        reference=given.reference,
        planned_splits=stored.planned_splits,
        unseen=load_unseen(stored),
    )
    evaluation = (
        archive.load(given.so_far, Evaluation, "evaluation") if given.so_far else score_and_compare(results)
    )
    if results.unseen and results.unseen.model == evaluation.winner:
        evaluation = with_unseen_identifiers(evaluation, results)
    not_worse = tuple(own.name for own in evaluation.ranked if own.standing != "worse")
    return {"evaluation": evaluation, "verdict": Verdict(evaluation.winner, evaluation.contenders, not_worse)}


@dataclass(frozen=True)
class Draw:
    evaluation: Path
    question: Question | None
    brief: bool
    part: int
    parts: int

    @classmethod
    def of(cls, study: Study, name: str, evaluation: Path) -> list[Self]:
        """Two shares of a dataset's figures, for two cores; in a large study, just its main figure."""
        brief = len(study.datasets) > FULLY_DRAWN_DATASETS
        parts = 1 if brief else 2
        return [cls(evaluation, study.datasets[name].question, brief, part, parts) for part in range(parts)]


def draw(given: Draw, threads: int) -> tuple["Figure", ...]:
    from ensembench.report.figures.draw import draw as draw_figures
    from ensembench.scoring.evaluation import Evaluation

    evaluation = archive.load(given.evaluation, Evaluation, "evaluation")
    return draw_figures(evaluation, given.part, given.parts, question=given.question, brief=given.brief)


@dataclass(frozen=True)
class Finalise:
    dataset: StoredDataset
    name: str
    recipes: dict[str, Recipe | EnsembleRecipe]
    """Its own, and those of all that it is made of."""
    seed: int


def finalise(given: Finalise, threads: int) -> tuple[Pickled]:
    from ensembench.serving.final import Scored, pack
    from ensembench.serving.final import finalise as fit_on_all_rows

    stored = given.dataset

    def scored(name: str) -> Scored:
        model = stored.models[name]
        members = tuple(map(scored, model.members))
        return Scored(name, given.recipes[name], load_outcomes(stored, name), members, model.position)

    table, splits = load_table(Path(stored.table)), load_splits(Path(stored.splits))[: len(stored.files)]
    final = fit_on_all_rows(
        scored(given.name), table, splits, load_metric(stored), given.seed, threads, stored.calibrate
    )
    return (pack([final]),)
