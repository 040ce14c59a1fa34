"""Finding the source that some classes and functions need, and nothing else.

Of ensembench only the definitions that they reach by name are kept, so an export does not need the
libraries that read studies or run workflows. A module of the user's own is kept whole.
"""

import ast
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path

Definition = tuple[str, str]
"""A module, and a name in it."""
EVERYTHING = "*"
READ_BY_DATACLASSES = ("typing", "dataclasses")
"""A dataclass looks up `ClassVar` and `InitVar` in its module, though only annotations name them."""


@dataclass(frozen=True)
class Sources:
    modules: dict[str, str]
    libraries: frozenset[str]
    """What loading imports from elsewhere, by top-level name."""


def sources_of(definitions: Iterable[Definition]) -> Sources:
    roots = list(definitions)
    parsed, defined_by, is_carried = cache(_statements), cache(_defined_by), cache(_is_carried)
    kept = defaultdict[str, set[int]](set)
    pending, seen = list(roots), set[Definition]()
    while pending:
        module, name = definition = pending.pop()
        if definition in seen or not is_carried(module):
            continue
        seen.add(definition)
        statements, positions = parsed(module), kept[module]
        if parent := module.rpartition(".")[0]:
            pending.append((parent, ""))
        is_whole = name == EVERYTHING or not _is_ours(module)
        for position, statement in enumerate(statements):
            is_needed = (
                name in defined_by(statement) or getattr(statement, "module", "") in READ_BY_DATACLASSES
            )
            if position not in positions and (is_whole or is_needed):
                positions.add(position)
                pending += _needs(statement, module, statements)
    bodies = {module: [parsed(module)[position] for position in sorted(own)] for module, own in kept.items()}
    modules = {
        module: "from __future__ import annotations\n" * _is_ours(module) + ast.unparse(ast.Module(body, []))
        for module, body in sorted(bodies.items())
    }
    return Sources(modules, _libraries({module for module, _ in roots}, bodies))


def _is_carried(module: str) -> bool:
    """Whether a module is ours or the user's, rather than something that pip or Python installed."""
    spec = _spec(module)
    if spec is None or _is_ours(module):
        return spec is not None
    top = _spec(module.partition(".")[0])
    assert top is not None
    if not (spec.origin or ".py").endswith(".py"):
        return False
    return not any(
        _holds_libraries(Path(own).parent) for own in top.submodule_search_locations or [str(top.origin)]
    )


@cache
def _holds_libraries(folder: Path) -> bool:
    """pip leaves a record beside what it installs, wherever that is."""
    return folder == Path(sysconfig.get_path("stdlib")) or any(folder.glob("*.dist-info"))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "ensembench"


def _spec(module: str) -> ModuleSpec | None:
    """Unlike `find_spec`, this imports no parent package."""
    parent = module.rpartition(".")[0]
    if not parent:
        if module in sys.modules:
            return None if module == "__main__" else getattr(sys.modules[module], "__spec__", None)
        return find_spec(module)
    folders = spec.submodule_search_locations if (spec := _spec(parent)) else None
    # By its last name, since a folder without `__init__.py` would be looked for in its imported parent.
    return PathFinder.find_spec(module.rpartition(".")[2], list(folders)) if folders else None


def _statements(module: str) -> list[ast.stmt]:
    """A module's statements, with every import absolute and each at the top level of a single name."""
    spec = _spec(module)
    assert spec is not None
    tree = ast.parse(decode_source(Path(spec.origin).read_bytes()) if spec.origin else "")
    package = module if spec.submodule_search_locations is not None else module.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            node.module, node.level = resolve_name("." * node.level + (node.module or ""), package), 0
    statements: list[ast.stmt] = []
    for statement in tree.body:
        if isinstance(statement, ast.ImportFrom):
            statements += [ast.ImportFrom(statement.module, [alias], 0) for alias in statement.names]
        elif isinstance(statement, ast.Import):
            statements += [ast.Import([alias]) for alias in statement.names]
        else:
            statements.append(statement)
    return statements


def _walk(node: ast.AST, into_functions: bool = True) -> Iterator[ast.AST]:
    """The nodes that can run, which annotations never do."""
    yield node
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children: list[ast.AST] = [node.test, *node.orelse]
    elif into_functions or not isinstance(node, ast.FunctionDef):
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        children = [child for child in ast.iter_child_nodes(node) if child is not annotation]
    else:
        children = []
    for child in children:
        yield from _walk(child, into_functions)


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = list(_walk(statement))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    # What binds no name, such as TABLE.update(...), belongs to the names that it uses.
    return bound or {node.id for node in names}


def _needs(statement: ast.stmt, module: str, statements: list[ast.stmt]) -> Iterator[Definition]:
    for node in _walk(statement):
        if isinstance(node, ast.Name):
            yield module, node.id
        elif isinstance(node, ast.Import):
            yield from ((alias.name, EVERYTHING) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield str(node.module), alias.name
                if _is_carried(imported := f"{node.module}.{alias.name}"):
                    yield imported, ""
                    yield from (
                        (imported, own) for own in _attributes(alias.asname or alias.name, statements)
                    )


def _attributes(name: str, statements: list[ast.stmt]) -> set[str]:
    """What a module takes from another that it imports by name."""
    nodes = [node for statement in statements for node in _walk(statement)]
    taken = {node.value: node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return {taken.get(node, EVERYTHING) for node in nodes if isinstance(node, ast.Name) and node.id == name}


def _libraries(roots: set[str], bodies: dict[str, list[ast.stmt]]) -> frozenset[str]:
    """Our functions import only what fitting needs, or a library whose objects the model holds anyway."""
    pending, imported = list(roots), set[str]()
    while pending:
        if (module := pending.pop()) in imported:
            continue
        imported.add(module)
        for statement in bodies.get(module, ()):
            for node in _walk(statement, into_functions=not _is_ours(module)):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    pending += [prefix + alias.name for alias in node.names] + [prefix[:-1]] * bool(prefix)
    return frozenset({name.partition(".")[0] for name in imported} - bodies.keys() - sys.stdlib_module_names)
