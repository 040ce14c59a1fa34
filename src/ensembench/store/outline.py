"""What a Python file defines, and what each definition refers to, read without importing it."""

import ast
import contextlib
import hashlib
import json
import re
from dataclasses import astuple, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ensembench.store.files import write_bytes

ON_IMPORT = ""
"""Stands for the name of the statements that run whenever the module is imported."""
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass
class Piece:
    """A definition, or a part of one that only some callers run."""

    cases: list[str] = field(default_factory=list)
    """For a branch or an entry of a table: the texts that select it."""
    method: str = ""
    digest: str = ""
    references: list[str] = field(default_factory=list)
    """Import paths."""
    types: list[str] = field(default_factory=list)
    """Import paths in annotations, which tell whose methods it may call."""
    attributes: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    parent: int = -1
    """The position of the piece that holds it, among its definition's."""


Outline = dict[str, list[Piece]]


def read_outline(path: Path, module: str) -> Outline:
    """Kept beside the bytecode, since parsing the package would add half a second to every command."""
    source = path.read_bytes()
    version = hashlib.sha256(_own_source() + source).hexdigest()
    kept = path.parent / "__pycache__" / f"{path.stem}.outline.json"
    with contextlib.suppress(OSError, ValueError):
        kept_version, rows = json.loads(kept.read_bytes())
        if kept_version == version:
            return {name: [Piece(*row) for row in pieces] for name, pieces in rows.items()}
    outline = _Reader(ast.parse(source), module).outline
    with contextlib.suppress(OSError):
        rows = {name: list(map(astuple, pieces)) for name, pieces in outline.items()}
        write_bytes(kept, json.dumps([version, rows]).encode())
    return outline


def source_digest(source: bytes) -> str:
    """Of a whole file, without its comments, docstrings and layout."""
    with contextlib.suppress(SyntaxError, ValueError):
        source = repr(_Syntax().plain(ast.parse(source))).encode()
    return hashlib.sha256(source).hexdigest()[:16]


@cache
def _own_source() -> bytes:
    return Path(__file__).read_bytes()


class _Syntax:
    """A syntax tree as lists. `ast.dump` differs between versions of Python, mostly by empty fields."""

    def plain(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.plain(item) for item in node if not self.is_left_out(item)]
        if isinstance(node, ast.Constant):
            return ascii(node.value)
        if isinstance(node, ast.JoinedStr):
            return [self.plain(part) for part in node.values if getattr(part, "value", None) != ""]
        if not isinstance(node, ast.AST):
            return node
        fields = ((name, self.plain_field(name, value)) for name, value in sorted(ast.iter_fields(node)))
        return [type(node).__name__, *((name, value) for name, value in fields if value not in (None, []))]

    def plain_field(self, name: str, value: Any) -> Any:
        return self.plain(value)

    def is_left_out(self, node: Any) -> bool:
        return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class _Reader(_Syntax):
    def __init__(self, tree: ast.Module, module: str) -> None:
        self.outline: Outline = {}
        self._module = module
        self._paths: dict[str, str] = {}
        self._pieces: list[Piece] = []
        self._current = -1
        self._is_comparing = False
        self._scopes: list[set[str]] = []
        statements = [(name, node) for node in tree.body for name in self._bound_by(node)]
        for name, node in statements:
            self._pieces = self.outline.setdefault(name, [])
            self._add(node)
        for name, path in self._paths.items():
            self.outline.setdefault(name, [Piece(references=[path])])
        for name, node in statements:
            # A decorator of ours may enter the definition in a table, where no reference shows it.
            for decorator in getattr(node, "decorator_list", ()):
                if self._paths.get(re.split(r"\W", ast.unparse(decorator))[0], "").startswith("ensembench."):
                    entry = Piece(cases=[name], references=[f"{module}.{name}"])
                    self.outline.setdefault(ON_IMPORT, []).append(entry)

    def _bound_by(self, node: ast.stmt) -> list[str]:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            self._paths |= {name: path for own in node.body for name, path in _imported(own).items()}
            return []
        if isinstance(node, ast.Import | ast.ImportFrom) or self.is_left_out(node):
            self._paths |= _imported(node)
            return []
        names = [node.name] if isinstance(node, Definition) else []
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found = (own for target in targets for own in ast.walk(target))
            names = [own.id for own in found if isinstance(own, ast.Name)]
        self._paths |= {name: f"{self._module}.{name}" for name in names}
        return names or [ON_IMPORT]

    def _add(self, node: Any, cases: list[str] | None = None, method: str = "") -> None:
        piece = Piece(cases or [], method, parent=self._current)
        self._current = len(self._pieces)
        self._pieces.append(piece)
        content = [piece.cases, self.plain(node)]
        # Where one of our definitions lives does not matter, but which one a name stands for does.
        meant = [own.rpartition(".")[2] if own.startswith("ensembench.") else own for own in piece.references]
        piece.digest = hashlib.sha256(repr([content, meant]).encode()).hexdigest()[:16]
        for found in (piece.references, piece.types, piece.attributes, piece.texts):
            found[:] = dict.fromkeys(found)
        self._current = piece.parent

    def plain(self, node: Any) -> Any:
        piece = self._pieces[self._current]
        match node:
            case ast.Import() | ast.ImportFrom():
                piece.references += _imported(node).values()
                return None
            case ast.Name(id=name, ctx=ast.Load()) if self._is_global(name):
                piece.references.append(self._paths[name])
            case ast.Attribute(value=ast.Name(id=name), attr=attribute) if self._is_global(name):
                piece.references.append(f"{self._paths[name]}.{attribute}")
                piece.attributes.append(attribute)
                return [name, attribute]
            case ast.Attribute(attr=attribute):
                piece.attributes.append(attribute)
            case ast.Constant(value=str(text)) if not self._is_comparing and " " not in text:
                piece.texts.append(text)
            case ast.Compare() | ast.Call() | ast.Subscript() if _only_compares(node) != self._is_comparing:
                self._is_comparing = not self._is_comparing
                content = super().plain(node)
                self._is_comparing = not self._is_comparing
                return content
            case ast.If() if texts := _required_by(node.test):
                self._add(node.body, texts)
                return ["If", self.plain(node.test), self.plain(node.orelse)]
            case ast.Match():
                return ["Match", self.plain(node.subject), self._without_cases(node.cases)]
            case ast.Assign(value=ast.Dict() as table) | ast.AnnAssign(value=ast.Dict() as table) if (
                not self._scopes
            ):
                entries = list(zip(table.keys, table.values, strict=True))
                for key, value in (entry for entry in entries if _texts(entry[0])):
                    self._add(value, _texts(key))
                others = [list(entry) for entry in entries if not _texts(entry[0])]
                return [
                    self.plain(getattr(node, "targets", None) or getattr(node, "target", None)),
                    self.plain(others),
                ]
            case ast.FunctionDef() | ast.Lambda() | ast.ListComp() | ast.GeneratorExp() | ast.DictComp():
                self._scopes.append(_locals_of(node))
                content = super().plain(node)
                self._scopes.pop()
                return content
            case ast.ClassDef() if self._is_plain_data(node):
                methods = [own for own in node.body if isinstance(own, ast.FunctionDef)]
                methods = [own for own in methods if not own.name.startswith("__")]
                for method in methods:
                    self._add(method, method=method.name)
                rest = [own for own in node.body if own not in methods]
                return [node.name, self.plain([*node.decorator_list, *node.bases, *rest])]
        return super().plain(node)

    def plain_field(self, name: str, value: Any) -> Any:
        if name not in ("annotation", "returns") or value is None:
            return self.plain(value)
        for first, rest in re.findall(r"(\w+)([\w.]*)", ast.unparse(value)):
            if first in self._paths:
                self._pieces[self._current].types.append(self._paths[first] + rest)
        return None

    def _is_global(self, name: str) -> bool:
        return name in self._paths and not any(name in scope for scope in self._scopes)

    def _without_cases(self, cases: list[ast.match_case]) -> Any:
        others = []
        for case in cases:
            if texts := _texts(case.pattern):
                self._add([case.guard, *case.body], texts)
            else:
                others.append(case)
        return self.plain(others)

    def _is_plain_data(self, node: ast.ClassDef) -> bool:
        """Whether only our own code calls its methods, and so by name."""
        decorated = any("dataclass" in ast.unparse(own) for own in node.decorator_list)
        return (decorated and not node.bases) or self._module.startswith("ensembench.config.")


def _locals_of(scope: ast.AST) -> set[str]:
    """Names that hide the module's own. Those that a default or a loop's source also reads do not count."""
    bound, outer, waiting = set(), set[str](), list(ast.iter_child_nodes(scope))
    while waiting:
        match node := waiting.pop():
            case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()):
                bound.add(name)
            case ast.Global(names=names):
                outer.update(names)
            case ast.arguments() | ast.comprehension():
                early = (
                    [node.iter]
                    if isinstance(node, ast.comprehension)
                    else [*node.defaults, *node.kw_defaults]
                )
                outer.update(
                    own.id for part in early if part for own in ast.walk(part) if isinstance(own, ast.Name)
                )
        if not isinstance(
            node, Definition | ast.Lambda | ast.ListComp | ast.GeneratorExp | ast.DictComp | ast.SetComp
        ):
            waiting += ast.iter_child_nodes(node)
    return bound - outer


def _only_compares(node: ast.AST) -> bool:
    """A text that is only compared with selects no case."""
    match node:
        case ast.Compare() | ast.Subscript(value=ast.Name(id="Literal")):
            return True
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith")


def _required_by(test: ast.expr) -> list[str]:
    """The texts of which a condition needs one, where it has the form `x == "a"` or `x in ("a", "b")`."""
    match test:
        case ast.Compare(ops=[ast.Eq() | ast.In()], comparators=[right]):
            return _texts(right)
        case ast.BoolOp(op=ast.And(), values=parts):
            return next(filter(None, map(_required_by, parts)), [])
    return []


def _imported(node: ast.stmt) -> dict[str, str]:
    match node:
        case ast.Import(names=aliases):
            return {
                own.asname or own.name.partition(".")[0]: own.name if own.asname else own.name.split(".")[0]
                for own in aliases
            }
        case ast.ImportFrom(module=module, names=aliases):
            return {own.asname or own.name: f"{module}.{own.name}" for own in aliases}
    return {}


def _texts(node: ast.AST | None) -> list[str]:
    """The texts that a key, a pattern or a comparison's right side consists of. Empty if it has more."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.MatchValue(value=value):
            return _texts(value)
        case ast.Tuple(elts=parts) | ast.MatchOr(patterns=parts) if all(map(_texts, parts)):
            return [text for part in parts for text in _texts(part)]
    return []
