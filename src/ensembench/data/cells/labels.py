"""Names and labels: which spellings mean the same thing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np

from ensembench.data.cells.arrays import Cells, by_distinct, is_number, tally
from ensembench.data.table import UNSEEN
from ensembench.store.arrays import Array

PANDAS_BLANKS = frozenset({"None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "#N/A", "#NA"})
"""Words that `pandas.read_csv` turns into blanks."""
_DECIMAL = re.compile(r"-?\d{1,30}([.,]\d{1,30})?(e[+-]\d\d?)?")
_PADDED = re.compile(r"-?0\d")
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]00?$")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), "false"),
}
_STRAIGHT_QUOTES = str.maketrans("‘’“”–—", "''\"\"--")


def exact_key(label: str) -> str:
    """Equal for spellings that no reader would tell apart."""
    return " ".join(unicodedata.normalize("NFC", label).translate(_STRAIGHT_QUOTES).split())


def class_key(label: str) -> str:
    """Also equal for 1 and 1.0."""
    return _ZERO_DECIMALS.sub("", label).replace(",", ".") if _DECIMAL.fullmatch(label) else exact_key(label)


def word_key(label: str) -> str:
    """Equal for north, North, NORTH and "North.". Short codes such as AA and aa stay apart."""
    key = unicodedata.normalize("NFKC", exact_key(label))
    key = key[:-1] if len(key) > 3 and key.endswith(".") else key
    is_word = len(key) > 2 or key.lower() == "no"
    is_usual_case = key in (key.lower(), key.upper(), key.title(), key.capitalize())
    return key.casefold() if is_word and is_usual_case else key


def loose_key(label: str) -> str:
    """Ignores case, spaces and underscores."""
    if label.isascii() and label.lstrip("-").replace(".", "").isalnum():  # Wide headers make this worth it.
        return label.lower()
    return re.sub(
        r"[\s_]|(?<=[^\W\d])-(?=[^\W\d])", "", unicodedata.normalize("NFKC", exact_key(label)).casefold()
    )


def _number_key(label: str) -> str:
    return str(Decimal(label.replace(",", ".")).normalize()) if _DECIMAL.fullmatch(label) else label


def _truth_key(label: str) -> str:
    return _TRUTHS.get(label.lower(), label)


class Finder:
    """Looks up positions among known labels: by exact spelling, else by a near one that fits only one."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known = known
        self._positions: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def name(self, name: str) -> int | None:
        return self._first(name, [str, exact_key, word_key, loose_key])

    def label(self, label: str, is_number: bool = False) -> int | None:
        """Also matches True with 1, and 42 with 042, as containers that hold numbers drop the zeros."""
        if (position := self.name(label)) is not None:
            return position
        zeros_matter = self._has_padded_twins or (self._has_padding and _PADDED.match(label))
        keys = [class_key] if zeros_matter and not is_number else [class_key, _number_key]
        return self._first(label, keys + [_truth_key] * (len(self.known) <= 2))

    def codes(self, cells: Cells) -> Array:
        """Each cell's position, or UNSEEN. NaN for a blank."""

        def code(label: str | None) -> float:
            position = np.nan if label is None else self.label(label, is_number(cells))
            return UNSEEN if position is None else position

        return by_distinct(cells, lambda text: np.array(list(map(code, text.to_pylist())), np.float64))

    def _first(self, label: str, keys: Iterable[Callable[[str], str]]) -> int | None:
        for key in keys:
            if key not in self._positions:
                self._positions[key] = _positions(self.known, key)
            if len(found := self._positions[key].get(key(label), [])) == 1:
                return found[0]
        return None

    @cached_property
    def _has_padding(self) -> bool:
        return any(map(_PADDED.match, self.known))

    @cached_property
    def _has_padded_twins(self) -> bool:
        return bool(alike(self.known, _number_key))


def _positions(labels: Iterable[str], key: Callable[[str], str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, label in enumerate(labels):
        positions[key(label)].append(position)
    return positions


def alike(labels: Sequence[str], key: Callable[[str], str]) -> list[list[str]]:
    """The sets of labels that share a key."""
    return [[labels[at] for at in found] for found in _positions(labels, key).values() if len(found) > 1]


def levels(cells: Cells, key: Callable[[str], str]) -> tuple[str, ...]:
    """Each distinct label in its most frequent spelling, sorted: numbers by value, and before words."""
    distinct, occurrences = tally(cells)
    counts = Counter[str]()
    for label, count in zip(distinct.to_pylist(), occurrences.tolist(), strict=True):
        counts[label] += count
    spelling = {key(label): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    return tuple(sorted(spelling.values(), key=_order))


def _order(label: str) -> tuple[float, str, str]:
    value = float(label.replace(",", ".")) if _DECIMAL.fullmatch(label) else np.inf
    return value, exact_key(label).casefold(), label


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, int]:
    """The position of each wanted column that is present. A near name never takes another's column."""
    names, find = dict.fromkeys(wanted), Finder(present).name
    found = {name: position for name in names if (position := find(name)) is not None}
    return {name: at for name, at in found.items() if present[at] == name or present[at] not in names}
