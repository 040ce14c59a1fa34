"""Work on text that the models of one process share, and a clock that still charges it to each of them."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

FEWEST_ENTRIES, MOST_ENTRIES = 12, 100
MOST_ROWS = 1_000_000
"""Beyond the fewest, entries are kept only while they cover no more rows than this between them."""
_entries: OrderedDict[Hashable, tuple[Any, float, int]] = OrderedDict()
_lock = threading.RLock()
_seconds_saved = [0.0]


def cpu_seconds() -> float:
    """The process's CPU time, as it would be had no fit reused another's work."""
    return time.process_time() + _seconds_saved[0]


def remembered(key: Hashable, rows: int, compute: Callable[[], T], charged: bool = False) -> T:
    """What `compute` gives, which must follow from `key` alone, and must not be changed afterwards."""
    with _lock:
        if key in _entries:
            _entries.move_to_end(key)
            value, seconds, _ = _entries[key]
            _seconds_saved[0] += seconds * charged
            return value
        start = cpu_seconds()
        value = compute()
        _entries[key] = value, cpu_seconds() - start, rows
        while len(_entries) > MOST_ENTRIES or (
            len(_entries) > FEWEST_ENTRIES and sum(entry[2] for entry in _entries.values()) > MOST_ROWS
        ):
            _entries.popitem(last=False)
        return value


class Stopwatch:
    """Counts CPU time, so that costs compare whatever the machine's load and number of cores."""

    def __init__(self) -> None:
        self._last = cpu_seconds()

    def lap(self) -> float:
        start, self._last = self._last, cpu_seconds()
        return self._last - start
