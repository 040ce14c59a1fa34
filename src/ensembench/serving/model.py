"""A fitted model that takes the user's own columns. Exported files hold one of these."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from threadpoolctl import ThreadpoolController

from ensembench.data.schema import Schema, to_values
from ensembench.data.table import Columns
from ensembench.errors import UserError
from ensembench.serving.explain import attributions, column_positions
from ensembench.serving.final import Final
from ensembench.serving.labels import typed_labels
from ensembench.serving.parallel import in_order
from ensembench.serving.portable import bundle
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction, join_predictions

BLOCK_ROWS = 10_000
_THREAD_POOLS: "WeakKeyDictionary[Model, ThreadpoolController]" = WeakKeyDictionary()
"""Finding the thread pools of a model's libraries takes longer than predicting a row."""


class MisuseError(UserError, ValueError):
    """scikit-learn's estimators raise `ValueError`, and a user of an export has no `UserError` to catch."""


class Model(BaseEstimator):
    n_jobs: int | None = None
    """Threads for many rows, by default one for each core. No result depends on it."""

    def __init__(
        self,
        final: Final,
        schema: Schema,
        labels: tuple[str, ...],
        card: str,
        background: Array | None = None,
    ) -> None:
        self.final = final
        self.schema = schema
        self.labels = labels
        self.card = card
        self.background = background

    @property
    def feature_names_in_(self) -> Array:
        return np.array([column.name for column in self.schema.columns], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.columns)

    @property
    def estimator_(self) -> Any:
        """A single model's own estimator, from its library. It takes encoded rows."""
        if not hasattr(self.final, "fitted"):
            raise AttributeError("An ensemble has no one estimator. Its members are in `final.members`.")
        return self.final.fitted.estimator

    def fit(self, X: Any, y: Any = None, **_: Any) -> Self:
        raise MisuseError(
            "This model is fitted already, and cannot be fitted again. To calibrate it or to tune its "
            "threshold on new rows, wrap it in sklearn.frozen.FrozenEstimator. To learn from other rows or "
            "to cross-validate, run a study on them."
        )

    def explain(self, X: Any) -> pd.DataFrame:
        """How much each column moves each row's value or probability. It needs the library shap."""
        columns = self._columns(X)
        effects = self.effects(columns, self.predict_columns(columns))
        return effects.set_axis(X.index) if isinstance(X, pd.DataFrame) else effects

    def effects(self, columns: Columns, prediction: Prediction) -> pd.DataFrame:
        """On the positive class of two, and on the predicted class of several."""
        if self.background is None:
            raise MisuseError("This file is from ensembench 0.2.0 or earlier. Export it again for reasons.")
        classes = prediction.point if self.labels else None
        if len(self.labels) == 2:
            classes = np.full(len(columns), 1)
        values = attributions(self.predict_columns, columns, self.background, classes)
        names = column_positions(columns.features)[0]
        return pd.DataFrame(values, columns=names)[list(self.feature_names_in_)]

    def predict_columns(self, columns: Columns) -> Prediction:
        with self.single_threaded():
            if len(columns) <= BLOCK_ROWS:
                return self.final.predict(columns)
            blocks = (columns[start : start + BLOCK_ROWS] for start in range(0, len(columns), BLOCK_ROWS))
            return join_predictions(list(in_order(self.predict_columns, blocks, self.n_jobs)))

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        """As in the study, so that the last digits do not depend on the machine's cores."""
        if self not in _THREAD_POOLS:
            _THREAD_POOLS[self] = ThreadpoolController()
        with _THREAD_POOLS[self].limit(limits=1):
            yield

    def _columns(self, X: Any) -> Columns:
        try:
            if not isinstance(X, pd.DataFrame):
                X = pd.DataFrame(X, columns=list(self.feature_names_in_))
            columns, findings = to_values(self.schema, X)
        except UserError as error:
            raise MisuseError(str(error)) from None
        if not len(columns):
            raise MisuseError("There are no rows to predict.")
        for finding in findings:
            warnings.warn(finding.message, stacklevel=3)
        return columns

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """However it is saved, it takes its source along."""
        return bundle(self).__reduce__()

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"<ensembench model: {self.card.splitlines()[0].removeprefix('# ')}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/markdown": self.card}


class Regressor(RegressorMixin, Model):
    def predict(self, X: Any) -> Array:
        return self.predict_columns(self._columns(X)).point


class Classifier(ClassifierMixin, Model):
    gives_probabilities = False
    gives_scores = False

    @property
    def classes_(self) -> Array:
        return typed_labels(self.labels)[self._class_order()]

    def predict(self, X: Any) -> Array:
        return typed_labels(self.labels)[self.predict_columns(self._columns(X)).point]

    @available_if(lambda self: self.gives_probabilities)
    def predict_proba(self, X: Any) -> Array:
        return self._scores(self._columns(X))

    @available_if(lambda self: self.gives_scores and not self.gives_probabilities)
    def decision_function(self, X: Any) -> Array:
        scores = self._scores(self._columns(X))
        return scores[:, 1] - scores[:, 0] if len(self.labels) == 2 else scores

    def _scores(self, columns: Columns) -> Array:
        return np.asarray(self.predict_columns(columns).scores)[:, self._class_order()]

    def _class_order(self) -> Array:
        """scikit-learn's scorers and wrappers take classes to be in the order of `numpy.unique`."""
        return np.argsort(typed_labels(self.labels), kind="stable")
