"""A Snakemake job's results, and the threads, memory and time that it asks for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.recipes import Recipe
from ensembench.pipeline import steps
from ensembench.pipeline.steps import Manifest
from ensembench.store.fingerprints import Fingerprint
from ensembench.store.layout import ONLY_FILE, STATE, Layout

Step = Callable[[Any, int], Any]

WORKER_MEGABYTES = 300
SECONDS_PER_JOB = 1.0
SECONDS_PER_THREAD = 5.0
MOST_THREADS = 8
MOST_SPLITS_PER_JOB = 50


@dataclass(frozen=True, eq=False)
class Job:
    """A job costs Snakemake more than a small fit does, so one may cover a batch of splits."""

    step: Step
    folder: str
    arguments: dict[str, Any]
    """What the step is given, by the name of the file that it makes."""
    label: str
    """Says in the user's names what it is for."""
    code: Fingerprint
    needs: tuple["Job", ...] = ()
    sources: tuple[str, ...] = ()
    """The user's files that it reads."""
    place: str = ""
    """Where in the study file a fault that it finds lies."""
    failure: Callable[..., Any] | None = None
    """The record, of a status and a reason, that takes a failed result's place. None stops the run."""
    seconds: float = 0.1
    """An estimate for one result."""
    megabytes: int = WORKER_MEGABYTES
    threads: int = 1
    timeout: float | None = None

    @property
    def rule(self) -> str:
        return self.step.__name__

    @property
    def key(self) -> str:
        """An inner fit has the key of the fit that it serves."""
        return self.folder.rpartition("/")[2].rpartition("-")[2]

    def only(self, file: str = ONLY_FILE) -> "Job":
        """What a worker needs to make one of its results."""
        return replace(self, arguments={file: self.arguments[file]}, needs=())

    @property
    def total_seconds(self) -> float:
        """With those of the jobs that serve only this one."""
        return self.seconds * len(self.arguments) + sum(own.seconds for own in self.needs if not own.lasts)

    @property
    def lasts(self) -> bool:
        """Otherwise its result serves one other job, within one run."""
        return not self.folder.startswith(str(STATE))

    @property
    def paths(self) -> list[str]:
        return [f"{self.folder}/{file}" for file in self.arguments]

    @property
    def path(self) -> str:
        return f"{self.folder}/{next(reversed(self.arguments))}"


def folder_of(layout: Layout, step: Step, key: str) -> str:
    lasts = step not in (steps.download, steps.inner_fit)
    return f"{layout.results if lasts else layout.scratch}/{step.__name__}/{key}"


def fit_seconds(recipe: Recipe, manifest: Manifest) -> float:
    """For one split, its inner folds included."""
    return recipe.seconds(manifest.shape) * (1 + 0.8 * _inner_fits(recipe, manifest))


def shares_inner_folds(recipe: Recipe, manifest: Manifest) -> bool:
    return _inner_fits(recipe, manifest) > 0 and recipe.seconds(manifest.shape) > SECONDS_PER_JOB


def _inner_fits(recipe: Recipe, manifest: Manifest) -> int:
    return 0 if recipe.has_out_of_bag and not manifest.is_timed else manifest.inner_folds


def combine_seconds(recipe: EnsembleRecipe, manifest: Manifest, members: int) -> float:
    columns = members * manifest.shape.outputs
    shape = replace(manifest.shape, rows=manifest.validation_rows, columns=columns, encoded_columns=columns)
    own = recipe.blender.seconds(shape) if recipe.blender else 0.0
    return 0.001 * members + 1e-7 * manifest.total_rows * columns + own


def splits_per_job(seconds: float) -> int:
    return max(1, min(MOST_SPLITS_PER_JOB, int(SECONDS_PER_JOB / seconds)))


def fit_threads(recipe: Recipe, manifest: Manifest, fits: int) -> int:
    """Several fits keep the cores busy by themselves, with no loss to threading."""
    if fits > 1 or not recipe.is_threaded(manifest.shape):
        return 1
    return max(1, min(MOST_THREADS, int(fit_seconds(recipe, manifest) / SECONDS_PER_THREAD)))


def fit_megabytes(recipe: Recipe, manifest: Manifest) -> int:
    return WORKER_MEGABYTES + math.ceil(recipe.megabytes(manifest.shape, manifest.total_rows))


def final_threads(recipes: Sequence[Recipe], manifest: Manifest) -> int:
    return min(MOST_THREADS, sum(fit_threads(recipe, manifest, fits=1) for recipe in recipes))


def final_megabytes(recipes: Sequence[Recipe], manifest: Manifest) -> int:
    largest = sorted(fit_megabytes(recipe, manifest) - WORKER_MEGABYTES for recipe in recipes)[-MOST_THREADS:]
    return prediction_megabytes(manifest, len(recipes)) + sum(largest)


def prediction_megabytes(manifest: Manifest, members: int) -> int:
    """For a step that holds the table and this many members' predictions."""
    values = manifest.shape.columns + 3 * members * max(manifest.shape.classes + 1, 1)
    return WORKER_MEGABYTES + math.ceil(8 * manifest.total_rows * values / 1e6)
