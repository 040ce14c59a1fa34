"""A fitted model that takes the user's own columns. Exported files hold one of these."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from threadpoolctl import threadpool_limits

from ensembench.data.schema import Schema, to_values
from ensembench.data.table import Finding
from ensembench.errors import UserError
from ensembench.serving.final import Final
from ensembench.serving.labels import spell, typed_labels
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction, join_predictions

BLOCK_ROWS = 20_000


class Model(BaseEstimator):
    """Already fitted: like scikit-learn's `FrozenEstimator`, it ignores `fit` and is its own clone."""

    def __init__(
        self, final: Final, schema: Schema, columns: tuple[str, ...], labels: tuple[str, ...], card: str
    ) -> None:
        self.final = final
        self.schema = schema
        self.columns = columns
        self.labels = labels
        self.card = card

    @property
    def feature_names_in_(self) -> Array:
        return np.array(self.columns, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.columns)

    @property
    def estimator_(self) -> Any:
        """A single model's own estimator, from its library. It takes encoded rows."""
        if not hasattr(self.final, "fitted"):
            raise AttributeError("An ensemble has no one estimator. Its members are in `final.members`.")
        return self.final.fitted.estimator

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def predict(self, X: Any) -> Array:
        return spell(self._warning_of(X).point, self.labels)

    def examine(self, X: Any) -> tuple[Prediction, tuple[Finding, ...]]:
        """The prediction, and what was noticed in the rows, such as unseen categories."""
        if not isinstance(X, pd.DataFrame):
            if np.ndim(X) != 2 or np.shape(X)[1] != len(self.columns):
                raise UserError(
                    f"Give a DataFrame, or an array with these columns: {', '.join(self.columns)}."
                )
            X = pd.DataFrame(X, columns=list(self.columns))
        values, findings = to_values(self.schema, X)
        if not len(values):
            raise UserError("There are no rows to predict.")
        # As in the study, so that the last digits do not depend on the machine's cores.
        with threadpool_limits(1):
            parts = [
                self.final.predict(values[start : start + BLOCK_ROWS])
                for start in range(0, len(values), BLOCK_ROWS)
            ]
        return join_predictions(parts), findings

    def _warning_of(self, X: Any) -> Prediction:
        prediction, findings = self.examine(X)
        for finding in findings:
            warnings.warn(finding.message, stacklevel=3)
        return prediction

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"<ensembench model: {self.card.splitlines()[0].removeprefix('# ')}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/markdown": self.card}


class Regressor(RegressorMixin, Model):
    pass


class Classifier(ClassifierMixin, Model):
    gives_probabilities = False

    @property
    def classes_(self) -> Array:
        return typed_labels(self.labels)

    @available_if(lambda self: self.gives_probabilities)
    def predict_proba(self, X: Any) -> Array | None:
        return self._warning_of(X).scores
