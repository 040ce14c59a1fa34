"""The code and the libraries' versions that go into a key, found without importing either."""

import sys
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path

from ensembench.errors import UserError
from ensembench.store import user_code
from ensembench.store.files import digest, file_sha256
from ensembench.store.outline import ON_IMPORT, Outline, Piece, read_outline, source_digest

PACKAGE = Path(__file__).parents[1]
DISTRIBUTIONS = {"sklearn": ("scikit-learn",), "arff": ("liac-arff",), "xgboost": ("xgboost-cpu", "xgboost")}
BUILT_ON = {"sklearn": ("numpy", "scipy"), "scipy": ("numpy",)}
PLUMBING = ("pydantic", "pydantic_core", "ruamel", "joblib", "threadpoolctl", "tqdm", "psutil", "filelock")
"""Libraries that change no result."""
INERT = tuple(
    f"ensembench.{name}." for name in ("store.archive", "store.files", "store.retry", "config.costs")
)
"""Our own code that changes no result."""

Watch = tuple[tuple[str, int, int], ...]
"""Files with the time and size that they had when they were digested."""


@dataclass(frozen=True)
class Fingerprint:
    code: str
    versions: dict[str, str]
    watch: Watch = ()
    import_paths: tuple[str, ...] = ()
    """Those that lead to the user's own code."""
    user_files: tuple[Path, ...] = ()

    def key(self, *parts: object) -> str:
        return digest(self.code, self.versions, *parts)

    def with_files(self, files: Iterable[tuple[str, Watch]]) -> "Fingerprint":
        """Covering some data files too, each given by its digest and what to watch."""
        files = list(files)
        watched = (*self.watch, *(seen for _, own in files for seen in own))
        return replace(self, code=digest(self.code, [content for content, _ in files]), watch=watched)


def watch(paths: Iterable[Path]) -> Watch:
    return tuple((str(path), (status := path.stat()).st_mtime_ns, status.st_size) for path in paths)


def require_unchanged(watched: Watch) -> None:
    """A result made from a file that changed after planning would land under the old file's key."""
    for seen in watched:
        path = Path(seen[0])
        if not path.exists() or watch([path])[0] != seen:
            raise UserError(
                f"{path} changed during the run. Run the same command again; finished work is kept."
            )


class Fingerprints:
    """Remembers what it has read, so that one run sees one state of each file."""

    def __init__(self) -> None:
        self.data_file = cache(self._data_file)
        self.user_file = cache(self._user_file)
        self._module = cache(self._read_module)
        self._of = cache(self._make)

    def of(
        self, step: Callable[..., object], paths: Iterable[str] = (), unused: Set[str] = frozenset()
    ) -> Fingerprint:
        """All that `step` and the import `paths` refer to, however indirectly.

        A method, a branch or an entry of a table that only `unused` names select is left out, unless the code
        that is reached spells such a name itself.
        """
        return self._of(f"{step.__module__}.{step.__name__}", tuple(sorted(set(paths))), frozenset(unused))

    def _data_file(self, path: Path) -> tuple[str, Watch]:
        before = watch([path])
        return file_sha256(path), before

    def _user_file(self, path: Path) -> tuple[str, Watch]:
        if not path.is_file():
            return "", ()
        before = watch([path])
        return source_digest(path.read_bytes()), before

    @cached_property
    def _modules(self) -> dict[str, Path]:
        return {
            ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
            for path in PACKAGE.rglob("*.py")
        }

    def _read_module(self, name: str) -> tuple[Outline, Watch] | None:
        if (path := self._modules.get(name)) is None:
            return None
        before = watch([path])
        return read_outline(path, name), before

    def _make(self, step: str, paths: tuple[str, ...], unused: frozenset[str]) -> Fingerprint:
        ours = [path for path in paths if path.startswith("ensembench.")]
        found = {
            path: user_code.follow(path) for path in paths if path not in ours or user_code.is_object(path)
        }
        files = tuple(dict.fromkeys(file for own, _ in found.values() for file in own))
        libraries = set[str]().union(*(used for _, used in found.values()))
        reach = _Reach(self._module, unused - libraries)
        reach.follow([step, *ours])
        libraries |= reach.libraries
        libraries |= {under for library in libraries for under in BUILT_ON.get(library, ())}
        libraries -= {*PLUMBING, *sys.stdlib_module_names, "ensembench"}
        sources = [self.user_file(file) for file in files]
        return Fingerprint(
            digest(reach.digests(), [content for content, _ in sources]),
            {DISTRIBUTIONS.get(name, (name,))[-1]: _version(name) for name in sorted(libraries)},
            (*reach.watch, *(seen for _, watched in sources for seen in watched)),
            tuple(path for path, (own, _) in found.items() if own),
            files,
        )


class _Reach:
    """The pieces of our code that some definitions can run."""

    def __init__(self, module: Callable[[str], tuple[Outline, Watch] | None], unused: Set[str]) -> None:
        self.libraries: set[str] = set()
        self.watch: dict[tuple[str, int, int], None] = {}
        self._module, self._unused = module, set(unused)
        self._attributes: set[str] = set()
        self._seen: set[str] = set()
        self._definitions: dict[tuple[str, str], tuple[list[Piece], set[int]]] = {}

    def follow(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._enter(path)
        grew = True
        while grew:
            grew = False
            for pieces, reached in list(self._definitions.values()):
                for number, piece in enumerate(pieces if len(reached) <= len(pieces) else ()):
                    if number not in reached and piece.parent in reached and self._can_run(piece):
                        reached.add(number)
                        self._take(piece)
                        grew = True

    def digests(self) -> list[list[str]]:
        found = (
            [piece.digest for number, piece in enumerate(pieces) if number in reached and piece.digest]
            for pieces, reached in self._definitions.values()
        )
        return sorted(filter(None, found))

    def _can_run(self, piece: Piece) -> bool:
        if piece.method:
            return piece.method in self._attributes and piece.method not in self._unused
        return not piece.cases or not self._unused.issuperset(piece.cases)

    def _take(self, piece: Piece) -> None:
        self._attributes.update(piece.attributes, piece.texts)
        self._unused.difference_update(piece.texts)
        self.libraries.update(path.partition(".")[0] for path in piece.references)
        for path in (*piece.references, *piece.types, *piece.texts):
            if path.startswith("ensembench.") and path not in self._seen:
                self._seen.add(path)
                self._enter(path.replace(":", "."))

    def _enter(self, path: str) -> None:
        """Take up the definition that a path names, or all of a module that is used as a whole."""
        module, name = path, None
        while (found := self._module(module)) is None:
            module, _, name = module.rpartition(".")
        if f"{module}.".startswith(INERT):
            return
        outline, watched = found
        self.watch[watched[0]] = None
        for own in outline if name is None else outline.keys() & {name, ON_IMPORT}:
            self._definitions.setdefault((module, own), (outline[own], {-1}))


@cache
def _version(module: str) -> str:
    def installed(names: Iterable[str]) -> str:
        return next((found.version for name in names for found in metadata.distributions(name=name)), "")

    version = installed(DISTRIBUTIONS.get(module, (module,)))
    if version or user_code.find_top(module) is None:
        return version
    return installed(_distributions().get(module, ()))


_distributions = cache(metadata.packages_distributions)
