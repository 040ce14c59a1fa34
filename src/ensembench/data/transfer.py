"""Getting one file of a known checksum: from the disk where it is there, else over HTTP."""

import hashlib
import re
import shutil
import time
from pathlib import Path
from typing import TextIO
from urllib.parse import urlsplit

import requests
from tqdm import tqdm

from ensembench.data import limits
from ensembench.errors import UserError
from ensembench.store.files import file_sha256, replacing

TIMEOUT_SECONDS = 30.0
PAUSES_SECONDS = (0.0, 1.0, 2.0)
"""Before each try."""
CHUNK_BYTES = 1 << 16
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(html|head|body|script|meta|form|title)\b", re.I)


class ChangedError(UserError):
    """The address gave a whole file, but not the expected one."""

    def __init__(self, url: str, sha256: str) -> None:
        super().__init__(url, sha256)
        self.url = url
        self.sha256 = sha256

    def __str__(self) -> str:
        return f"{shown(self.url)} gave a file with another checksum than expected."


class RefusedError(UserError):
    """The server says that the request is at fault, so asking again would not help."""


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
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest() == digest.lower()
    except FileNotFoundError:  # Another job's download has just been moved into place.
        return False


def download(url: str, checksum: str | None, path: Path, progress: TextIO | None) -> None:
    """Replace `path` by what the address gives, provided that it arrives whole and has the checksum."""
    with replacing(path) as temporary:
        _receive_patiently(url, temporary, path.name, progress)
        with temporary.open("rb") as file:
            # Servers often label a table as HTML, so the content decides.
            if WEB_PAGE.match(file.read(CHUNK_BYTES)):
                raise UserError(
                    f"{shown(url)} gave a web page rather than a table, as a site does when it wants you to "
                    "sign in. Give the address of the file itself, or download it and give its path."
                )
        if checksum and not _has(temporary, checksum):
            raise ChangedError(url, file_sha256(temporary))


def _receive_patiently(url: str, path: Path, label: str, progress: TextIO | None) -> None:
    for pause in PAUSES_SECONDS:
        time.sleep(pause)
        try:
            return _receive(url, path, label, progress)
        except ValueError as error:
            raise UserError(f"{shown(url)} is not a valid address.") from error
        except requests.RequestException as error:
            cause = _cause(error)
    raise UserError(
        f"{shown(url)} could not be downloaded in {len(PAUSES_SECONDS)} tries: {cause}. Try again later, "
        "or put a file with the expected checksum anywhere under data/raw/."
    )


def _receive(url: str, path: Path, label: str, progress: TextIO | None) -> None:
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as reply, path.open("wb") as file:
        if 400 <= reply.status_code < 500 and reply.status_code not in (408, 429):
            raise RefusedError(
                f"{shown(url)} answered {reply.status_code} {reply.reason}. Check the address."
            )
        reply.raise_for_status()
        size = int(reply.headers.get("Content-Length", 0))
        limits.check_bytes(size)
        with tqdm(
            desc=label, total=size, file=progress, disable=not progress, unit="B", unit_scale=True
        ) as bar:
            for chunk in reply.iter_content(CHUNK_BYTES):
                bar.update(file.write(chunk))
                limits.check_bytes(file.tell())


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server is out of service ({error.response.status_code} {error.response.reason})"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"the server sent nothing for {TIMEOUT_SECONDS:g} s"
    if isinstance(error, requests.ConnectionError):
        return "there was no connection"
    if isinstance(error, requests.TooManyRedirects):
        return "the server keeps redirecting"
    return "the reply was cut short or damaged"
