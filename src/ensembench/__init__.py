"""Which ensemble is really best on your data, by how much, and at what cost.

>>> result = ensembench.run(frame, target="churned")
>>> result.leaderboard
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensembench.api.functions import load, run
    from ensembench.api.result import Result
    from ensembench.errors import UserError

__all__ = ["Result", "UserError", "load", "run"]
_HOMES = {
    "run": "api.functions",
    "load": "api.functions",
    "Result": "api.result",
    "UserError": "errors",
}


def __getattr__(name: str) -> Any:
    # The command line and Snakemake import this package on every call, and must not pay for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module 'ensembench' has no attribute {name!r}")
    return getattr(import_module(f"ensembench.{_HOMES[name]}"), name)
