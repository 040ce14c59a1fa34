"""Timing fits and predictions."""

import time


class Stopwatch:
    """Counts the CPU time of threaded work, so that costs compare whatever the number of cores."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._clock = time.process_time if threads > 1 else time.perf_counter
        self._last = self._clock()

    def lap(self) -> float:
        start, self._last = self._last, self._clock()
        return self._last - start
