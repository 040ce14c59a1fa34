"""Put a dataset's remote, built-in or generated files under `data/raw/`."""

import os
from contextlib import nullcontext
from pathlib import Path

from ensembench.data.download import fetch
from ensembench.pipeline.orders import SourceOrder
from ensembench.pipeline.workers import TERMINAL_VARIABLE


def run(order: SourceOrder, threads: int) -> list[str]:
    terminal = os.environ.get(TERMINAL_VARIABLE)
    with Path(terminal).open("w") if terminal else nullcontext() as progress:
        return [str(path) for path in fetch(order.settings, order.seed, order.raw, progress)]
