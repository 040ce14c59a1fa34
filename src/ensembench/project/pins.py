"""`requirements.lock`: the versions that a project was started with, since results depend on them."""

import json
import platform
import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ensembench.config.wording import listed

FILE = Path("requirements.lock")
HEADING = "# Written by `ensembench init`. Co-authors run: pip install -r requirements.lock"
EXTRAS = ("catboost", "s3", "slurm")
FITTING = ("ensembench", "numpy", "scipy", "scikit-learn", "xgboost", "xgboost-cpu", "lightgbm", "catboost")


def pinned_environment() -> str:
    """ensembench and all that it needs, as they are installed."""
    markers: dict[str, set[str]] = {}
    waiting, seen = [("ensembench", extra, "") for extra in ("", *EXTRAS)], set()
    while waiting:
        name, extra, marker = step = waiting.pop()
        if step in seen or not _version(name):
            continue
        seen.add(step)
        markers.setdefault(name, set()).add(marker)
        for needed in map(Requirement, distribution(name).requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                # What only this system needs may not exist for a co-author's.
                own = str(needed.marker) if re.search("platform|os_name", str(needed.marker)) else marker
                own = marker if "extra" in own else own
                waiting += [(canonicalize_name(needed.name), more, own) for more in ("", *needed.extras)]
    lines = [f"{_pin(name)} ; {min(own)}".removesuffix(" ; ") for name, own in sorted(markers.items())]
    return "\n".join([HEADING, f"# Python {platform.python_version()}", *lines, ""])


def drift() -> str | None:
    """A sentence on the libraries that would fit models anew because they are not the pinned ones."""
    text = FILE.read_text("utf-8", "replace") if FILE.is_file() else ""
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE)) if text.startswith(HEADING) else {}
    changed = [
        f"{name} {here} (not {pins[name]})"
        for name in FITTING
        if name in pins and (here := _version(name)) not in (None, pins[name])
    ]
    if not changed:
        return None
    return (
        f"This environment has {listed(changed)}, so results may not match the project's. Run `pip install "
        f"-r {FILE}`; or, to pin these versions, delete {FILE} and run `ensembench init`."
    )


def _pin(name: str) -> str:
    """A package that came from a repository is pinned to its commit."""
    origin = json.loads(distribution(name).read_text("direct_url.json") or "{}")
    if (vcs := origin.get("vcs_info")) and not origin["url"].startswith("file:"):
        return f"{name} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"{name}=={_version(name)}"


def _version(name: str) -> str | None:
    try:
        return distribution(name).version
    except PackageNotFoundError:
        return None
