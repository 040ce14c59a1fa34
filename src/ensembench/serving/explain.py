"""How much each of the user's columns moves each row's prediction: Shapley values, by shap.

The final model is explained whole, from outside, so this serves ensembles, text and dates alike.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ensembench.data.table import Columns, Feature
from ensembench.errors import UserError
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

PREDICTIONS_PER_ROW = 120
"""About how many predictions explain one row. With over 60 columns it takes two for each."""
MOST_BACKGROUND_ROWS = 16
MOST_COLUMNS = 2000
BLOCK_CELLS = 10_000_000


def column_positions(features: tuple[Feature, ...]) -> tuple[list[str], Array]:
    """The user's columns, and for each feature the position of its own among them."""
    positions = {name: at for at, name in enumerate(dict.fromkeys(own.column for own in features))}
    return list(positions), np.array([positions[own.column] for own in features])


def make_background(training: Columns) -> Array:
    """Made-up rows that stand for the training rows: in each column, evenly spread values, shuffled alone."""
    names, owners = column_positions(training.features)
    count = int(np.clip(PREDICTIONS_PER_ROW // (2 * len(names) + 1), 1, MOST_BACKGROUND_ROWS))
    generator = np.random.default_rng(0)
    values = training.values[:: 1 + len(training) // 5000]
    background = np.full((count, len(owners)), np.nan, values.dtype)
    for own in np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1):
        feature, cells = training.features[own[0]], values[:, own[0]]
        if feature.is_text:
            continue  # A text is compared with a blank.
        order, places = np.argsort(cells, kind="stable"), np.arange(count) + 0.5
        if feature.levels is not None:
            # Levels have no middle, so they are taken from the commonest on.
            _, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
            order, places = np.lexsort((codes, -counts[codes])), places - 0.5
        rows = order[(places * len(cells) / count).astype(int)]
        background[:, own] = values[np.ix_(generator.permutation(rows), own)]
    return background


def attributions(
    predict: Callable[[Columns], Prediction], columns: Columns, background: Array, classes: Array | None
) -> Array:
    """Rows by the user's columns. A row's sum is how far its output lies from the background's mean.

    The output is the value or, given each row's class in `classes`, that class's probability or score.
    """
    import shap

    names, owners = column_positions(columns.features)
    steps = 2 * len(names) + 1
    if len(names) > MOST_COLUMNS:
        raise UserError(
            f"Reasons are given for up to {MOST_COLUMNS:,} columns. This model has {len(names):,}."
        )

    def outputs(rows: slice, other: Array, masks: Array) -> Array:
        """For each mask, what the rows give with the columns outside it taken from a background row."""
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
    block = max(1, BLOCK_CELLS // (steps * len(owners)))
    total = np.zeros((len(columns), len(names)))
    users_state = np.random.get_state()  # noqa: NPY002 - shap seeds NumPy's global generator.
    try:
        for start in range(0, len(columns), block):
            rows = slice(start, start + block)
            for seed, other in enumerate(background):
                explainer = shap.PermutationExplainer(partial(outputs, rows, other), _present, seed=seed)
                found = explainer(np.ones((1, len(names))), max_evals=steps, batch_size=steps, silent=True)
                total[rows] += found.values[0].reshape(len(names), -1).T
    finally:
        np.random.set_state(users_state)  # noqa: NPY002
    return total / len(background)


def _present(mask: Array, _: Array) -> tuple[Array]:
    return (mask[None].copy(),)
