"""What the objects in a format 1 export mean, under the names that they had.

Each class takes its fields from the file, and holds only the arithmetic of predicting. None of it may
follow a change to today's models. Only the reading of cells is today's, since that is shared with
format 1 results.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NoReturn

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from ensembench.data import columns, schema
from ensembench.data.cells import spelling
from ensembench.data.table import Columns
from ensembench.serving import model
from ensembench.store import outcomes
from ensembench.store.arrays import Array

EXPORT_AGAIN = "This file is from ensembench 0.2.0 or earlier. Export the model again to have this."
Predictions = Sequence[outcomes.Prediction]
Column = Prediction = Recipe = Schema = Spelling = StoppingCurve = TargetCoding = SimpleNamespace


class _Migrated(model.Model):
    def __setstate__(self, state: dict[str, Any]) -> None:
        old = state["schema"]
        if isinstance(old, Schema):
            own = tuple(
                columns.Column(**vars(column) | {"spelling": spelling.Spelling(**vars(column.spelling))})
                for column in old.columns
            )
            state["schema"] = replace(schema.Schema(**vars(old)), columns=own)
        self.__dict__.update(state)

    @property
    def estimator_(self) -> Any:
        return vars(self)["final"].fitted.estimator

    def _single(self) -> NoReturn:
        raise AttributeError(EXPORT_AGAIN)

    def effects(self, *_: Any) -> NoReturn:
        raise model.MisuseError(EXPORT_AGAIN)

    def interval_of(self, *_: Any) -> NoReturn:
        raise model.MisuseError(EXPORT_AGAIN)


class Classifier(_Migrated, model.Classifier):
    def _class_order(self) -> Array:
        """Programs that use these files know their probabilities by position."""
        return np.arange(len(self.labels))


class Regressor(_Migrated, model.Regressor):
    pass


class Member(SimpleNamespace):
    inner: tuple["Fitted", ...] = ()

    def predict(self, rows: Columns) -> outcomes.Prediction:
        return self.fitted.predict(rows.values)

    def predict_averaged(self, rows: Columns) -> outcomes.Prediction:
        given = [own.predict(rows.values) for own in (self.fitted, *self.inner)]
        return _from_output(np.mean(_outputs(given), axis=0)) if self.inner else given[0]


class Combination(SimpleNamespace):
    def predict(self, rows: Columns) -> outcomes.Prediction:
        given = [own.predict_averaged(rows) if self.averages else own.predict(rows) for own in self.members]
        return self.combiner.apply(given, rows.values)


class Encoder(SimpleNamespace):
    def transform(self, values: Array) -> Array:
        numbers = values[:, self.numeric]
        numbers = (numbers - self.centre.astype(numbers.dtype)) / self.spread.astype(numbers.dtype)
        numbers = np.clip(numbers, -1e30, 1e30).astype(np.float32)
        if self.fill is not None:
            np.copyto(numbers, self.fill, where=np.isnan(numbers), casting="same_kind")
        blocks = [numbers, np.isnan(values[:, self.numeric[self.flagged]])]
        for column, codes in self.codes.items():
            coded = codes[np.nan_to_num(values[:, column], nan=-1).astype(int)][:, None]
            if self.encoding == "scaled":
                blocks.append(coded == np.arange(codes.max() + 1))
            else:
                blocks.append(np.where(coded < 0, np.nan, coded) if self.encoding == "native" else coded)
        return np.ascontiguousarray(np.hstack(blocks, dtype=np.float32))


class Fitted(SimpleNamespace):
    def predict(self, values: Array) -> outcomes.Prediction:
        estimator, coding, encoded = self.estimator, self.coding, self.encoder.transform(values)

        def points() -> Array:
            output = np.ravel(estimator.predict(encoded)).astype(float)
            return (
                output * coding.scale + coding.shift
                if coding.seen is None
                else coding.seen[output.astype(int)]
            )

        if coding.seen is not None and hasattr(estimator, "predict_proba"):
            given, scores = (
                np.asarray(estimator.predict_proba(encoded)),
                np.zeros((len(values), coding.classes)),
            )
            is_whole = given.shape[1] == len(coding.seen)
            scores[:, coding.seen if is_whole else coding.seen[estimator.classes_]] = given
            is_users = "." in self.recipe.kind or ":" in self.recipe.kind
            return outcomes.Prediction(points() if is_users else scores.argmax(axis=1), scores, True)
        if coding.seen is None or not hasattr(estimator, "decision_function"):
            return outcomes.Prediction(points())
        given = np.asarray(estimator.decision_function(encoded), dtype=float)
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        scores = np.repeat(given.min(axis=1, keepdims=True) - 1, coding.classes, axis=1)
        scores[:, coding.seen] = given
        return outcomes.Prediction(points(), scores)


def _outputs(given: Predictions) -> Array:
    return np.array([own.point if own.scores is None else own.scores for own in given])


def _from_output(output: Array) -> outcomes.Prediction:
    if output.ndim == 1:
        return outcomes.Prediction(output)
    return outcomes.Prediction(output.argmax(axis=1), output, True)


class HardVote(SimpleNamespace):
    def apply(self, given: Predictions, values: Array) -> outcomes.Prediction:
        tally = np.zeros((len(values), self.classes))
        for share, own in zip(self.shares, given, strict=True):
            tally[np.arange(len(values)), own.point] += share
        return outcomes.Prediction(tally.round(9).argmax(axis=1), tally.round(9))


class SoftVote(SimpleNamespace):
    def apply(self, given: Predictions, values: Array) -> outcomes.Prediction:
        parts = zip(self.shares, _outputs(given), strict=True)
        return _from_output(np.asarray(sum(share * own for share, own in parts)))


class Median(SimpleNamespace):
    def apply(self, given: Predictions, values: Array) -> outcomes.Prediction:
        outputs = _outputs(given)
        middle = np.median(outputs, axis=0)
        if middle.ndim == 2:
            middle = np.where(middle.any(axis=1, keepdims=True), middle, outputs.mean(axis=0))
            middle /= middle.sum(axis=1, keepdims=True)
        return _from_output(middle)


class Choice(SimpleNamespace):
    def apply(self, given: Predictions, values: Array) -> outcomes.Prediction:
        return given[self.shares.argmax()]


class Affine(SimpleNamespace):
    def __call__(self, scores: Array) -> Array:
        return (scores - self.origin) / (self.unit or 1.0)


class Ranks(SimpleNamespace):
    def __call__(self, scores: Array) -> Array:
        return np.interp(scores, self.levels, self.ranks)


class NormalisedMean(SimpleNamespace):
    def apply(self, given: Predictions, values: Array) -> outcomes.Prediction:
        parts = zip(self.normalisers, _outputs(given), strict=True)
        scores = np.mean([normalise(output) for normalise, output in parts], axis=0)
        return outcomes.Prediction(scores.argmax(axis=1), scores)


class Stack(SimpleNamespace):
    def apply(self, given: Predictions, values: Array) -> outcomes.Prediction:
        blocks = [
            own.point[:, None]
            if self.on_labels or own.scores is None
            else own.scores[:, int(own.scores.shape[1] == 2) :]
            for own in given
        ]
        return self.blender.predict(np.hstack([*blocks, values] if self.passthrough else blocks, dtype=float))


class RbfSvr(SimpleNamespace):
    def predict(self, X: Array) -> Array:
        support, outputs = self.support_vectors_, []
        for rows in np.array_split(X - self.centre_, 1 + len(X) * len(support) // 4_000_000):
            kernel = rows @ support.T
            kernel -= np.einsum("ij,ij->i", rows, rows)[:, None] / 2
            kernel -= np.einsum("ij,ij->i", support, support) / 2
            outputs.append(np.exp(np.clip(kernel * (2 * self.gamma_), -60, 0)) @ self.dual_coef_)
        return np.concatenate(outputs) + self.intercept_


class RbfSvc(RbfSvr):
    def decision_function(self, X: Array) -> Array:
        pairs = self.predict(X)
        return -pairs[:, 0] if len(self.classes_) == 2 else pairs


class CalibratedSvm(SimpleNamespace):
    def predict_proba(self, X: Array) -> Array:
        logits = self.slope * self.svm.decision_function(X).astype(float) + self.intercept
        if logits.ndim == 1:
            return _probabilities(logits)
        classes = (1 + math.isqrt(1 + 8 * logits.shape[1])) // 2
        against = np.ones((len(X), classes))
        for first, pairs in enumerate(np.split(logits, np.cumsum(np.arange(classes - 1, 1, -1)), axis=1)):
            odds = np.exp(np.clip(pairs, -50, 50))
            against[:, first] += (1 / odds).sum(axis=1)
            against[:, first + 1 :] += odds
        return 1 / against / (1 / against).sum(axis=1, keepdims=True)


class AdaBoost(ClassifierMixin, BaseEstimator):
    """An estimator, since scikit-learn's bagging may hold it."""

    def predict_proba(self, X: Array) -> Array:
        classes = len(self.classes_)
        total = np.zeros((len(X), classes))
        for learner, say in zip(self.estimators_, self.estimator_weights_, strict=True):
            if self.algorithm != "SAMME.R":
                total += say * np.where(
                    learner.predict(X)[:, None] == np.arange(classes), 1, -1 / (classes - 1)
                )
                continue
            given = np.zeros_like(total)
            given[:, learner.classes_] = learner.predict_proba(X)
            logs = np.log(np.maximum(given, np.finfo(float).eps))
            total += say * (classes - 1) * (logs - logs.mean(axis=1, keepdims=True))
        return softmax(total / self.estimator_weights_.sum() / (classes - 1), axis=1)

    def predict(self, X: Array) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _probabilities(raw: Array) -> Array:
    return softmax(raw, axis=1) if raw.ndim == 2 else expit(np.column_stack([-raw, raw]))


class OwnLossClassifier(lightgbm.LGBMClassifier):
    def predict_proba(self, X: Any, *_: Any, **__: Any) -> Array:
        return _probabilities(np.asarray(self.booster_.predict(X, raw_score=True)))

    def predict(self, X: Any, *_: Any, **__: Any) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class OwnLossRegressor(lightgbm.LGBMRegressor):
    start_ = 0.0

    def predict(self, X: Any, *_: Any, **__: Any) -> Array:
        return np.asarray(self.booster_.predict(X)) + self.start_


def as_frame(values: Array, categories: list[int]) -> pd.DataFrame:
    """What CatBoost's pipeline starts with."""
    return pd.DataFrame(values).fillna(dict.fromkeys(categories, -1)).astype(dict.fromkeys(categories, int))
