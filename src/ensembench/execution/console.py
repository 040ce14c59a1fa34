"""The terminal: a few lines, and a progress bar or, off a terminal, a line now and then."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ensembench.config.wording import duration
from ensembench.errors import UserError

SECONDS_BETWEEN_LINES = 10.0


class Console:
    def __init__(self) -> None:
        self.has_explained_failure = False
        self._bar: Any = None
        self._said: list[str] = []
        self._began = self._last_line = time.time()
        self._done = self._total = self._end = 0.0
        self._is_known = False

    def say(self, text: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        self._said.append(text)
        print(text, file=sys.stderr, flush=True)

    def answer(self, text: str) -> None:
        """What the user asked for goes to standard output."""
        self.close()
        self._said.append(text)
        print(text, flush=True)

    @contextmanager
    def copying_to(self, log: Path) -> Iterator[None]:
        try:
            yield
        finally:
            log.write_text("".join(f"{text}\n" for text in self._said), encoding="utf-8")

    @contextmanager
    def explaining(self, stop: type[BaseException]) -> Iterator[None]:
        """Tell the user of a fault in our own words, and then stop Snakemake without its traceback."""
        try:
            yield
        except (UserError, OSError) as error:
            self.fail(str(error))
            raise stop(1) from None

    def fail(self, text: str) -> None:
        self.has_explained_failure = True
        self.close()
        self.say(text)

    def expect(self, seconds: float, is_known: bool = True) -> None:
        """Progress is counted in estimated seconds of work. How many is known once the tables are read."""
        self._done *= self._is_known
        self._total, self._is_known = self._done + seconds, is_known
        if sys.stderr.isatty() and seconds and self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}% |{bar:24}| {elapsed}  {desc}"
            self._bar = tqdm(total=1, bar_format=layout, leave=False, dynamic_ncols=True)

    def expect_until(self, end: float) -> None:
        """Under a budget, progress is the clock's."""
        self._end = end
        self.expect(end - self._began)

    def start(self, label: str) -> None:
        now = time.time()
        done = now - self._began if self._end else self._done
        share = min(0.99, done / self._total) if self._is_known and self._total > 0 else 0.0
        if (bar := self._bar) is not None:
            bar.n = share
            bar.set_description_str(label)
        # Lines grow rarer, so that a run of hours fills no log.
        elif self._total and now - self._last_line > max(SECONDS_BETWEEN_LINES, (now - self._began) / 10):
            self._last_line = now
            self.say(f"{share:.0%} done after {duration(now - self._began)}: {label}")

    def advance(self, seconds: float) -> None:
        self._done += seconds

    def close(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.close()
