"""Finding the user's own Python files, and telling them from installed libraries."""

import ast
import pickletools
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

OUR_LIBRARIES = {
    *("ensembench", "snakemake", "dvc", "numpy", "scipy", "pandas", "pyarrow", "matplotlib", "joblib"),
    *("sklearn", "xgboost", "lightgbm", "catboost"),
}
OBJECTS = "ensembench.store.objects."
_NOT_THE_USERS = (sysconfig.get_path("stdlib") + "/", str(Path(__file__).parents[1]) + "/")


def is_users(file: str) -> bool:
    return not (file.startswith(_NOT_THE_USERS) or "/site-packages/" in file or "/dist-packages/" in file)


def is_object(path: str) -> bool:
    """Whether an import path names something that was given in Python, and is kept as a pickle."""
    return path.startswith(OBJECTS)


def lies_in_project(path: str) -> bool:
    """Whether an import path that the study names starts in the working directory.

    Such a name is the user's even where Python has a module of that name, as it has `code`.
    """
    top = path.partition(".")[0]
    spec = None if top in OUR_LIBRARIES else PathFinder.find_spec(top, [str(Path.cwd())])
    return spec is not None and any(_files_along(spec, path))


def shadowing_files() -> list[str]:
    """Files in the working directory that would hide a library from Python started there."""
    return sorted(
        file.name for file in Path().glob("*.py") if file.stem in OUR_LIBRARIES | sys.stdlib_module_names
    )


def find_top(name: str) -> ModuleSpec | None:
    """As a worker finds it: the working directory comes last, and an editable install may need a hook."""
    others = [folder for folder in sys.path if Path(folder).absolute() != Path.cwd()]
    return PathFinder.find_spec(name, [*others, str(Path.cwd())]) or next(
        filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None
    )


def follow(path: str) -> tuple[list[Path], set[str]]:
    """The user's files that an import path leads to by `import` statements, and the libraries they use."""
    own_top = path.partition(".")[0] if lies_in_project(path) else None
    files: dict[Path, None] = {}
    libraries: set[str] = set()
    waiting = [path]
    if is_object(path) and (pickled := Path("config/objects", f"{path.split('.')[-2]}.pickle")).is_file():
        files[pickled] = None
        texts = {text for _, text, _ in pickletools.genops(pickled.read_bytes()) if isinstance(text, str)}
        waiting = [
            text for text in sorted(texts) if (top := text.split(".")[0]).isidentifier() and find_top(top)
        ]
    while waiting:
        top = (dotted := waiting.pop()).partition(".")[0]
        if top != own_top and (top in sys.stdlib_module_names or top in OUR_LIBRARIES):
            libraries.add(top)
            continue
        spec = PathFinder.find_spec(top, [str(Path.cwd())]) if top == own_top else find_top(top)
        found = list(_files_along(spec, dotted))
        if not found or not is_users(str(found[0][0])):
            libraries.add(top)
            continue
        for file, package in found:
            if file not in files:
                files[file] = None
                waiting += _imports(file, package)
    return list(files), libraries


def _files_along(spec: ModuleSpec | None, dotted: str) -> Iterator[tuple[Path, list[str]]]:
    """The file of each package and module along an import path, with the package that it belongs to."""
    names = dotted.split(".")
    for depth in range(1, len(names) + 1):
        if spec is None:
            return
        folders = list(spec.submodule_search_locations or ())
        if spec.has_location and spec.origin:
            yield Path(spec.origin), names[: depth if folders else depth - 1]
        spec = PathFinder.find_spec(names[depth], folders) if folders and depth < len(names) else None


def _imports(file: Path, package: list[str]) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # A compiled module has no imports to read, and a broken one is reported when it is imported.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) - node.level + 1] if node.level else []
            yield from (".".join(filter(None, [*above, node.module, alias.name])) for alias in node.names)
