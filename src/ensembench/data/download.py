"""Making a dataset's files present on this machine."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import TextIO
from urllib.parse import unquote, urlsplit

from ensembench.config.base import Task
from ensembench.config.table import TableSettings
from ensembench.data import builtin, openml, transfer
from ensembench.data.sources import BUILT_INS, IDX_FILES, IDX_TARGET, Part, files_of, parts
from ensembench.data.table import Finding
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


def fetch(settings: TableSettings, seed: int, folder: Path, progress: TextIO | None = None) -> list[Path]:
    """Download or generate whatever is not a local file into `folder`, which is `data/raw/<study>/`."""
    remote = [part for part in parts(settings) if part.kind != "local"]
    return [path for part in remote for path in locate(part, settings, seed, folder, progress).files]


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
                return Origin(files, IDX_TARGET, "classification") if len(files) > 1 else Origin(files)
            case "built_in":
                return _built_in(part.address, settings, seed, folder, progress)
            case "openml":
                return _from_openml(part, folder, progress)
            case "url":
                name = f"{digest(part.address)[:8]}-{_file_name(part.address)}"
                return Origin([_pinned(part, part.address, None, folder / name, progress)])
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
    if len(files) != len(IDX_FILES):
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


def _from_openml(part: Part, folder: Path, progress: TextIO | None) -> Origin:
    name = _plain(part.address)
    described = openml.describe(part.address, _records(folder) / f"{name}.json")
    path = _pinned(part, described.url, f"md5:{described.md5}", folder / f"{name}.arff", progress)
    return Origin([path], described.target, ignored=described.ignored)


def _pinned(part: Part, url: str, published: str | None, path: Path, progress: TextIO | None) -> Path:
    """Get a file whose checksum is the user's, else the one first seen, else the one its publisher gives."""
    record = _records(path.parent) / f"{path.name}.sha256"
    first_seen = record.read_text("utf-8").partition(" ")[0].strip() if record.exists() else None
    expected = part.sha256 or first_seen
    checksum = f"sha256:{expected}" if expected else published
    if checksum is None or not transfer.find(checksum, path, path.parent.parent):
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
    if first_seen is None and part.sha256 is None:
        write_bytes(record, f"{file_sha256(path)}  {path.name}\n".encode())
    return path


def _records(folder: Path) -> Path:
    return folder.parent.parent / "checksums"


def _file_name(url: str) -> str:
    try:
        return _plain(PurePosixPath(unquote(urlsplit(url).path)).name) or "download"
    except ValueError as error:
        raise UserError(f"it is not a valid address: {error}.") from error


def _plain(name: str) -> str:
    """A name that is safe on every file system."""
    return re.sub(r"[^A-Za-z0-9_.@-]+", "-", name)[-80:]
