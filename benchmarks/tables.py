"""The public tables that the comparisons use."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.request import urlretrieve

import pandas as pd
from harness import SHARED, WORK
from sklearn.model_selection import train_test_split

GITHUB = "https://github.com/{}/raw/{}/{}"
PMLB = GITHUB.format("EpistasisLab/pmlb", "253138e2", "datasets/{0}/{0}.tsv.gz")
PYCARET = GITHUB.format("pycaret/datasets", "6999ad05", "data/common/{}")
SKRUB = GITHUB.format("skrub-data/skrub-data-files", "c2d705ca", "{}.zip")


@dataclass(frozen=True)
class Source:
    place: str
    """An address, or a path under the shared data."""
    target: str = "target"
    regression: bool = False
    text: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    member: str | None = None
    """In a zip, where it is not named after that."""

    def read(self) -> pd.DataFrame:
        path = WORK / "tables" / Path(self.place).name if "://" in self.place else SHARED / self.place
        if "://" in self.place and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            urlretrieve(self.place, path)
        member = f"{path.stem}/{self.member or path.stem}.csv"
        file = zipfile.Path(path, member) if path.suffix == ".zip" else path
        with file.open("rb") as content:
            compression = "gzip" if path.suffix == ".gz" else None
            frame = pd.read_csv(content, sep="\t" if ".tsv" in path.name else ",", compression=compression)
        return frame.drop(columns=list(self.drop))


FETCHED = {
    "midwest_survey": Source(SKRUB.format("midwest_survey"), "Census_Region", drop=("RespondentID",)),
    "movielens": Source(SKRUB.format("movielens"), "rating", True, drop=("timestamp",), member="ratings"),
    "parkinsons": Source(PYCARET.format("parkinsons.csv"), "PPE", True),
    "traffic": Source(PYCARET.format("traffic.csv"), "traffic_volume", True),
}
"""No setting of ensembench was chosen on these."""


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
    """A table, cut to a seeded sample where it has over `most_rows`."""
    whole = _fetched(FETCHED[name]) if name in FETCHED else _shared(name)
    if most_rows and len(whole.frame) > most_rows:
        return replace(whole, frame=whole.frame.sample(most_rows, random_state=0))
    return whole


def _fetched(source: Source) -> Problem:
    frame = source.read().dropna(subset=source.target)
    kind = "binary" if frame[source.target].nunique() == 2 else "multiclass"
    return Problem(frame, source.target, "regression" if source.regression else kind)


def _shared(name: str) -> Problem:
    path = next(SHARED.glob(f"*/{name}.csv.gz"))
    index = pd.read_csv(path.with_name("index.tsv"), sep="\t", keep_default_na=False, index_col="name")
    entry, frame = index.loc[name], pd.read_csv(path, keep_default_na=False, na_values=[""])
    frame = frame.drop(columns=list(filter(None, entry.get("columns_to_drop", "").split(","))))
    return Problem(frame, entry.target, entry.task)
