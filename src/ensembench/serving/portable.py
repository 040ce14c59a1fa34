"""Pickling a model together with its source, so that it opens without ensembench.

Source rather than bytecode, which cloudpickle would store, since bytecode belongs to one version of Python.
"""

import hashlib
import inspect
import io
import sys
from dataclasses import dataclass, replace
from importlib.metadata import packages_distributions, version
from types import FunctionType
from typing import Any

import cloudpickle

from ensembench.serving import loader
from ensembench.serving.carried_code import Definition, sources_of

LOADER = "ensembench.serving.loader"
"""Where an export keeps the loader's source, among the others."""


@dataclass(frozen=True)
class Bundle:
    package: str
    sources: dict[str, str]
    payload: bytes
    libraries: frozenset[str] = frozenset()
    has_bytecode: bool = False
    """Whether it holds a lambda, or a class from a notebook, which only this version of Python opens."""

    def __reduce__(self) -> tuple[Any, ...]:
        given = {"package": self.package, "sources": self.sources, "payload": self.payload}
        return eval, (f"exec(sources[{LOADER!r}], globals()) or load(package, sources, payload)", {}, given)

    @property
    def users_modules(self) -> list[str]:
        return [name for name in self.sources if name.partition(".")[0] != "ensembench"]

    def holding(self, model: Any) -> "Bundle":
        """With a later state of the same model."""
        return replace(self, payload=cloudpickle.dumps((type(model), vars(model)), protocol=5))

    def load(self) -> Any:
        return loader.load(self.package, self.sources, self.payload)

    def requirements(self) -> dict[str, str]:
        """The version of each distribution that loading needs."""
        providers = packages_distributions()
        names = {
            name for library in {"joblib", "scipy", *self.libraries} for name in providers.get(library, ())
        }
        return {name: version(name) for name in sorted(names, key=str.lower)}


class _NotingPickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.named: set[Definition] = set()
        self.has_bytecode = False

    def reducer_override(self, obj: Any) -> Any:
        by_value = super().reducer_override(obj)
        if inspect.ismodule(obj):
            self.named.add((obj.__name__, ""))
        elif by_value is NotImplemented and callable(obj) and hasattr(obj, "__qualname__"):
            module = getattr(obj, "__module__", None) or "builtins"
            self.named.add((module, obj.__qualname__.partition(".")[0]))
        elif isinstance(obj, FunctionType):
            self.has_bytecode = True
        return by_value


def bundle(model: Any) -> Bundle:
    file = io.BytesIO()
    pickler = _NotingPickler(file)
    pickler.dump((type(model), vars(model)))
    package = __name__.partition(".")[0]
    if package != "ensembench":
        # This model was itself loaded from an export, whose sources it keeps.
        return Bundle(package, vars(sys.modules[package].__loader__)["sources"], file.getvalue())
    found = sources_of(pickler.named)
    sources = found.modules | {LOADER: inspect.getsource(loader)}
    digest = hashlib.sha256(repr(sources).encode()).hexdigest()[:12]
    return Bundle(f"ensembench_{digest}", sources, file.getvalue(), found.libraries, pickler.has_bytecode)
