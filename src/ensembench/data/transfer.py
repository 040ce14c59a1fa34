"""Getting one file of a known checksum: from the disk where it is there, else over HTTP."""

import shutil
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import urlsplit

import pooch
import requests
from tqdm import tqdm

from ensembench.data import limits
from ensembench.errors import UserError
from ensembench.store.files import file_sha256, replacing

TIMEOUT_SECONDS = 30.0
RETRIES = 2
CHUNK_BYTES = 1 << 16


class ChangedError(UserError):
    """The address gave a whole file, but not the expected one."""

    def __init__(self, url: str, sha256: str) -> None:
        super().__init__(url, sha256)
        self.url = url
        self.sha256 = sha256

    def __str__(self) -> str:
        return f"{shown(self.url)} gave a file with another checksum than expected."


class StatusError(UserError):
    """The server answered, with an error status."""


class _Bar(tqdm):
    """Shows a download's progress, and ends one that passes the size limit."""

    received = 0

    def __bool__(self) -> bool:
        return True  # pooch passes over a false bar, which tqdm's is when the server gives no length.

    def update(self, n: float | None = 1) -> Any:
        self.received += CHUNK_BYTES  # Not `n`: pooch ends by passing the whole size once more.
        limits.check_bytes(max(self.received, self.total or 0))
        return super().update(n)


def shown(url: str) -> str:
    """An address without the password or signed query that it may carry."""
    split = urlsplit(url)
    return f"{split.scheme}://{split.netloc.rpartition('@')[2]}{split.path}"


def find(checksum: str, path: Path, root: Path) -> bool:
    """Put at `path` any file under `root` that has the checksum, and tell whether there was one."""
    if path.is_file() and _has(path, checksum):
        return True
    others = [other for other in root.rglob("[!.]*") if other.is_file() and other != path]
    for other in sorted(others, key=lambda other: (not path.name.endswith(other.name), other)):
        if _has(other, checksum):
            with replacing(path) as temporary:
                shutil.copyfile(other, temporary)
            return True
    return False


def _has(path: Path, checksum: str) -> bool:
    algorithm, digest = checksum.split(":")
    try:
        return bool(pooch.file_hash(str(path), algorithm) == digest.lower())
    except FileNotFoundError:  # Another job's download has just been moved into place.
        return False


def download(url: str, checksum: str | None, path: Path, progress: TextIO | None) -> None:
    """Replace `path` by what the address gives, provided that it arrives whole and has the checksum."""
    arrived: list[str] = []

    def attempt(address: str, output: str, registry: pooch.Pooch) -> None:
        with _Bar(desc=path.name, file=progress, disable=not progress, unit="B", unit_scale=True) as bar:
            pooch.HTTPDownloader(bar, CHUNK_BYTES, timeout=TIMEOUT_SECONDS)(address, output, registry)
        arrived.append(file_sha256(Path(output)))

    try:
        with replacing(path) as temporary:
            name = temporary.name
            registry = pooch.Pooch(path.parent, "", {name: checksum}, {name: url}, retry_if_failed=RETRIES)
            registry.fetch(name, downloader=attempt)
    except requests.HTTPError as error:
        assert error.response is not None
        status = f"{error.response.status_code} {error.response.reason}"
        raise StatusError(f"{shown(url)} answered {status}. Check the address.") from error
    except (requests.RequestException, ValueError) as error:
        if arrived and not isinstance(error, requests.RequestException):
            raise ChangedError(url, arrived[-1]) from error
        raise UserError(
            f"{shown(url)} could not be downloaded in {RETRIES + 1} tries: {_cause(error)}. Check the "
            "address and the connection, or put a file with the expected checksum anywhere under data/raw/."
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the reply was cut short"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"the server sent nothing for {TIMEOUT_SECONDS:g} s"
    return (
        "there was no connection"
        if isinstance(error, requests.ConnectionError)
        else "it is not a valid address"
    )
