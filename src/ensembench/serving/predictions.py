"""A model's stored test predictions, as they were scored and as the user spells them."""

from pathlib import Path

import numpy as np
import pandas as pd

from ensembench.data.schema import Schema, typed_labels
from ensembench.errors import UserError
from ensembench.scoring.results import decided
from ensembench.scoring.stored import load_metric, load_outcomes, load_splits, load_table
from ensembench.store import archive
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction
from ensembench.store.provenance import StoredDataset


def stored_predictions(dataset: StoredDataset, model: str) -> pd.DataFrame:
    """`row`, `split`, `actual`, `prediction` and any probabilities, by row and then by split."""
    table, splits = load_table(Path(dataset.table)), load_splits(Path(dataset.splits))
    labels = typed_labels(table.classes, archive.load(Path(dataset.table), Schema, "schema").label_type)

    def spelt(points: Array) -> Array:
        return labels[points] if table.classes else points

    frames = []
    for number, (split, outcome) in enumerate(zip(splits, load_outcomes(dataset, model), strict=False)):
        if outcome.status != "ok":
            raise UserError(f"{model} has no predictions: {outcome.reason}")
        if dataset.metric:  # Format 1 scored predictions as they came.
            outcome = decided(table, split, outcome, load_metric(dataset), dataset.calibrate)
        prediction = outcome.predictions["test"]
        columns = {
            "row": split.test if table.source_rows is None else table.source_rows[split.test],
            "split": np.full(len(split.test), number),
            "actual": spelt(table.target[split.test]),
            "prediction": spelt(prediction.point),
        }
        frames.append(pd.DataFrame(columns | probability_columns(prediction, table.classes)))
    return pd.concat(frames).sort_values(["row", "split"], ignore_index=True)


def probability_columns(prediction: Prediction, classes: tuple[str, ...]) -> dict[str, Array]:
    if not prediction.probabilistic or prediction.scores is None:
        return {}
    return {f"probability_{label}": own for label, own in zip(classes, prediction.scores.T, strict=True)}
