"""Estimators, scorers and functions that were given in Python, kept as files that a study can name.

`save` gives an object an import path, `ensembench.store.objects.KEY.NAME`, so that the rest of ensembench
treats it as it does any user's code. The key changes when the object does, and its results with it.
"""

import copy
import hashlib
import io
import pickle
import re
import sys
from functools import cache
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import cloudpickle

from ensembench.errors import UserError
from ensembench.store.files import write_bytes

FOLDER = Path("config/objects")
KEY = re.compile(r"key_[0-9a-f]{16}")


def save(value: Any) -> str:
    """Returns its import path."""
    name = name_of(value)
    module = sys.modules.get(getattr(value, "__module__", ""))
    if module and module.__name__ != "__main__" and getattr(module, name, None) is value:
        return f"{module.__name__}.{name}"
    try:
        essence = io.BytesIO()
        _EssencePickler(essence, protocol=5).dump((name, value))
        content = cloudpickle.dumps((name, value), protocol=5)
    except (TypeError, pickle.PicklingError) as error:
        raise UserError(f"{name} cannot be sent to the processes that fit: {error}.") from error
    key = f"key_{hashlib.sha256(essence.getvalue()).hexdigest()[:16]}"
    if not (path := FOLDER / f"{key}.pickle").exists():
        write_bytes(path, content)
    return f"{__name__}.{key}.{name}"


def name_of(value: Any) -> str:
    named = getattr(value, "_score_func", value)  # What `make_scorer` was given.
    name = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__))
    return f"neg_{name}" if getattr(value, "_sign", 1) == -1 else name


class _EssencePickler(cloudpickle.Pickler):
    """Leaves out what differs when a notebook defines the same code again: its place, and a class's id."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):
            return tuple, ((obj.co_code, obj.co_consts, obj.co_names, obj.co_varnames),)
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented and len(reduced) > 2:
            members = {name: own for name, own in reduced[2][0].items() if name != "__firstlineno__"}
            return tuple, ((obj.__name__, obj.__bases__),), members
        return reduced


@cache
def _load(path: Path) -> SimpleNamespace:
    if not path.is_file():
        raise ImportError(f"{path} is not here. It holds an object that was given to `ensembench.run`.")
    name, value = pickle.loads(path.read_bytes())
    if isinstance(value, type) or not hasattr(value, "fit"):
        return SimpleNamespace(**{name: value})

    def make(**params: Any) -> Any:
        return copy.deepcopy(value).set_params(**params) if params else copy.deepcopy(value)

    return SimpleNamespace(**{name: make})


def __getattr__(key: str) -> SimpleNamespace:
    if not KEY.fullmatch(key):
        raise AttributeError(f"module {__name__!r} has no attribute {key!r}")
    return _load(FOLDER.absolute() / f"{key}.pickle")
