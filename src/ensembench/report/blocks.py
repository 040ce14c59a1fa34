"""What a report is made of. The HTML and the Markdown template each know how to show every block."""

from dataclasses import dataclass

from ensembench.report.figure import Figure


@dataclass(frozen=True)
class Text:
    paragraphs: tuple[str, ...]
    quiet: bool = False


@dataclass(frozen=True)
class Verdict:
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
class Column:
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
    columns: tuple[Column, ...]
    rows: tuple[tuple[Cell, ...], ...]
    legend: str = ""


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
class Aside:
    """Can be folded away on the screen."""

    title: str
    blocks: tuple["Block", ...]
    unfolded: bool = False


Block = Text | Verdict | Warnings | Grid | Gallery | Code | Aside


@dataclass(frozen=True)
class Section:
    title: str
    anchor: str
    blocks: tuple[Block, ...]
    is_dataset: bool = False
