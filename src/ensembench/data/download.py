"""Making a dataset's files present on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import TextIO
from urllib.parse import unquote, urlsplit

from ensembench.config.base import Task
from ensembench.config.table import TableSettings
from ensembench.data import builtin, openml, transfer
from ensembench.data.sources import BUILT_INS, IDX_TARGET, RECORDS, Part, files_of, is_idx, parts, plain_name
from ensembench.data.table import Finding, PublishedSplit
from ensembench.errors import SettingError, UserError
from ensembench.store.files import digest, file_sha256, write_bytes


@dataclass(frozen=True)
class Origin:
    """A source's files, and what the source itself says of them."""

    files: list[Path]
    target: str | None = None
    task: Task | None = None
    ignored: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    generated: bool = False
    splits: tuple[PublishedSplit, ...] = ()


def fetch(settings: TableSettings, seed: int, folder: Path, progress: TextIO | None = None) -> list[Path]:
    """Download or generate whatever is not a local file into `folder`, which is `data/raw/<study>/`."""
    remote = [part for part in parts(settings) if part.kind != "local"]
    return [path for part in remote for path in locate(part, settings, seed, folder, progress).files]


@contextmanager
def pinning(settings: TableSettings, folder: Path) -> Iterator[None]:
    """Record the checksum of a first download once it has been read as a table, and else discard it."""
    try:
        yield
    except UserError:
        for path in _unpinned(settings, folder):
            path.unlink(missing_ok=True)
        raise
    for path in _unpinned(settings, folder):
        _pin(path)


def locate(
    part: Part, settings: TableSettings, seed: int, folder: Path, progress: TextIO | None = None
) -> Origin:
    is_generator = part.kind == "built_in" and BUILT_INS[part.address].params is not None
    if settings.params and not part.prefix and not is_generator:
        generators = ", ".join(name for name, known in BUILT_INS.items() if known.params is not None)
        raise SettingError("params", f"only generators take parameters ({generators}).")
    if part.prefix and part.kind == "built_in":
        raise SettingError(part.place(), "a test source is a path or a URL, not a built-in name.")
    try:
        match part.kind:
            case "local":
                files = files_of(part)
                return Origin(files, IDX_TARGET, "classification") if is_idx(files) else Origin(files)
            case "built_in":
                return _built_in(part.address, settings, seed, folder, progress)
            case "openml":
                return _from_openml(part, settings.target, folder, progress)
            case "url":
                return Origin([_checked(part, part.address, None, _copy_of(part, folder), progress)])
    except SettingError:
        raise
    except UserError as error:
        raise SettingError(part.place(), str(error)) from error


def _built_in(name: str, settings: TableSettings, seed: int, folder: Path, progress: TextIO | None) -> Origin:
    known = BUILT_INS[name]
    files = [folder / name / _file_name(url) for url in known.downloads]
    for (url, checksum), path in zip(known.downloads.items(), files, strict=True):
        if not transfer.find(checksum, path, folder.parent):
            transfer.download(url, checksum, path, progress)
    if not is_idx(files):
        params = (
            {} if known.params is None else {"random_state": seed % 2**32, **known.params, **settings.params}
        )
        table = folder / f"{name}-{digest(params, version('scikit-learn'))[:8]}.csv"
        if not table.exists():
            builtin.write(known, params, files, table)
        files = [table]
    return Origin(
        files, known.target, known.task, findings=known.findings, generated=known.params is not None
    )


def _from_openml(part: Part, target: str | None, folder: Path, progress: TextIO | None) -> Origin:
    name = plain_name(part.address)
    described = openml.describe(part.address, _records(folder))
    files = [_checked(part, described.url, f"md5:{described.md5}", folder / f"{name}.arff", progress)]
    splits: tuple[PublishedSplit, ...] = ()
    if described.splits_url:
        path = folder / f"{name}-splits.arff"
        if not _record(path).exists():
            path.unlink(missing_ok=True)
        splits = openml.read_splits(
            _checked(Part(part.address, None, None), described.splits_url, None, path, progress)
        )
        if not _record(path).exists():
            _pin(path)
    declared = filter(None, (*described.ignored, *described.targets, described.target))
    ignored = tuple(name for name in dict.fromkeys(declared) if name != (target or described.target))
    return Origin(files, described.target, described.task, ignored, described.findings, splits=splits)


def _checked(part: Part, url: str, published: str | None, path: Path, progress: TextIO | None) -> Path:
    """Get a file whose checksum is the user's, else the one first seen, else the one its publisher gives."""
    record = _record(path)
    first_seen = record.read_text("utf-8").partition(" ")[0].strip() if record.exists() else None
    expected = part.sha256 or first_seen
    checksum = f"sha256:{expected}" if expected else published
    if not (transfer.find(checksum, path, path.parent.parent) if checksum else path.exists()):
        try:
            transfer.download(url, checksum, path, progress)
        except transfer.ChangedError as error:
            origin = f"`{part.place('sha256')}` gives" if part.sha256 else f"{record} records"
            said = f"{origin} {expected}" if expected else f"its publisher gives {published}"
            raise SettingError(
                part.place("sha256" if part.sha256 else "source"),
                f"the file at {transfer.shown(url)} has changed or is damaged: {said}. "
                f"To accept it as it is now, set `{part.place('sha256')}: {error.sha256}`.",
            ) from error
    return path


def _unpinned(settings: TableSettings, folder: Path) -> list[Path]:
    copies = [_copy_of(part, folder) for part in parts(settings) if part.kind == "url" and not part.sha256]
    return [path for path in copies if path.exists() and not _record(path).exists()]


def _pin(path: Path) -> None:
    write_bytes(_record(path), f"{file_sha256(path)}  {path.name}\n".encode())


def _record(path: Path) -> Path:
    return _records(path.parent) / f"{path.name}.sha256"


def _records(folder: Path) -> Path:
    return folder.parent.parent / RECORDS.name


def _copy_of(part: Part, folder: Path) -> Path:
    try:
        return folder / f"{digest(part.address)[:8]}-{_file_name(part.address)}"
    except ValueError as error:
        raise SettingError(part.place(), f"it is not a valid address: {error}.") from error


def _file_name(url: str) -> str:
    return plain_name(PurePosixPath(unquote(urlsplit(url).path)).name) or "download"
