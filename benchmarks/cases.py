"""Generated tables and studies of growing size, with every kind of model, ensemble and analysis."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.lineup import PAIRWISE_KINDS

ROUNDS = 5
"""Trees, rounds or epochs. Time is linear in them, and a fixed count keeps stopping out of the growth."""
PAIRWISE_UP_TO_ROWS = 100_000


@dataclass(frozen=True)
class Case:
    rows: int = 1000
    columns: int = 10
    classes: int = 3
    """0 for regression."""
    copies: int = 1
    """Of each model, with other seeds or parameters."""
    datasets: int = 1

    def frame(self, seed: int = 0) -> pd.DataFrame:
        if self.classes:
            values, labels = make_classification(
                self.rows,
                self.columns,
                n_informative=8,
                n_clusters_per_class=1,
                n_classes=self.classes,
                random_state=seed,
            )
            target = np.char.add("c", labels.astype(str))
        else:
            values, target = make_friedman1(self.rows, self.columns, noise=1, random_state=seed)
        return pd.DataFrame(values.round(4)).add_prefix("x").assign(y=target)

    def models(self) -> dict[str, dict[str, Any]]:
        models = {}
        for name, kind in MODEL_KINDS.items():
            too_large = name in PAIRWISE_KINDS and self.rows > PAIRWISE_UP_TO_ROWS
            if name == "baseline" or too_large or (kind.library and not find_spec(kind.library)):
                continue
            rounds = kind.size or ("max_iter" if name == "mlp" else None)
            varied = "n_neighbors" if name == "knn" else "random_state"
            for copy in range(self.copies):
                params = ({rounds: ROUNDS} if rounds else {}) | ({varied: 5 + copy} if copy else {})
                models[f"{name}_{copy}" if copy else name] = {"kind": name, "params": params}
        return models


CASES = {
    "base": Case(),
    "rows": Case(rows=10_000),
    "columns": Case(columns=100),
    "classes": Case(classes=30),
    "models": Case(copies=10),
    "datasets": Case(datasets=10),
    "100k": Case(rows=100_000),
    "1M": Case(rows=1_000_000),
    "regression": Case(rows=10_000, classes=0),
}
