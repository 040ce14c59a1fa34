"""The array type of stored dataclasses."""

from typing import Annotated, Any

from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

# The store rebuilds dataclasses through pydantic, which must hand arrays on untouched.
Array = Annotated[NDArray[Any], GetPydanticSchema(lambda *_: core_schema.any_schema())]
