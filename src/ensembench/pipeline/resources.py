"""Threads, memory and batch sizes, from the table's size."""

import math
from dataclasses import replace

from ensembench.config.costs import depth
from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.kinds import model_kind
from ensembench.config.recipes import Recipe
from ensembench.pipeline.manifest import Manifest
from ensembench.pipeline.task import WORKER_MEGABYTES

SECONDS_PER_JOB = 1.0
SECONDS_PER_THREAD = 5.0
MOST_THREADS = 8
MOST_SPLITS_PER_JOB = 50


def fit_seconds(recipe: Recipe, manifest: Manifest) -> float:
    """For one split, its inner folds included."""
    return recipe.seconds(manifest.shape) * (1 + 0.8 * _inner_fits(recipe, manifest))


def shares_inner_folds(recipe: Recipe, manifest: Manifest) -> bool:
    return _inner_fits(recipe, manifest) > 0 and recipe.seconds(manifest.shape) > SECONDS_PER_JOB


def _inner_fits(recipe: Recipe, manifest: Manifest) -> int:
    out_of_bag = recipe.family == "bagged" and recipe.params.get("bootstrap", recipe.kind != "extra_trees")
    return 0 if out_of_bag else manifest.inner_folds


def combine_seconds(mix: EnsembleRecipe, manifest: Manifest, members: int) -> float:
    columns = members * manifest.shape.outputs
    shape = replace(manifest.shape, rows=manifest.validation_rows, columns=columns, encoded_columns=columns)
    own = mix.blender.seconds(shape) if mix.blender else 0.0
    return 0.001 * members + 1e-7 * manifest.total_rows * columns + own


def splits_per_job(seconds: float) -> int:
    return max(1, min(MOST_SPLITS_PER_JOB, int(SECONDS_PER_JOB / seconds)))


def fit_threads(recipe: Recipe, manifest: Manifest, fits: int) -> int:
    """Several fits keep the cores busy by themselves, with no loss to threading."""
    parallel = model_kind(recipe.kind).threaded and (recipe.kind != "svm" or manifest.shape.classes > 2)
    if not parallel or fits > 1:
        return 1
    return max(1, min(MOST_THREADS, int(fit_seconds(recipe, manifest) / SECONDS_PER_THREAD)))


def fit_megabytes(recipe: Recipe, manifest: Manifest) -> int:
    shape = manifest.shape
    columns = shape.encoded_columns if recipe.encoding in ("scaled", "auto") else shape.columns
    own = 0.0
    if recipe.family == "bagged":
        # A full tree has up to two nodes a row, each of 64 bytes and a number for each class.
        nodes = min(shape.rows * (0.4 if shape.classes else 1.3), 2 ** (depth(shape, recipe.params) + 1))
        own = recipe.params["n_estimators"] * nodes * (64 + 8 * max(shape.classes, 1))
    elif recipe.family == "svm":
        own = min(16 * (shape.rows * 2 / max(shape.classes, 2)) ** 2, 2.7e9)
    return WORKER_MEGABYTES + math.ceil((24 * manifest.total_rows * columns + own) / 1e6)


def prediction_megabytes(manifest: Manifest, members: int) -> int:
    """For a step that holds the table and this many members' predictions."""
    values = manifest.shape.columns + 3 * members * max(manifest.shape.classes + 1, 1)
    return WORKER_MEGABYTES + math.ceil(8 * manifest.total_rows * values / 1e6)
