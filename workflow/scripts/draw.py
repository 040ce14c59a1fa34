"""Draw a share of one dataset's figures."""

from ensembench.pipeline.orders import DrawOrder
from ensembench.report.figure import Figure
from ensembench.report.figures.draw import draw
from ensembench.scoring.evaluation import Evaluation
from ensembench.store import archive


def run(order: DrawOrder, threads: int) -> tuple[Figure, ...]:
    return draw(archive.load(order.evaluation, Evaluation), order.part, order.parts)
