"""`ensembench.run` and `ensembench.load`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ensembench.config.load import is_study_file
from ensembench.errors import UserError, suggest
from ensembench.interface.final_model import matching_stamp
from ensembench.interface.launch import RunFailedError, snakemake
from ensembench.interface.quickstart import default_name, write_config
from ensembench.interface.result import Result
from ensembench.plan.layout import REPORTS
from ensembench.plan.stamp import FILE, read_stamp
from ensembench.plan.study import StudyPlan
from ensembench.store.files import replacing

FRAMES = Path("data/frames")


def run(
    data: pd.DataFrame | str | os.PathLike[str],
    target: str | None = None,
    *,
    name: str | None = None,
    models: Sequence[str] | None = None,
    cores: int | None = None,
    **settings: Any,
) -> Result:
    """Benchmark a DataFrame, a table's path or a study file, in the working directory.

    `models` are kinds. `settings` are those of a dataset (such as `metric`, `group` and `drop`) or of
    its split (`folds`, `test`, `repeats`, `validation`), or `seed` or `timeout`. Bad input raises
    `UserError`. A model that fails does not: it is a row of the leaderboard, and is in `Result.failures`.
    """
    if isinstance(data, pd.DataFrame):
        name = name or default_name(str(target or "study"))
        config = write_config(name, (FRAMES / f"{name}.parquet").as_posix(), models, _text(target) | settings)
        _save_frame(data, FRAMES / f"{name}.parquet")
    elif is_study_file(Path(data)):
        if target or name or models or settings:
            raise UserError(f"{data} is a study file, so its settings belong inside it.")
        config = Path(data)
    else:
        config = write_config(
            name or default_name(os.fspath(data)), os.fspath(data), models, _text(target) | settings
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


def _text(target: object) -> dict[str, str | None]:
    return {"target": None if target is None else str(target)}


def _save_frame(frame: pd.DataFrame, path: Path) -> None:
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
    with replacing(path) as temporary:
        frame.to_parquet(temporary, index=False)
