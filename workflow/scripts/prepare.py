"""Read and audit a dataset."""

from ensembench.data.prepare import Prepared, prepare
from ensembench.pipeline.orders import SourceOrder


def run(order: SourceOrder, threads: int) -> Prepared:
    return prepare(order.settings, order.seed, order.raw, threads, order.checksums)
