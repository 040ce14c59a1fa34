"""Finishing a git merge of two co-authors' work, so that neither side's models are fitted again."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ensembench.config.load import is_study_file, load_study, parse_yaml
from ensembench.config.wording import counted, listed
from ensembench.errors import UserError
from ensembench.execution.launch import run_study
from ensembench.project.stages import IN_GIT, LINKS, PIPELINE, tracked_studies
from ensembench.project.tools import ask_git, dvc, git
from ensembench.store.files import replacing, write_bytes
from ensembench.store.layout import Layout

LOCK = Path("dvc.lock")
IGNORE = Path(".gitignore")
CONFLICT = re.compile(
    rb"^<{7}[^\n]*\n(.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\r?\n(.*?)^>{7}[^\n]*\n", re.MULTILINE | re.DOTALL
)
ABSENT = object()


class _ClashError(Exception):
    """The two sides changed one value in different ways."""


def merge(cores: int | None = None) -> str:
    """Returns what to tell the user."""
    ours, theirs = _sides()
    versions = (ask_git("merge-base", ours, theirs) or "").strip(), ours, theirs
    for path in _conflicted():
        if _has_markers(path) and (path in (IGNORE, PIPELINE) or _is_study(path, versions)):
            _keep_both(path, versions)
            if not _has_markers(path):
                git("add", "--", str(path))
    if open_files := [str(path) for path in _conflicted() if _has_markers(path) and not _is_generated(path)]:
        raise UserError(
            f"Settle the conflicts in {listed(open_files)}, and then run `ensembench merge` again."
        )
    base, mine, other = (_read(LOCK, version).get("stages", {}) for version in versions)
    if _has_markers(LOCK):
        stages = other | {name: own for name, own in mine.items() if own != base.get(name)}
        _write(LOCK, {"schema": "2.0", "stages": stages})
    _get_changed_data(ours)
    studies = {name: path for name, path in tracked_studies().items() if mine.get(name) != other.get(name)}
    settled, gained = [LOCK, PIPELINE, IGNORE, LINKS], 0
    for name, config in studies.items():
        layout = Layout(load_study([config]).name)
        gained += sum(_unite(layout, side) for side, held in ((ours, mine), (theirs, other)) if name in held)
        settled += [config, *(generated := [layout.report / file for file in IN_GIT])]
        for path in generated:
            path.unlink(missing_ok=True)
        run_study(config, cores)
        dvc("commit", "--force", "--quiet", name)
    git("add", "--", *(str(path) for path in settled if path.exists()))
    left = [str(path) for path in _conflicted()]
    finish = f"Run `git add` on {listed(left)}. Then commit" if left else "Now commit"
    return f"United both sides' results, which added {counted(gained, 'file')}. {finish}, and run `dvc push`."


def _sides() -> tuple[str, str]:
    """The two commits of a merge, a rebase or a cherry-pick that is under way, or of a merge just made."""
    for ours, theirs in (
        *(("HEAD", f"{step}_HEAD") for step in ("MERGE", "CHERRY_PICK", "REBASE")),
        ("HEAD^1", "HEAD^2"),
    ):
        if commit := ask_git("rev-parse", "--quiet", "--verify", theirs):
            return git("rev-parse", ours).strip(), commit.strip()
    raise UserError("No git merge is under way here. Run `git merge` or `git pull` first, and then this.")


def _conflicted() -> list[Path]:
    names = git("diff", "--name-only", "--diff-filter=U", "--relative", "-z").split("\0")
    return [Path(name) for name in dict.fromkeys(names) if name]


def _has_markers(path: Path) -> bool:
    return path.is_file() and bool(CONFLICT.search(path.read_bytes()))


def _is_study(path: Path, versions: tuple[str, ...]) -> bool:
    return is_study_file(path) and "datasets" in _read(path, versions[-1])


def _is_generated(path: Path) -> bool:
    return path == LOCK or (path.name in IN_GIT and path.parent == Layout(path.parent.name).report)


def _read(path: Path, version: str) -> Any:
    text = ask_git("show", f"{version}:./{path.as_posix()}") if version else None
    return parse_yaml((text or "").encode(errors="surrogateescape")) or {}


def _write(path: Path, content: Any) -> None:
    text = io.BytesIO()
    YAML().dump(content, text)
    write_bytes(path, text.getvalue())


def _keep_both(path: Path, versions: tuple[str, ...]) -> None:
    """Keep the lines of both sides, if they then say just what the two changes add up to."""
    both = CONFLICT.sub(rb"\1\2", path.read_bytes())
    if path == IGNORE:
        write_bytes(path, both)
        return
    with suppress(_ClashError):
        expected = _combined(*(_read(path, version) for version in versions))
        with suppress(UserError):
            if parse_yaml(both) == expected:
                write_bytes(path, both)
                return
        if path == PIPELINE:  # Two new stages share so many lines that git interleaves them.
            _write(path, expected)


def _combined(base: Any, ours: Any, theirs: Any) -> Any:
    if ours in (theirs, base):
        return theirs
    if theirs == base:
        return ours
    if isinstance(ours, list) and isinstance(theirs, list) and isinstance(base, list):
        kept = [item for item in ours if item in theirs or item not in base]
        return kept + [item for item in theirs if item not in ours and item not in base]
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        raise _ClashError
    sides = (base if isinstance(base, dict) else {}, ours, theirs)
    values = {key: _combined(*(side.get(key, ABSENT) for side in sides)) for key in ours | theirs}
    return {key: value for key, value in values.items() if value is not ABSENT}


def _get_changed_data(ours: str) -> None:
    changed = git("diff", "--name-only", "--diff-filter=AM", "--relative", "-z", ours, "--", "*.dvc")
    if files := list(filter(None, changed.split("\0"))):
        with suppress(UserError):  # With no remote, the cache may still have them.
            dvc("fetch", "--quiet", *files)
        dvc("checkout", *files)


def _unite(layout: Layout, version: str) -> int:
    """Copy in the results and downloads that a commit has and this folder lacks. Returns how many.

    A result's path holds a digest of what made it, so the two sides never disagree on a path.
    """
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc_data.index import DataIndexDirError

    count = 0
    try:
        stored = DVCFileSystem(str(Path.cwd()), rev=version)
        for folder in (layout.results, layout.raw):
            for name in stored.find(f"/{folder.as_posix()}"):
                path = Path(name.lstrip("/"))
                if path.is_relative_to(folder) and ".." not in path.parts and not path.exists():
                    with replacing(path) as temporary:
                        stored.get_file(name, str(temporary))
                    count += 1
    except (DvcException, DataIndexDirError, FileNotFoundError) as error:
        raise UserError(
            f"The results of {layout.study} at commit {version[:8]} are neither here nor on the DVC remote "
            f"({error}). Have their author run `dvc push`, and then run `ensembench merge` again."
        ) from error
    return count
