"""Names and labels: which spellings mean the same thing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from ensembench.data.cells.text import Cells, by_distinct, tally
from ensembench.store.arrays import Array

BLANK = -1
UNSEEN = -2
_DECIMAL = re.compile(r"-?\d{1,15}([.,]\d+)?")
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]00?$")
_STRAIGHT_QUOTES = str.maketrans("‘’“”–—", "''\"\"--")


def exact_key(label: str) -> str:
    """Equal for spellings that no reader would tell apart, and for 1 and 1.0."""
    if _DECIMAL.fullmatch(label):
        return _ZERO_DECIMALS.sub("", label).replace(",", ".")
    return " ".join(unicodedata.normalize("NFC", label).translate(_STRAIGHT_QUOTES).split())


def word_key(label: str) -> str:
    """Also equal for north, North, NORTH and "North.". Short codes such as AA and aa stay apart."""
    key = unicodedata.normalize("NFKC", exact_key(label))
    key = key[:-1] if len(key) > 3 and key.endswith(".") else key
    is_word = len(key) > 2 or key.lower() == "no"
    is_usual_case = key in (key.lower(), key.upper(), key.title(), key.capitalize())
    return key.casefold() if is_word and is_usual_case else key


def loose_key(label: str) -> str:
    """Ignores case, spaces and underscores, and the spelling of a number."""
    if _DECIMAL.fullmatch(label):
        return repr(float(label.replace(",", ".")))
    return re.sub(
        r"[\s_]|(?<=[^\W\d])-(?=[^\W\d])", "", unicodedata.normalize("NFKC", exact_key(label)).casefold()
    )


def finder(known: Sequence[str]) -> Callable[[str], int | None]:
    """Looks up a label's position: by its exact spelling, else by a near one that fits only one."""
    keys: list[Callable[[str], str]] = [str, exact_key, word_key, loose_key]
    positions = cache(lambda key: _positions(known, key))

    def find(label: str) -> int | None:
        for key in keys:
            if len(found := positions(key).get(key(label), [])) == 1:
                return found[0]
        return None

    return find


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


def codes(cells: Cells, known: Sequence[str]) -> Array:
    """Each cell's position in `known`, or BLANK or UNSEEN."""
    find = finder(known)

    def code(label: str | None) -> int:
        position = BLANK if label is None else find(label)
        return UNSEEN if position is None else position

    return by_distinct(cells, lambda text: np.array(list(map(code, text.to_pylist())), np.int64))


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, int]:
    """The position of each wanted column that is present. A near name never takes another's column."""
    names, find = dict.fromkeys(wanted), finder(present)
    found = {name: position for name in names if (position := find(name)) is not None}
    return {name: at for name, at in found.items() if present[at] == name or present[at] not in names}
