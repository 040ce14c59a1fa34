"""The array type of stored dataclasses."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    # The store rebuilds dataclasses through pydantic, which then hands arrays on untouched,
    # and planning can import those dataclasses without loading NumPy.
    Array = Any
