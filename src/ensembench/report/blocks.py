"""What a report is made of. The HTML and the Markdown template each know how to show every block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ensembench.report.figure import Figure


@dataclass(frozen=True)
class Text:
    paragraphs: tuple[str, ...]
    quiet: bool = False


@dataclass(frozen=True)
class Summary:
    gist: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Warnings:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | None = None
    """What it sorts by, where that is not its text."""
    remark: str = ""
    colour: str = ""
    anchor: str = ""
    strong: bool = False


@dataclass(frozen=True)
class Header:
    title: str
    numeric: bool = False
    higher_is_better: bool = False
    """A click on the heading sorts the best first."""
    choice: str = ""
    """The column is shown only while this is chosen above the table."""
    names_row: bool = False
    """The column stays in view on a narrow screen."""


@dataclass(frozen=True)
class Grid:
    columns: tuple[Header, ...]
    rows: tuple[tuple[Cell, ...], ...]
    legend: str = ""

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys(column.choice for column in self.columns if column.choice))


@dataclass(frozen=True)
class Gallery:
    folder: str
    figures: tuple[Figure, ...]

    def path(self, figure: Figure) -> str:
        return f"{self.folder}/{figure.file_name}"


@dataclass(frozen=True)
class Code:
    text: str
    language: str


@dataclass(frozen=True)
class Heading:
    text: str
    anchor: str = ""
    """Set where the navigation leads to it."""


@dataclass(frozen=True)
class Fact:
    title: str
    value: str
    remark: str


@dataclass(frozen=True)
class Facts:
    items: tuple[Fact, ...]


@dataclass(frozen=True)
class Glossary:
    meanings: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Links:
    lead: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Pairs:
    """On the page the reader picks two models. Markdown shows `grid` instead."""

    metric: str
    models: tuple[str, ...]
    """Best first."""
    differences: tuple[tuple[int, int, str, str, str, bool], ...]
    """The positions of the leader and the other, the lead, its interval, p, and whether it is real."""
    first_shown: tuple[int, int]
    grid: Grid


@dataclass(frozen=True)
class Aside:
    """Can be folded away on the screen."""

    title: str
    blocks: tuple["Block", ...]
    unfolded: bool = False


@dataclass(frozen=True)
class Beside:
    """Side by side on a wide screen."""

    left: tuple["Block", ...]
    right: tuple["Block", ...]


Block = (
    Text
    | Heading
    | Summary
    | Facts
    | Glossary
    | Warnings
    | Grid
    | Pairs
    | Gallery
    | Code
    | Links
    | Aside
    | Beside
)


def galleries(blocks: Sequence[Block]) -> Iterator[Gallery]:
    for block in blocks:
        match block:
            case Gallery():
                yield block
            case Aside():
                yield from galleries(block.blocks)
            case Beside():
                yield from galleries(block.left + block.right)


@dataclass(frozen=True)
class Section:
    title: str
    anchor: str
    blocks: tuple[Block, ...]
    is_dataset: bool = False
