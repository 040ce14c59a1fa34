"""The terminal: a few lines and one progress bar. Snakemake's own account goes to its log file."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Console:
    def __init__(self) -> None:
        self._bar: Any = None
        self._said: list[str] = []
        self.has_explained_failure = False

    def hush(self, logger: logging.Logger) -> None:
        """Keep Snakemake's job notices off the terminal, and its errors too once we have told the cause."""
        for handler in logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(
                    lambda record: record.levelno >= logging.ERROR and not self.has_explained_failure
                )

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

    def fail(self, text: str) -> None:
        self.has_explained_failure = True
        self.close()
        self.say(text)

    def expect(self, tasks: int) -> None:
        if sys.stderr.isatty() and tasks:
            from tqdm import tqdm

            if self._bar is None:
                layout = "{percentage:3.0f}% |{bar:24}| {n_fmt}/{total_fmt} steps, {elapsed}  {desc}"
                self._bar = tqdm(total=tasks, bar_format=layout, leave=False, dynamic_ncols=True, miniters=1)
            self._bar.total = self._bar.n + tasks

    def start(self, label: str) -> None:
        if bar := self._bar:
            bar.set_description_str(label)

    def advance(self) -> None:
        if bar := self._bar:
            bar.update()

    def close(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.close()
