"""`ensembench.run` and `ensembench.load`."""

import os
from collections.abc import Collection, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensembench.api.final_model import matching_stamp
from ensembench.api.result import Result
from ensembench.config.load import is_study_file
from ensembench.errors import UserError, suggest
from ensembench.pipeline.launch import RunFailedError, snakemake
from ensembench.pipeline.layout import REPORTS
from ensembench.pipeline.stamp import FILE, read_stamp
from ensembench.pipeline.study import StudyPlan
from ensembench.project.quickstart import Models, default_name, write_config
from ensembench.store.files import replacing

FRAMES = Path("data/frames")


def run(
    data: pd.DataFrame | str | os.PathLike[str],
    target: str | None = None,
    *,
    name: str | None = None,
    models: Models | None = None,
    cores: int | None = None,
    **settings: Any,
) -> Result:
    """Benchmark a DataFrame, a table's path or a study file, in the working directory.

    `models` are kinds, or a mapping as in a study file. `settings` are those of a dataset (such as `metric`,
    `group` and `drop`) or of its split (`folds`, `test`, `repeats`, `validation`), or `seed` or `timeout`.
    Bad input raises `UserError`. A model that fails does not: it is in `Result.failures`.
    """
    is_table = isinstance(data, pd.DataFrame | str | os.PathLike)
    if not is_table or not (target is None or np.isscalar(target)):
        raise UserError("Give a DataFrame or a path, and as `target` the name of one of its columns.")
    settings = {key: _plain(key, value) for key, value in settings.items()}
    if target is not None:
        settings = {"target": str(target)} | settings
    if not isinstance(data, pd.DataFrame) and is_study_file(Path(data)):
        if name or models or settings:
            raise UserError(f"{data} is a study file, so its settings belong inside it.")
        config = Path(data)
    else:
        name = name or default_name(str(target) if isinstance(data, pd.DataFrame) else os.fspath(data))
        config = _write_study(
            name, _plain("data", data), [models] if isinstance(models, str) else models, settings
        )
    plan = StudyPlan([config])
    try:
        snakemake(config, cores, relay=True)
    except RunFailedError:
        stamp = matching_stamp(plan)
        if stamp is None or not stamp.failures:
            raise
    return load(plan.study.name)


def load(name: str) -> Result:
    """The last report of a study in the working directory. Nothing is fitted."""
    stamp = read_stamp(REPORTS / name)
    if stamp is None:
        names = sorted(path.parent.name for path in REPORTS.glob(f"*/{FILE}"))
        raise UserError(f"There is no report {name!r} in {REPORTS.absolute()}. {suggest(name, names)}")
    return Result(Path.cwd(), stamp)


def _write_study(
    name: str, source: pd.DataFrame | str, models: Models | None, settings: dict[str, Any]
) -> Path:
    settings, frames = {"source": source} | settings, {}
    for key, suffix in (("source", ""), ("test_source", ".test")):
        if isinstance(settings.get(key), pd.DataFrame):
            path = FRAMES / f"{name}{suffix}.parquet"
            frames[path], settings[key] = _storable(settings[key]), path.as_posix()
    # The study file goes first: if it is refused, the frames of an earlier run stay as they are.
    config = write_config(name, settings.pop("source"), _plain("models", models), settings)
    for path, frame in frames.items():
        with replacing(path) as temporary:
            frame.to_parquet(temporary, index=False)
    return config


def _plain(name: str, value: Any) -> Any:
    """A setting as YAML can hold it. A DataFrame is left for `_write_study`."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float | pd.DataFrame):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(name, own) for key, own in value.items()}
    if isinstance(value, Collection):
        return [_plain(name, own) for own in (sorted(value) if isinstance(value, Set) else value)]
    raise UserError(f"`{name}` cannot hold {value!r}. Name an estimator by its import path.")


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.rename(columns=str).reset_index(drop=True)
    if frame.columns.has_duplicates:
        raise UserError(
            f"The column name {frame.columns[frame.columns.duplicated()][0]!r} is repeated. Rename one."
        )
    for column in frame.columns:
        cells = frame[column]
        is_mixed = cells.dtype == object and pd.api.types.infer_dtype(cells).startswith("mixed")
        if is_mixed or isinstance(cells.dtype, pd.CategoricalDtype):
            # Parquet holds one type in a column, and pandas writes only categories of text as categories.
            frame[column] = cells.map(str, na_action="ignore")
        elif isinstance(cells.dtype, pd.SparseDtype):
            frame[column] = cells.sparse.to_dense()
    return frame
