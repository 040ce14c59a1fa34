"""What each step is told. A worker gets one of these, and nothing else."""

from dataclasses import dataclass
from pathlib import Path

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.recipes import Recipe
from ensembench.config.table import SplitSettings, TableSettings
from ensembench.pipeline.roster import Contender
from ensembench.pipeline.stamp import Stamp


@dataclass(frozen=True)
class SourceOrder:
    settings: TableSettings
    seed: int
    raw: Path
    checksums: dict[Path, str]
    """Of the local files, which planning has read already."""


@dataclass(frozen=True)
class SplitOrder:
    table: Path
    settings: SplitSettings
    seed: int


@dataclass(frozen=True)
class Data:
    table: Path
    splits: Path


@dataclass(frozen=True)
class Stored:
    """Where a contender's outcomes are: a file per split in `series`, each holding one per size."""

    name: str
    series: str
    position: int

    @property
    def identity(self) -> tuple[str, int]:
        """Without its name, so that renaming a member recombines nothing."""
        return Path(self.series).name, self.position


@dataclass(frozen=True)
class FitOrder:
    data: Data
    split: int
    recipe: Recipe
    folds: tuple[Path, ...] = ()
    """The inner folds' outcomes, where they are jobs of their own."""


@dataclass(frozen=True)
class InnerFitOrder:
    data: Data
    split: int
    recipe: Recipe
    fold: int


@dataclass(frozen=True)
class CombineOrder:
    data: Data
    split: int
    file: str
    mix: EnsembleRecipe
    members: tuple[Stored, ...]
    explains: bool


@dataclass(frozen=True)
class AnalysisOrder:
    data: Data
    analysis: str
    recipe: Recipe
    metric: str
    repeats: int | None


@dataclass(frozen=True)
class EvaluateOrder:
    data: Data
    name: str
    description: str
    metric: str
    margin: float | None
    seed: int
    notes: tuple[str, ...]
    files: tuple[str, ...]
    contenders: dict[str, Contender]
    stored: dict[str, Stored]
    analyses: dict[str, tuple[Stored, ...]]


@dataclass(frozen=True)
class DrawOrder:
    evaluation: Path
    part: int
    parts: int


@dataclass(frozen=True)
class ReportOrder:
    folder: Path
    stamp: Stamp
    description: str
    seed: int
    config: dict[str, object]
    evaluations: dict[str, Path]
    figures: dict[str, tuple[Path, ...]]


@dataclass(frozen=True)
class FinalOrder:
    """A fit on all rows, or a mix of such fits."""

    data: Data
    settings: SplitSettings
    seed: int
    recipes: tuple[Recipe, ...]
    """A model's own, or a tuned model's candidates'."""
    mix: EnsembleRecipe | None
    members: tuple[Stored, ...]
    """An ensemble's members, fitted on all rows."""
    scored: tuple[Stored, ...]
    """The members' or candidates' outcomes in the study, where the mix learns from them."""
    files: tuple[str, ...]
