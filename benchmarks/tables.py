"""The public tables that the comparisons use."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from harness import SHARED
from sklearn.model_selection import train_test_split


@dataclass(frozen=True)
class Problem:
    frame: pd.DataFrame
    target: str
    kind: str
    """binary, multiclass or regression."""

    @property
    def task(self) -> str:
        return "regression" if self.kind == "regression" else "classification"

    def write_quarters(self, folder: Path) -> tuple[Path, Path]:
        """A fixed 75/25 split, as two files."""
        strata = None if self.kind == "regression" else self.frame[self.target]
        paths = folder / "train.csv", folder / "test.csv"
        for part, path in zip(
            train_test_split(self.frame, random_state=0, stratify=strata), paths, strict=True
        ):
            part.to_csv(path, index=False)
        return paths


def problem(name: str, most_rows: int | None = None) -> Problem:
    """A table of tables/ or larger/, cut to a seeded sample where it has over `most_rows`."""
    path = next(SHARED.glob(f"*/{name}.csv.gz"))
    entry = pd.read_csv(path.with_name("index.tsv"), sep="\t", keep_default_na=False, index_col="name").loc[
        name
    ]
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    frame = frame.drop(columns=list(filter(None, entry.get("columns_to_drop", "").split(","))))
    if most_rows and len(frame) > most_rows:
        frame = frame.sample(most_rows, random_state=0)
    return Problem(frame, entry.target, entry.task)
