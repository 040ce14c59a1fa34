"""What there is to say of each column: what it holds, how a model uses it, and where that model errs."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import special

from ensembench.config.metrics import Metric
from ensembench.config.wording import one_line
from ensembench.data.table import Feature, Table
from ensembench.scoring.evaluation import ColumnEffect, ColumnSummary, DataSummary, Segment
from ensembench.scoring.inference import ALPHA
from ensembench.splits import plotted, varied
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

MAX_SEGMENTS = 5
MAX_SEGMENT_CELLS = 2_000_000
FEWEST_SEGMENT_ROWS = 20
LEAST_EXCESS = 1.25
"""A segment's error is at least this many times that of all rows."""
SEGMENT_LEVELS = 20
SEGMENT_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


def summarise_data(table: Table) -> DataSummary:
    blanks, rows = np.isnan(table.values), len(table.target)
    counts = blanks.sum(axis=0)
    columns = tuple(
        ColumnSummary(own.column, own.kind, int(counts[at]), len(own.levels or ()))
        for at, own in _columns(table)
    )
    if table.classes:
        shares = np.bincount(table.target, minlength=len(table.classes)) / rows
        return DataSummary(
            rows,
            int(blanks.any(axis=1).sum()),
            dict(zip(table.classes, shares.tolist(), strict=True)),
            (),
            columns,
        )
    quartiles = np.quantile(table.target, np.linspace(0, 1, 5))
    return DataSummary(rows, int(blanks.any(axis=1).sum()), {}, tuple(quartiles.tolist()), columns)


def column_effects(
    table: Table, split: Split, prediction: Prediction, metric: Metric
) -> tuple[tuple[ColumnEffect, ...], str]:
    """From the predictions for `varied.rows`: the effects, and what their predictions are of."""
    base, columns = varied.plan(table, split)
    outputs, shown, of = prediction.point[:, None].astype(float), 0, f"predicted {table.target_name}"
    if table.classes:
        shown = int(np.bincount(table.target).argmax()) if metric.positive is None else metric.positive
        if prediction.probabilistic and prediction.scores is not None:
            outputs, of = prediction.scores.astype(float), f"probability of “{table.classes[shown]}”"
        else:
            outputs, of = (
                np.eye(len(table.classes))[prediction.point],
                f"share predicted as “{table.classes[shown]}”",
            )
    ends = np.cumsum([len(column.donors) * len(base) for column in columns])
    blocks = [block.reshape(-1, len(base), outputs.shape[1]) for block in np.split(outputs, ends[:-1])]
    # Each row's own movement counts, so a column matters though it moves some rows up and others down.
    moves = np.array(
        [
            column.shares
            @ np.abs(block - np.tensordot(column.shares, block - block[0], 1) - block[0]).mean(axis=(1, 2))
            for column, block in zip(columns, blocks, strict=True)
        ]
    )
    effects = []
    for column, block, move in zip(columns, blocks, moves, strict=True):
        feature, values = table.features[column.features[0]], table.values[column.donors, column.features[0]]
        # A text can hold anything, so none is quoted.
        labels = tuple(
            f"text {at + 1}" if feature.is_text else _spelt(feature, own) for at, own in enumerate(values)
        )
        numbers = values.astype(float) if feature.levels is None else None
        share = float(move / (moves.sum() or 1))
        effects.append(ColumnEffect(column.name, share, labels, numbers, block[:, :, shown].mean(axis=1)))
    return tuple(sorted(effects, key=lambda effect: -effect.importance)) if moves.any() else (), of


def worst_segments(table: Table, rows: Array, errors: Array, weights: Array) -> tuple[Segment, ...]:
    """At most one for each column, and only those that chance would not give among so many."""
    kept = plotted.sample(np.arange(len(rows)), max(MAX_SEGMENT_CELLS // max(len(table.features), 1), 1))
    values, overall = table.values[rows[kept]], float(np.average(errors, weights=weights))
    found, tried = [], 0
    for at, feature in _columns(table):
        for test, ends in _ranges(feature, values[:, at]):
            tried += 1
            inside = kept[test]
            if len(inside) >= FEWEST_SEGMENT_ROWS and (own := weights[inside]).any():
                error = float(own @ errors[inside] / own.sum())
                spread = np.linalg.norm(own * (errors[inside] - overall)) / own.sum()
                if error > LEAST_EXCESS * overall:
                    found.append(((error - overall) / spread, error, feature, ends, len(inside)))
    bound, segments = -special.ndtri(ALPHA / max(tried, 1)), dict[str, Segment]()
    for lead, error, feature, ends, count in sorted(found, key=lambda own: -own[1]):
        if lead > bound and feature.column not in segments:
            segments[feature.column] = Segment(
                _described(feature, *ends), round(count * len(rows) / len(kept)), error, overall
            )
    return tuple(segments.values())[:MAX_SEGMENTS]


def _columns(table: Table) -> list[tuple[int, Feature]]:
    """Each column's first feature, which holds all of it."""
    first: dict[str, tuple[int, Feature]] = {}
    for at, feature in enumerate(table.features):
        first.setdefault(feature.column, (at, feature))
    return list(first.values())


def _ranges(feature: Feature, values: Array) -> Iterator[tuple[Array, tuple[float, float]]]:
    """Which rows are in each of a column's candidate segments, and its lowest and highest value."""
    blank = np.isnan(values)
    if blank.any():
        yield blank, (np.nan, np.nan)
    if feature.is_text or blank.all():
        return
    levels, counts = np.unique(values[~blank], return_counts=True)
    if feature.levels is not None or len(levels) <= len(SEGMENT_QUANTILES):
        for level in levels[np.argsort(-counts, kind="stable")[:SEGMENT_LEVELS]]:
            yield values == level, (level, level)
        return
    starts = np.searchsorted(counts.cumsum(), np.multiply(SEGMENT_QUANTILES, counts.sum())) + 1
    for start, end in itertools.pairwise(sorted({0, *starts.tolist(), len(levels)})):
        yield (values >= levels[start]) & (values <= levels[end - 1]), (levels[start], levels[end - 1])


def _described(feature: Feature, low: float, high: float) -> str:
    if low < high:
        return f"{feature.column} is from {_spelt(feature, low)} to {_spelt(feature, high)}"
    return f"{feature.column} is {_spelt(feature, low)}"


def _spelt(feature: Feature, value: float) -> str:
    return "blank" if np.isnan(value) else one_line(feature.spell(float(value)), 40)
