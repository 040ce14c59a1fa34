"""A combiner that is a class with `fit` and `predict`, as a user's own is. See docs/ensembles.md."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.ensembles import EnsembleSettings
from ensembench.data.table import Columns
from ensembench.ensembles.combiner import MemberPredictions, as_prediction, output_of
from ensembench.errors import SettingError
from ensembench.models.check import imported
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


@dataclass(frozen=True)
class CustomCombiner:
    estimator: Any
    classes: int
    weights: Array | None

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        has_probabilities = self.classes and hasattr(self.estimator, "predict_proba")
        method = self.estimator.predict_proba if has_probabilities else self.estimator.predict
        given, rows = np.asarray(method(_stacked(predictions)), dtype=float), len(predictions[0].point)
        shapes = [(rows, self.classes), (rows,)] if self.classes else [(rows,)]
        if given.shape not in shapes:
            raise ValueError(f"its predictions have the shape {given.shape}, and not {shapes[0]}")
        if not np.isfinite(given).all():
            raise ValueError("its predictions are not all finite numbers")
        if self.classes and given.ndim == 1:
            if not np.isin(given, np.arange(self.classes)).all():
                raise ValueError(f"its labels are not all whole numbers from 0 to {self.classes - 1}")
            return Prediction(given.astype(np.int64))
        if self.classes and ((given < 0).any() or not np.allclose(given.sum(axis=1), 1, atol=1e-3)):
            raise ValueError("its probabilities are negative, or do not sum to 1")
        return as_prediction(given)


def check_combiners(ensembles: Mapping[str, EnsembleSettings]) -> None:
    """Refuse, before anything is fitted, a combiner that cannot be imported or built."""
    for name, settings in ensembles.items():
        built_in = ENSEMBLE_KINDS.get(kind := settings.kind)
        combiner = imported(place := f"ensembles.{name}.kind", built_in.combiner if built_in else kind)
        if built_in and not isinstance(combiner, type):
            continue  # A function takes only settings that the study's schema has checked.
        predicts = hasattr(combiner, "predict") or hasattr(combiner, "predict_proba")
        if not (isinstance(combiner, type) and hasattr(combiner, "fit") and predicts):
            raise SettingError(place, f"{kind} is not a combiner: a class with `fit` and `predict` methods.")
        try:
            _built(combiner, settings.params, 0)
        except (TypeError, ValueError) as error:
            raise SettingError(f"ensembles.{name}.params", f"{kind} refuses them: {error}.") from None


def _built(combiner: type, params: Mapping[str, Any], seed: int) -> Any:
    seeded = {"random_state": seed} if "random_state" in inspect.signature(combiner).parameters else {}
    return combiner(**seeded | copy.deepcopy(dict(params)))


def fit_custom(combiner: type, members: MemberPredictions, params: Mapping[str, Any]) -> CustomCombiner:
    held, estimator = members.held, _built(combiner, params, members.seed)
    is_weighted = (
        held.given_weights is not None and "sample_weight" in inspect.signature(estimator.fit).parameters
    )
    np.random.seed(members.seed)  # noqa: NPY002 - for a combiner that draws from NumPy's global stream.
    # Copies, because stored arrays are read-only and are used again.
    weighted = {"sample_weight": held.weights.copy()} if is_weighted else {}
    estimator.fit(_stacked(members.predictions), held.target.copy(), **weighted)
    sizes = np.abs(np.asarray(getattr(estimator, "weights_", ()), dtype=float))
    has_weights = sizes.shape == (len(members.predictions),) and 0 < sizes.sum() < np.inf
    return CustomCombiner(estimator, held.classes, sizes / sizes.sum() if has_weights else None)


def _stacked(predictions: Sequence[Prediction]) -> Array:
    """Rows by members, and in classification by classes."""
    return np.stack([output_of(own) for own in predictions], axis=1, dtype=float)
