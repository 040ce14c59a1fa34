"""The code that opens an export. The file holds this source and runs it, so it needs only Python.

An export carries the source of the modules that its model uses. They become a package of their own, named
after their digest, which meets neither an installed ensembench nor an export of another release.
"""

import builtins
import io
import pickle
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Importer:
    def __init__(self, package: str, sources: dict[str, str]) -> None:
        self.package, self.sources = package, sources

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, module = name.partition(".")
        if package != self.package or (module and module not in self.sources):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.partition(".")[2]
        module.__file__ = name.replace(".", "/") + ".py"
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self.import_own}
        exec(compile(self.sources.get(name, ""), module.__file__, "exec"), vars(module))

    def import_own(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if not level and name.partition(".")[0] in self.sources:
            globals, level = {"__package__": self.package}, 1
        return __import__(name, globals, locals, fromlist, level)


def load(package: str, sources: dict[str, str], payload: bytes) -> Any:
    if package not in sys.modules:
        sys.meta_path.insert(0, Importer(package, sources))

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(f"{package}.{module}" if module in sources else module, name)

    kind, state = Unpickler(io.BytesIO(payload)).load()
    model = kind.__new__(kind)
    vars(model).update(state)
    return model
