"""How much each of the user's columns moves each row's prediction: Shapley values, by shap.

The final model is explained whole, from outside, so this serves ensembles, text and dates alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ensembench.data.table import Columns, Feature
from ensembench.errors import UserError
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

PREDICTIONS_PER_ROW = 200
"""About how many predictions explain one row. With over 100 columns it takes two for each."""
MOST_REFERENCES = 16
SAMPLE_ROWS = 64
COMMON_TEXT_ROWS = 10
NO_WORDS = "…"
MOST_COLUMNS = 2000
BLOCK_CELLS = 10_000_000


@dataclass(frozen=True)
class Background:
    """Made-up rows that stand for the training rows, and are none of them."""

    rows: Columns
    references: int
    """How many, at the start, each row is compared with. The others are a sample."""


def column_positions(features: tuple[Feature, ...]) -> tuple[list[str], Array]:
    """The user's columns, and for each feature the position of its own among them."""
    positions = {name: at for at, name in enumerate(dict.fromkeys(own.column for own in features))}
    return list(positions), np.array([positions[own.column] for own in features])


def make_background(training: Columns) -> Background:
    steps = 2 * len(column_positions(training.features)[0]) + 1
    references = int(np.clip(PREDICTIONS_PER_ROW // steps, 1, MOST_REFERENCES))
    values = np.vstack([_made_up_rows(training, count) for count in (references, SAMPLE_ROWS)])
    features = list(training.features)
    for at, feature in enumerate(features):
        if feature.is_text and feature.levels is not None:
            known = ~np.isnan(values[:, at])
            codes, values[known, at] = np.unique(values[known, at], return_inverse=True)
            # A rare text is somebody's own. A blank would not stand for it, as a blank can say much.
            are_common = [
                np.count_nonzero(training.values[:, at] == code) >= COMMON_TEXT_ROWS for code in codes
            ]
            texts = (
                feature.levels[int(code)] if own else NO_WORDS
                for code, own in zip(codes, are_common, strict=True)
            )
            features[at] = replace(feature, levels=tuple(texts))
    return Background(Columns(values, tuple(features)), references)


def _made_up_rows(training: Columns, count: int) -> Array:
    """In each column, evenly spread values of the training rows, shuffled alone."""
    owners = column_positions(training.features)[1]
    generator = np.random.default_rng(0)
    values = training.values[:: 1 + len(training) // 5000]
    made = np.full((count, len(owners)), np.nan, values.dtype)
    for own in np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1):
        feature, cells = training.features[own[0]], values[:, own[0]]
        order, places = np.argsort(cells, kind="stable"), np.arange(count) + 0.5
        if feature.levels is not None:
            # Levels have no middle, so they are taken from the commonest on.
            _, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
            order, places = np.lexsort((codes, -counts[codes])), places - 0.5
        rows = order[(places * len(cells) / count).astype(int)]
        made[:, own] = values[np.ix_(generator.permutation(rows), own)]
    return made


def attributions(
    predict: Callable[[Columns], Prediction], columns: Columns, background: Background, classes: Array | None
) -> Array:
    """Rows by the user's columns. A row's sum is how far its output lies from the sample's mean.

    The output is the value or, given each row's class in `classes`, that class's probability or score.
    """
    # A few references are never quite typical, which shifts all of a column's values. True ones average 0
    # over the rows, so the sample's mean is that shift. It has one for each class.
    asked, positions = np.unique(np.zeros(len(columns)) if classes is None else classes, return_inverse=True)
    features, made_up = _with_texts_of(background.rows, columns.features)
    references, sample = np.split(made_up, [background.references])
    rows = Columns(np.vstack([columns.values, np.tile(sample, (len(asked), 1))]), features)
    if classes is not None:
        classes = np.concatenate([classes, asked.repeat(len(sample))])
    found = _against(references, predict, rows, classes)
    shifts = found[len(columns) :].reshape(len(asked), len(sample), -1).mean(axis=1)
    return found[: len(columns)] - shifts[positions]


def _with_texts_of(others: Columns, features: tuple[Feature, ...]) -> tuple[tuple[Feature, ...], Array]:
    """The features with the texts of other rows too, and those rows' values in their terms."""
    joined, values = list(features), others.values.copy()
    for at, feature in enumerate(features):
        if feature.is_text:
            values[:, at] += len(feature.levels or ())
            joined[at] = replace(
                feature, levels=(*(feature.levels or ()), *(others.features[at].levels or ()))
            )
    return tuple(joined), values


def _against(
    references: Array, predict: Callable[[Columns], Prediction], columns: Columns, classes: Array | None
) -> Array:
    import shap

    names, owners = column_positions(columns.features)
    steps = 2 * len(names) + 1
    if len(names) > MOST_COLUMNS:
        raise UserError(
            f"Reasons are given for up to {MOST_COLUMNS:,} columns. This model has {len(names):,}."
        )

    def outputs(rows: slice, other: Array, masks: Array) -> Array:
        """For each mask, what the rows give with the columns outside it taken from a reference."""
        values = columns.values[rows]
        mixed = np.where(masks[:, None, owners], values, other).reshape(-1, len(owners))
        given = predict(Columns(mixed, columns.features))
        if classes is None:
            return given.point.reshape(len(masks), -1)
        wanted = np.tile(classes[rows], len(masks))
        output = (
            given.point == wanted if given.scores is None else given.scores[np.arange(len(mixed)), wanted]
        )
        return output.reshape(len(masks), -1).astype(float)

    # shap explains one input at a time, which would take a call of the model for every row. Here its input
    # is which columns are present, and the rows are its outputs, so one call serves thousands.
    width = len(owners) + (0 if (scores := predict(columns[:1]).scores) is None else scores.size)
    block = max(1, BLOCK_CELLS // (steps * width))
    total = np.zeros((len(columns), len(names)))
    users_state = np.random.get_state()  # noqa: NPY002 - shap seeds NumPy's global generator.
    try:
        for start in range(0, len(columns), block):
            rows = slice(start, start + block)
            for seed, other in enumerate(references):
                explainer = shap.PermutationExplainer(partial(outputs, rows, other), _present, seed=seed)
                found = explainer(np.ones((1, len(names))), max_evals=steps, batch_size=steps, silent=True)
                total[rows] += found.values[0].reshape(len(names), -1).T
    finally:
        np.random.set_state(users_state)  # noqa: NPY002
    return total / len(references)


def _present(mask: Array, _: Array) -> tuple[Array]:
    return (mask[None].copy(),)
