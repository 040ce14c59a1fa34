"""Features from text. Words are known by their hashes, so a fitted model holds none of them."""

import hashlib
import pickle
import zlib
from array import array
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import randomized_svd

from ensembench.data.table import Columns
from ensembench.features.base import Targets, Transformer, standardising
from ensembench.features.memo import remembered
from ensembench.store.arrays import Array

HASHES = 2**22
SHORT_TEXT = 100
"""Characters. Texts that are no longer on average, such as titles, are also read in pieces of words."""
MOST_CHARACTERS = 5000
"""Of one text."""
MOST_TERMS = 60_000
TOPICS = 16
TOPIC_TERMS = 4000
MOST_SCORED_CLASSES = 30
_WORDS = CountVectorizer(token_pattern=r"\w+|[!?$£€%@#]", ngram_range=(1, 2)).build_analyzer()
_PIECES = CountVectorizer(analyzer="char_wb", ngram_range=(3, 4)).build_analyzer()


def _codes(X: Columns, feature: int) -> Array:
    """Positions among the feature's texts, with an empty one added at the end for blanks."""
    return np.nan_to_num(X.values[:, feature], nan=-1).astype(int)


def _texts(X: Columns, feature: int) -> tuple[str, ...]:
    return X.features[feature].levels or ()


def text_hashes(X: Columns, feature: int) -> Array:
    texts = _texts(X, feature)

    def hashed() -> Array:
        return np.array([zlib.crc32(text.casefold().encode()) for text in (*texts, "")], np.uint32)

    return remembered(("hashes", texts), len(texts), hashed)[_codes(X, feature)]


def _lengths(X: Columns, feature: int) -> Array:
    texts = _texts(X, feature)
    return remembered(("lengths", texts), len(texts), lambda: np.array([*map(len, texts), 0]))[
        _codes(X, feature)
    ]


def _term_counts(X: Columns, feature: int, in_pieces: bool, charged: bool = False) -> Any:
    texts = _texts(X, feature)

    def counted() -> Any:
        # HashingVectorizer does this too, but spends longer on its checks than on a few texts.
        starts, hashes = [0], array("I")
        for text in (*texts, ""):
            for reader in (_WORDS, _PIECES) if in_pieces else (_WORDS,):
                hashes.extend(map(zlib.crc32, map(str.encode, reader(text[:MOST_CHARACTERS]))))
            starts.append(len(hashes))
        cells = (
            np.ones(len(hashes), np.float32),
            (np.asarray(hashes) % HASHES).astype(np.int32),
            np.array(starts, np.int32),
        )
        counts = csr_array(cells, (len(texts) + 1, HASHES))
        counts.sum_duplicates()
        return counts

    return remembered(("terms", texts, in_pieces), len(texts), counted, charged)[_codes(X, feature)]


def _contrasts(terms: Any, outputs: Array) -> Array:
    """Terms by outputs: how unevenly a term falls between high and low rows (Wang and Manning, 2012)."""
    present = csr_array((np.ones(terms.nnz, np.float32), terms.indices, terms.indptr), terms.shape).T
    high, low = (1 + present @ flags.astype(np.float32) for flags in (outputs > 0, outputs <= 0))
    return np.abs(np.log(high / high.sum(axis=0) / (low / low.sum(axis=0))))


def _times(terms: Any, by_term: Array) -> Any:
    return csr_array((terms.data * by_term[terms.indices], terms.indices, terms.indptr), terms.shape)


class Terms(Transformer):
    """Sparse TF-IDF of the words, pairs of words and pieces of words that recur in the training rows.

    With `stress`, each term is multiplied by that and by its contrast, so that a penalty spares telling ones.
    """

    def __init__(self, feature: int, stress: float | None = None) -> None:
        self.feature = feature
        self.stress = stress

    def fit(self, X: Columns, y: Targets) -> Self:
        self.in_pieces_ = bool(_lengths(X, self.feature).mean() <= SHORT_TEXT)
        terms, rows = np.unique(
            _term_counts(X, self.feature, self.in_pieces_, True).indices, return_counts=True
        )
        kept = np.sort(np.argsort(-rows, kind="stable")[: min(MOST_TERMS, np.count_nonzero(rows > 1))])
        # The last hash is no term's, so that there is a column even where no word recurs.
        self.terms_ = np.append(terms[kept], HASHES).astype(np.int32)
        self.rarity_ = (1 + np.log((1 + len(X)) / (1 + np.append(rows[kept], 0)))).astype(np.float32)
        self.sources_ = [(self.feature,)] * len(self.terms_)
        self.title_ = X.features[self.feature].name
        self.factors_ = None
        if self.stress:
            contrasts = _contrasts(self.transform(X), y.outputs(MOST_SCORED_CLASSES)[0])
            self.factors_ = self.stress * contrasts.max(axis=1)
        return self

    def transform(self, X: Columns) -> Any:
        counts = _term_counts(X, self.feature, self.in_pieces_)
        columns = np.searchsorted(self.terms_, counts.indices).astype(np.int32)
        values = (1 + np.log(counts.data)) * self.rarity_[columns] * (self.terms_[columns] == counts.indices)
        rows = np.repeat(np.arange(len(X)), np.diff(counts.indptr))
        values *= (1 / np.sqrt(np.bincount(rows, values**2, len(X)) + 1e-12))[rows]
        weighted = csr_array((values, columns, counts.indptr), (len(X), len(self.terms_)))
        weighted.eliminate_zeros()
        return weighted if self.factors_ is None else _times(weighted, self.factors_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([f"{self.title_}: term {term}" for term in self.terms_.tolist()], dtype=object)


class TextSummary(Transformer):
    """A few dense columns: a cross-fitted linear model's score of the terms, their topics, and the length."""

    def __init__(self, feature: int, scales: bool = False) -> None:
        self.feature = feature
        self.scales = scales

    def fit(self, X: Columns, y: Targets) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Columns, y: Targets) -> Array:
        rows = hashlib.sha256(pickle.dumps((_codes(X, self.feature), y))).digest()
        key = ("summary", X.features[self.feature], self.feature, rows)
        self.terms_, self.scoring_, self.common_, self.topics_, titles, summary = remembered(
            key, len(X), lambda: self._learn(X, y), charged=True
        )
        self.centre_, self.spread_ = standardising(summary, self.scales)
        if self.scales:
            self.spread_[len(self.scoring_.T) : -1] *= (
                3  # The topics together weigh about as much as the score.
            )
        self.sources_ = [(self.feature,)] * len(titles)
        self.names_ = [f"{X.features[self.feature].name}: {title}" for title in titles]
        return (summary - self.centre_) / self.spread_

    def transform(self, X: Columns) -> Array:
        terms = self.terms_.transform(X)
        parts = [
            terms @ self.scoring_,
            terms[:, self.common_] @ self.topics_,
            np.log1p(_lengths(X, self.feature)),
        ]
        return (np.column_stack(parts).astype(np.float32) - self.centre_) / self.spread_

    def _learn(self, X: Columns, y: Targets) -> tuple[Terms, Array, Array, Array, list[str], Array]:
        reader = Terms(self.feature)
        terms, (outputs, titles) = reader.fit_transform(X, y), y.outputs(MOST_SCORED_CLASSES)

        def scoring(rows: Array) -> Array:
            weights = None if y.weights is None else y.weights[rows] / y.weights.mean()
            ridge, own = Ridge(solver="lsqr", fit_intercept=False, tol=3e-3), terms[rows]
            coefficients = _contrasts(own, outputs[rows])
            for contrasts, output in zip(coefficients.T, outputs[rows].T, strict=True):
                contrasts *= ridge.fit(_times(own, contrasts), output, weights).coef_
            return coefficients

        scores = np.zeros(outputs.shape)
        for fit, held in y.folds():
            scores[held] = terms[held] @ scoring(fit)
        common = np.sort(np.argsort(reader.rarity_, kind="stable")[:TOPIC_TERMS])
        commonest = terms[:, common]
        topics = np.ascontiguousarray(randomized_svd(commonest, TOPICS, n_iter=2, random_state=0)[2].T)
        summary = np.column_stack([scores, commonest @ topics, np.log1p(_lengths(X, self.feature))])
        titles = [f"{title} by its words" for title in titles]
        titles += [*(f"topic {number + 1}" for number in range(topics.shape[1])), "length"]
        return reader, scoring(np.arange(len(X))), common, topics, titles, summary.astype(np.float32)
