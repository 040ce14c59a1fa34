"""Digests of code, and versions of libraries, found without importing either."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from itertools import takewhile
from pathlib import Path

from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.recipes import Recipe
from ensembench.errors import UserError
from ensembench.store.files import digest, file_sha256

PACKAGE = Path(__file__).parents[1]
DISTRIBUTIONS = {"sklearn": ("scikit-learn",), "arff": ("liac-arff",), "xgboost": ("xgboost-cpu", "xgboost")}
NUMERICAL = ("numpy", "scipy", "sklearn")

Watch = tuple[tuple[str, int, int], ...]
"""Files with the time and size that they had when they were digested."""


@dataclass(frozen=True)
class Fingerprint:
    code: str
    versions: dict[str, str]
    watch: Watch

    def key(self, *parts: object) -> str:
        return digest(self.code, self.versions, *parts)


def watch(paths: Iterable[Path]) -> Watch:
    return tuple((str(path), (status := path.stat()).st_mtime_ns, status.st_size) for path in paths)


def require_unchanged(watched: Watch) -> None:
    """A result made from a file that changed after planning would land under the old file's key."""
    for entry in watched:
        path = Path(entry[0])
        if not path.exists() or watch([path])[0] != entry:
            raise UserError(
                f"{path} changed during the run. Run the same command again; finished work is kept."
            )


class Fingerprints:
    """Remembers what it has read, so that one run sees one state of each file."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[str, Watch]] = {}
        self._made: dict[tuple[tuple[str, ...], ...], Fingerprint] = {}
        self._versions: dict[str, str] = {}

    def data_file(self, path: Path) -> tuple[str, Watch]:
        if path not in self._files:
            before = watch([path])
            self._files[path] = file_sha256(path), before
        return self._files[path]

    def of(
        self, patterns: Iterable[str], libraries: Iterable[str] = (), paths: Iterable[str] = ()
    ) -> Fingerprint:
        """Our own files that match `patterns`, with `libraries` and whatever the import `paths` name."""
        request = tuple(patterns), tuple(libraries), tuple(paths)
        if request not in self._made:
            self._made[request] = self._make(*request)
        return self._made[request]

    def of_recipe(self, recipe: Recipe | None, *patterns: str) -> Fingerprint:
        parts = recipe.parts() if recipe else []
        families = [
            f"models/families/{name}.py" for name in sorted({"plain", *(part.family for part in parts)})
        ]
        imported = [part.estimator for part in parts] + [part.loss for part in parts if part.loss]
        shared = (
            "models/*.py",
            "config/named_params.py",
            "metrics/*.py",
            "store/outcomes.py",
            "features/*.py",
            "splits/plotted.py",
        )
        return self.of([*shared, *families, *patterns], NUMERICAL, imported)

    def own_files(self, paths: Iterable[str]) -> list[Path]:
        """The user's own source files behind some import paths."""
        own: dict[Path, None] = {}
        for path in paths:
            self._follow(path, set(), own)
        return list(own)

    def _make(
        self, patterns: tuple[str, ...], libraries: tuple[str, ...], paths: tuple[str, ...]
    ) -> Fingerprint:
        files = [file for pattern in patterns for file in sorted(PACKAGE.glob(pattern))]
        names, own = set(libraries), dict[Path, None]()
        for path in paths:
            self._follow(path, names, own)
        sources = [self._source(file) for file in [*files, *own]]
        return Fingerprint(
            digest([content for content, _ in sources]),
            {DISTRIBUTIONS.get(name, (name,))[-1]: self._version(name) for name in sorted(names)},
            tuple(entry for _, watched in sources for entry in watched),
        )

    def _source(self, path: Path) -> tuple[str, Watch]:
        if path not in self._files:
            before = watch([path])
            # Git may check the same code out with either line ending.
            self._files[path] = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest(), before
        return self._files[path]

    def _follow(self, dotted: str, libraries: set[str], own: dict[Path, None]) -> None:
        """Add the installed library that a name comes from, or the user's files and all that they import."""
        top = dotted.partition(".")[0]
        if top in sys.stdlib_module_names or top == "ensembench":
            return
        files = list(_module_files(dotted))
        if not files or {"site-packages", "dist-packages"} & set(files[0].parts):
            libraries.add(top)
            return
        for file in files:
            if file not in own:
                own[file] = None
                for imported in _imports(file):
                    self._follow(imported, libraries, own)

    def _version(self, module: str) -> str:
        if module not in self._versions:
            known = module in (*NUMERICAL, *(kind.library for kind in MODEL_KINDS.values()))
            self._versions[module] = _installed(DISTRIBUTIONS.get(module, (module,))) or (
                "" if known else _installed(self._distributions.get(module, ()))
            )
        return self._versions[module]

    @cached_property
    def _distributions(self) -> dict[str, list[str]]:
        return dict(metadata.packages_distributions())


def _installed(distributions: Iterable[str]) -> str:
    return next((found.version for name in distributions for found in metadata.distributions(name=name)), "")


def _module_files(dotted: str) -> Iterator[Path]:
    """The file of each package and module along an import path, as a worker would find them."""
    search: list[str] | None = None
    for name in dotted.split("."):
        if search is None:
            spec = PathFinder.find_spec(name, [str(Path.cwd()), *sys.path]) or _found_by_hook(name)
        else:
            spec = PathFinder.find_spec(name, search)
        if spec is None:
            return
        if spec.has_location and spec.origin:
            yield Path(spec.origin)
        search = list(spec.submodule_search_locations or ())


def _found_by_hook(name: str) -> ModuleSpec | None:
    """An editable install may be known only to an import hook."""
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def _imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # A compiled module has no imports to read, and a broken one is reported when it is imported.
    packages = [
        parent.name for parent in takewhile(lambda parent: (parent / "__init__.py").exists(), file.parents)
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = (packages or [file.parent.name])[node.level - 1 :][::-1] if node.level else []
            yield from (".".join(filter(None, [*above, node.module, alias.name])) for alias in node.names)
