"""Dated rows that depend on their neighbours, which a shuffled split would flatter."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ensembench.config.base import Task
from ensembench.data.cells import dates
from ensembench.data.columns import Column
from ensembench.store.arrays import Array

FEWEST_ROWS = 50
FEWEST_TIMES = 12
LATEST_ROWS = 20_000
MOST_COLUMNS = 50
MOST_SERIES_COLUMNS = 10
LEAST_CORRELATION = 0.1
STANDARD_ERRORS = 3


def ordering_times(name: str, seconds: Array) -> Array | None:
    """Each row's time, if the file is in this column's order, as a whole or series by series."""
    known = seconds[~np.isnan(seconds)]
    if dates.is_named_as_birth(name) or len(known) < max(FEWEST_ROWS, 0.95 * len(seconds)):
        return None
    steps = np.sign(np.diff(known))
    if abs(steps.sum()) < 0.8 * np.count_nonzero(steps) or len(pd.unique(known)) < FEWEST_TIMES:
        return None
    # In a file that is in order, a row without a date belongs with the row above it.
    return pd.Series(seconds).ffill().bfill().to_numpy()


def depend_on_neighbours(times: Array, target: Array, task: Task, parsed: Mapping[Column, Array]) -> bool:
    """Whether what the other columns leave unexplained is alike from one row to the next in time."""
    # Equal times are shuffled, or a file sorted by its target within each day would seem to qualify.
    rows = np.random.default_rng(0).permutation(len(times))
    rows = rows[np.argsort(times[rows], kind="stable")][-LATEST_ROWS:]
    target = target[rows]
    others = [column for column in parsed if column.kind in ("number", "category")]
    samples = {column: parsed[column][rows] for column in others[: min(MOST_COLUMNS, len(rows) // 5)]}
    codes = {column: pd.factorize(own, use_na_sentinel=False)[0] for column, own in samples.items()}
    # A column of few values may name the series, such as the shop, that a row belongs to.
    labelled = [column for column in samples if column.levels and codes[column].max() < len(rows) / 5]
    series = [np.zeros(len(rows), int), *(codes[column] for column in labelled[:MOST_SERIES_COLUMNS])]
    if task == "regression":
        outcomes = [_ranks(target)]
    else:
        outcomes = [(target == label) * 1.0 for label in np.argsort(-np.bincount(target))[:3]]
    numbers = [_ranks(own) for column, own in samples.items() if column.kind == "number"]
    for outcome in outcomes:
        means = [_means(outcome, codes[column]) for column in labelled]
        explaining = np.column_stack([np.ones(len(rows)), *numbers, *means])
        residuals = outcome - explaining @ np.linalg.lstsq(explaining, outcome)[0]
        if any(_are_autocorrelated(residuals, own) for own in series):
            return True
    return False


def _ranks(values: Array) -> Array:
    return pd.Series(values).rank(pct=True).fillna(0.5).to_numpy()


def _means(values: Array, codes: Array) -> Array:
    return (np.bincount(codes, values) / np.bincount(codes))[codes]


def _are_autocorrelated(residuals: Array, series: Array) -> bool:
    order = np.argsort(series, kind="stable")
    own = (residuals - _means(residuals, series))[order]
    products = (own[1:] * own[:-1])[np.diff(series[order]) == 0]
    # The products' own spread, since with a rare class two rows that meet by chance are a large share.
    is_real = products.sum() > STANDARD_ERRORS * np.sqrt(np.sum(products**2))
    return bool(is_real and products.mean() > max(LEAST_CORRELATION * own.var(), 1e-12))
