"""The door through which `joblib.load` opens a format 1 export. This module's path must never change.

Those files name their classes by the paths of release 0.2.0, and the first that they name is here. That
is the moment to give the unpickler at work, and no other, the classes of `format1` for all the rest.
"""

import pickle
import traceback
from typing import Any

from ensembench.errors import UserError
from ensembench.serving import format1


def __getattr__(name: str) -> type:
    if name not in ("Classifier", "Regressor"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
    # joblib's unpickler is the one that is written in Python, so it shows on the stack.
    unpickler = next((caller for caller in callers if isinstance(caller, pickle._Unpickler)), None)
    if unpickler is None:
        raise UserError("This model was exported by ensembench 0.2.0 or earlier. Open it with `joblib.load`.")
    find_class = unpickler.find_class

    def find_migrated(module: str, name: str) -> Any:
        is_old = module.startswith("ensembench.") and module != format1.__name__
        return getattr(format1, name) if is_old else find_class(module, name)

    vars(unpickler)["find_class"] = find_migrated
    return getattr(format1, name)
