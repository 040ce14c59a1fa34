"""The report's terms of art, each explained where the reader first meets it."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ensembench.report.blocks import Aside, Beside, Block, Code, Glossary, Section
from ensembench.report.figure import Figure

TERMS = {
    "baseline": ("baseline", "a constant guess that reads no column. A model has to beat it to be of use."),
    "splits?": ("split", "one division of the rows into some to learn from and others to test on."),
    "ROC AUC": (
        "ROC AUC",
        "how often a row of a class is ranked above a row of another; 0.5 is guessing, 1 perfect.",
    ),
    "average precision": (
        "average precision",
        "the share of flagged rows that are right, averaged over all thresholds.",
    ),
    "log loss": (
        "log loss",
        "the error of the predicted probabilities, which punishes sure mistakes most; 0 is perfect.",
    ),
    "Brier score": ("Brier score", "the squared error of the predicted probabilities; 0 is perfect."),
    "RMSE": ("RMSE", "the typical size of an error, in the target's units, with large errors counting more."),
    "MAE": ("MAE", "the mean size of an error, in the target's units."),
    "R²": ("R²", "the share of the target's variance that is explained; 1 is perfect."),
    "greedy": (
        "greedy",
        "a weighted mean of models, built by adding whichever one helps most, again and again.",
    ),
    "shareable_stack": (
        "shareable_stack",
        "a stack of only the models that keep no training rows, so it is safe to hand on.",
    ),
    "soft_vote": ("soft_vote", "the plain mean of the models' predictions."),
    "hard_vote": ("hard_vote", "the label that most models predict."),
    "stacking|stack|blender": (
        "stacking",
        "a second model, called the blender, learns how to combine the predictions of the others.",
    ),
    "(?<!average )precision|recall": (
        "precision and recall",
        "the share of flagged rows that are right, and the share of the sought rows that are flagged.",
    ),
    "out-of-bag": ("out-of-bag", "scored on the training rows that each tree did not draw."),
}
PATTERN = re.compile("|".join(rf"(?<![\w-])({pattern})(?![\w-])" for pattern in TERMS), re.IGNORECASE)


def with_terms(sections: Sequence[Section]) -> list[Section]:
    meanings, explained = list(TERMS.values()), set[int | None]()

    def new_in(block: Block) -> Iterator[Glossary]:
        met = dict.fromkeys(found.lastindex for text in _texts(block) for found in PATTERN.finditer(text))
        if new := [number for number in met if number and number not in explained]:
            explained.update(new)
            yield Glossary(tuple(meanings[number - 1] for number in new))

    def explaining(blocks: Sequence[Block]) -> Iterator[Block]:
        for block in blocks:
            match block:
                case Aside():
                    yield dataclasses.replace(block, blocks=tuple(explaining(block.blocks)))
                case Beside():
                    yield Beside((*block.left, *new_in(block)), block.right)
                case _:
                    yield from (block, *new_in(block))

    return [dataclasses.replace(section, blocks=tuple(explaining(section.blocks))) for section in sections]


def _texts(item: Any) -> Iterator[str]:
    if isinstance(item, str):
        yield item
    elif isinstance(item, Figure):
        yield from (item.title, item.finding, item.caption, *re.findall(">([^<\n]+)</text>", item.svg))
    elif isinstance(item, tuple):
        yield from (text for part in item for text in _texts(part))
    elif dataclasses.is_dataclass(item) and not isinstance(item, Code):
        yield from _texts(tuple(vars(item).values()))
