"""Which files were made here, and which git vouches for. Paths are relative to the project's folder.

A pickle runs code as it opens, and DVC does not check what a remote sends against its digests.
"""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from ensembench.store.files import file_sha256

MADE_HERE = Path(".snakemake/ensembench-made")
"""An empty file for each digest, where neither git nor DVC looks."""


def remember(path: Path) -> None:
    MADE_HERE.mkdir(parents=True, exist_ok=True)
    (MADE_HERE / file_sha256(path)).touch()


def was_made_here(path: Path) -> bool:
    """Whether we wrote exactly these bytes."""
    return path.is_file() and (MADE_HERE / file_sha256(path)).exists()


def is_trusted(path: Path) -> bool:
    if was_made_here(path):
        return True
    if not path.is_file() or not (_is_committed(path) or _is_in_committed_lock(path)):
        return False
    remember(path)  # Asking git and DVC takes about a second.
    return True


def _is_committed(path: Path) -> bool:
    committed = _output("git", "rev-parse", f"HEAD:./{path.as_posix()}")
    return bool(committed) and committed == _output("git", "hash-object", "--", str(path))


def _is_in_committed_lock(path: Path) -> bool:
    """`dvc.lock` holds the digest of a folder's listing, and the listing that of each file."""
    lock = YAML(typ="safe").load(_output("git", "show", "HEAD:./dvc.lock")) or {}
    outputs = [output for stage in lock.get("stages", {}).values() for output in stage.get("outs", ())]
    folder = next((output for output in outputs if Path(output["path"]) in path.parents), None)
    if folder is None or "md5" not in folder:
        return False
    cache = Path(_output(sys.executable, "-P", "-m", "dvc", "cache", "dir"))
    listing = cache / "files" / "md5" / folder["md5"][:2] / folder["md5"][2:]
    if not listing.is_file() or f"{_md5(listing)}.dir" != folder["md5"]:
        return False
    digests = {entry["relpath"]: entry["md5"] for entry in json.loads(listing.read_bytes())}
    return digests.get(path.relative_to(folder["path"]).as_posix()) == _md5(path)


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest()


def _output(*command: str) -> str:
    """Empty where the command fails, as git does outside a repository, or is not installed."""
    try:
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
