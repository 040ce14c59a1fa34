"""What a `source` can name. Snakemake imports this on every call, so it loads no numerical library."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter

from ensembench.config.base import Task
from ensembench.config.table import TableSettings
from ensembench.data.table import Finding
from ensembench.errors import SettingError, UserError, suggest

IDX_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
IDX_TARGET = "label"
TABLE_ENDING = re.compile(
    r"(\.(csv|tsv|tab|txt|dat|data|xls[xmb]?|ods|parquet|pq|parq|feather|arrow|dta|arff|npz|gz|bz2|xz|zip|zst))+$",
    re.IGNORECASE,
)
RECORDS = Path("data/checksums")
"""What remote sources gave when they were first asked. Git holds these."""
T = TypeVar("T")


@dataclass(frozen=True)
class BuiltIn:
    target: str
    task: Task
    maker: str | None = None
    """The import path of the function that gives the table. It takes the files of `downloads`, if any."""
    params: dict[str, Any] | None = None
    """A generator's default parameters. None for a fixed table."""
    downloads: dict[str, str] = field(default_factory=dict)
    """The checksum of each address, as `algorithm:digest`."""
    findings: tuple[Finding, ...] = ()


def _images(address: str, algorithm: str, *digests: str) -> BuiltIn:
    files = zip(IDX_FILES, digests, strict=True)
    downloads = {f"{address}{name}.gz": f"{algorithm}:{digest}" for name, digest in files}
    return BuiltIn(IDX_TARGET, "classification", downloads=downloads)


_OWN = "ensembench.data.builtin"
BUILT_INS = {
    "iris": BuiltIn("target", "classification", "sklearn.datasets:load_iris"),
    "wine": BuiltIn("target", "classification", "sklearn.datasets:load_wine"),
    "breast_cancer": BuiltIn("target", "classification", "sklearn.datasets:load_breast_cancer"),
    "digits": BuiltIn("target", "classification", "sklearn.datasets:load_digits"),
    "diabetes": BuiltIn("target", "regression", "sklearn.datasets:load_diabetes"),
    "penguins": BuiltIn("species", "classification", f"{_OWN}:penguins"),
    "boston": BuiltIn(
        "medv",
        "regression",
        f"{_OWN}:boston",
        findings=(
            Finding(
                "b",
                "ethics",
                "Column 'b' is derived from race, which is why scikit-learn withdrew this table. "
                "It serves here to compare methods only; `drop: [b]` leaves the column out.",
                serious=True,
            ),
        ),
    ),
    "moons": BuiltIn("y", "classification", "sklearn.datasets:make_moons", {"n_samples": 500, "noise": 0.3}),
    "hastie": BuiltIn("y", "classification", "sklearn.datasets:make_hastie_10_2", {"n_samples": 2000}),
    "friedman": BuiltIn("y", "regression", "sklearn.datasets:make_friedman1", {"n_samples": 500, "noise": 1}),
    "cubic": BuiltIn("y", "regression", f"{_OWN}:cubic", {"n_samples": 200, "noise": 0.2}),
    "mnist": _images(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "sha256",
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
    "fashion_mnist": _images(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        "md5",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
    "california_housing": BuiltIn(
        "MedHouseVal",
        "regression",
        f"{_OWN}:california_housing",
        downloads={
            "https://ndownloader.figshare.com/files/5976036": (
                "sha256:aaa5c9a6afe2225cc2aed2723682ae403280c4a3695a2ddda4ffb5d8215ea681"
            )
        },
    ),
}


@dataclass(frozen=True)
class Part:
    """A dataset's source or its test source, with the names of the settings that describe it."""

    address: str
    sha256: str | None
    sheet: str | None
    prefix: str = ""

    def place(self, setting: str = "source") -> str:
        return self.prefix + setting

    @property
    def kind(self) -> Literal["built_in", "openml", "url", "local"]:
        if self.address in BUILT_INS:
            return "built_in"
        if self.address.lower().startswith("openml:"):
            return "openml"
        return "url" if self.address.lower().startswith(("http://", "https://")) else "local"


def parts(settings: TableSettings) -> list[Part]:
    found = [Part(settings.source, settings.sha256, settings.sheet)]
    if settings.test_source is not None:
        found.append(Part(settings.test_source, settings.test_sha256, settings.test_sheet, "test_"))
    return found


def needs_download(settings: TableSettings) -> bool:
    """Whether some file has to be fetched or generated before the table can be read."""
    return any(part.kind != "local" for part in parts(settings))


def local_files(settings: TableSettings) -> list[Path]:
    """The user's own files that the table is read from."""
    return [path for part in parts(settings) if part.kind == "local" for path in files_of(part)]


def files_of(part: Part) -> list[Path]:
    """The file that a local source names, or the files of a folder that is one table."""
    path = Path(part.address).expanduser()
    try:
        if path.is_file():
            return [path]
        if not path.is_dir():
            raise SettingError(part.place(), _not_found(part.address, path))
        if files := folder_files(path):
            return files
    except OSError as error:
        raise SettingError(part.place(), f"{path} cannot be opened: {error.strerror}.") from error
    raise SettingError(
        part.place(),
        f"{path} is a folder, but not of Parquet parts or MNIST's four files. Name a file in it.",
    )


def folder_files(folder: Path) -> list[Path]:
    """MNIST's four files, or the parts of one Parquet table. Empty for any other folder."""
    images = [
        next((path for path in (folder / f"{name}.gz", folder / name) if path.is_file()), None)
        for name in IDX_FILES
    ]
    if all(images):
        return list(filter(None, images))
    tables = []
    for path in folder.rglob("*"):
        if is_table_file(path) and not any(name[0] in "._" for name in path.relative_to(folder).parts):
            if path.suffix.lower() not in (".parquet", ".pq", ".parq"):
                return []
            tables.append(path)
    # As numbers, so that part-10 follows part-9.
    return sorted(tables, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), path.as_posix()))


def is_idx(files: Sequence[Path]) -> bool:
    return tuple(path.name.removesuffix(".gz") for path in files) == IDX_FILES


def is_table_file(path: Path) -> bool:
    """By its name, which leaves out notes, hidden files and the lock files of open workbooks."""
    is_aside = re.match(r"\.|~\$|(readme|licen[cs]e)\b", path.name, re.IGNORECASE)
    return bool(TABLE_ENDING.search(path.name)) and not is_aside and path.is_file()


def is_fetched(name: str) -> bool:
    """Whether a name in `data/raw/<study>/` is of the kind that downloads and built-in tables get."""
    own = r"[0-9a-f]{8}-.+|\w+-[0-9a-f]{8}\.csv|openml-.+\.arff"
    return name in BUILT_INS or bool(re.fullmatch(own, name, re.IGNORECASE))


def plain_name(name: str) -> str:
    """A name that is safe on every file system."""
    return re.sub(r"[^A-Za-z0-9_.@-]+", "-", name)[-80:]


def record_of(address: str, records: Path) -> Path:
    return records / f"{plain_name(address)}.json"


def recall(record: Path, kind: type[T]) -> T:
    try:
        return TypeAdapter(kind).validate_json(record.read_bytes())
    except ValueError as error:
        raise UserError(f"{record} is damaged. Delete it to ask OpenML again.") from error


def _not_found(address: str, path: Path) -> str:
    if "://" in address:
        return f"{address} cannot be downloaded: an address must start with http:// or https://."
    if not path.parent.is_dir():
        return f"there is no file {address}, nor a folder {path.parent}."
    nearby = sorted(file.name for file in path.parent.iterdir() if not file.name.startswith("."))
    if address == path.stem:
        return f"there is no file or built-in table {address!r}. {suggest(address, [*BUILT_INS, *nearby])}"
    return f"there is no file {address}. {suggest(path.name, nearby)}"
