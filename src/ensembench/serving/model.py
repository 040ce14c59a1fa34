"""A fitted model that takes the user's own columns. Exported files hold one of these."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from threadpoolctl import ThreadpoolController

from ensembench.config.wording import capitalised
from ensembench.data.schema import Schema, to_values, typed_labels
from ensembench.data.table import Columns
from ensembench.decisions.decision import Decision
from ensembench.errors import UserError
from ensembench.models.fitted import Fitted
from ensembench.serving.explain import Background, attributions, column_positions
from ensembench.serving.final import FinalModel
from ensembench.serving.parallel import in_order
from ensembench.serving.portable import bundle
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction, join_predictions

BLOCK_ROWS = 10_000
_THREAD_POOLS: "WeakKeyDictionary[Model, ThreadpoolController]" = WeakKeyDictionary()
"""Finding the thread pools of a model's libraries takes longer than predicting a row."""


class MisuseError(UserError, ValueError):
    """scikit-learn's estimators raise `ValueError`, and a user of an export has no `UserError` to catch."""


@contextmanager
def _as_misuse() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise MisuseError(capitalised(str(error))) from None


class Model(BaseEstimator):
    n_jobs: int | None = None
    """Threads for many rows, by default one for each core. No result depends on it."""

    def __init__(
        self,
        final: FinalModel,
        schema: Schema,
        labels: tuple[str, ...],
        card: str,
        background: Background,
    ) -> None:
        self.final = final
        self.schema = schema
        self.labels = labels
        self.card = card
        self.background = background

    @cached_property  # shap assigns to it.
    def feature_names_in_(self) -> Array:
        return np.array([column.name for column in self.schema.columns], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.columns)

    @property
    def named_estimators_(self) -> dict[str, Self]:
        """Each member as a single model, with no calibration or threshold."""
        members = {}
        for name, fitted in self.final.members.items():
            members[name] = own = object.__new__(type(self))
            final = FinalModel({name: fitted}, None, Decision())
            own.__dict__.update(vars(self), final=final, card=f"# {name}, a member")
        return members

    @property
    def estimator_(self) -> Any:
        """A single model's own estimator, from its library. It takes what `transform` gives."""
        return self._single().estimator

    @available_if(lambda self: self._single())
    def transform(self, X: Any) -> Any:
        return self._single().encoder.transform(self._columns(X))

    @available_if(lambda self: self._single())
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the encoded columns."""
        return self._single().encoder.get_feature_names_out()

    def _single(self) -> Fitted:
        if len(self.final.members) > 1:
            raise AttributeError("An ensemble has no one estimator. Its members are in `named_estimators_`.")
        return next(iter(self.final.members.values()))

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
        classes = prediction.point if self.labels else None
        if len(self.labels) == 2:
            classes = np.full(len(columns), self.final.decision.positive)
        values = attributions(self.predict_columns, columns, self.background, classes)
        names = column_positions(columns.features)[0]
        return pd.DataFrame(values, columns=names)[[column.name for column in self.schema.columns]]

    def predict_columns(self, columns: Columns) -> Prediction:
        with self.single_threaded():
            if len(columns) <= BLOCK_ROWS:
                return self.final.predict(columns)
            blocks = (columns[start : start + BLOCK_ROWS] for start in range(0, len(columns), BLOCK_ROWS))
            return join_predictions(list(in_order(self.predict_columns, blocks, self.n_jobs)))

    def interval_of(self, columns: Columns, point: Array, level: float) -> tuple[Array, Array]:
        with self.single_threaded():
            return self.final.interval(columns, point, level)

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        """As in the study, so that the last digits do not depend on the machine's cores."""
        if self not in _THREAD_POOLS:
            _THREAD_POOLS[self] = ThreadpoolController()
        with _THREAD_POOLS[self].limit(limits=1):
            yield

    def _columns(self, X: Any) -> Columns:
        with _as_misuse():
            columns, findings = to_values(self.schema, X)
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

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """For each row, the low and the high end of a range that holds this share of new rows."""
        columns = self._columns(X)
        with _as_misuse():
            return np.column_stack(self.interval_of(columns, self.predict_columns(columns).point, level))


class Classifier(ClassifierMixin, Model):
    gives_probabilities = False
    gives_scores = False

    @property
    def classes_(self) -> Array:
        return self._typed_labels()[self._class_order()]

    @property
    def threshold_(self) -> float:
        """Of two classes, `predict` gives `positive_class_` where its probability or score is above this."""
        self._require_two_classes()
        return 0.5 if self.final.decision.threshold is None else self.final.decision.threshold

    @property
    def positive_class_(self) -> Any:
        self._require_two_classes()
        return self._typed_labels().tolist()[self.final.decision.positive]

    def predict(self, X: Any) -> Array:
        return self._typed_labels()[self.predict_columns(self._columns(X)).point]

    @available_if(lambda self: self.gives_probabilities)
    def predict_proba(self, X: Any) -> Array:
        return self._scores(self._columns(X))

    @available_if(lambda self: self.gives_scores and not self.gives_probabilities)
    def decision_function(self, X: Any) -> Array:
        scores = self._scores(self._columns(X))
        return scores[:, 1] - scores[:, 0] if len(self.labels) == 2 else scores

    def _scores(self, columns: Columns) -> Array:
        return np.asarray(self.predict_columns(columns).scores)[:, self._class_order()]

    def _require_two_classes(self) -> None:
        if len(self.labels) != 2:
            raise AttributeError("Only a model of two classes has a positive class and a threshold.")

    def _typed_labels(self) -> Array:
        return typed_labels(self.labels, self.schema.label_type)

    def _class_order(self) -> Array:
        """scikit-learn's scorers and wrappers take classes to be in the order of `numpy.unique`."""
        return np.argsort(self._typed_labels(), kind="stable")
