"""What every section of a study file shares."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from ensembench.errors import suggest

BASELINE = "baseline"
"""The name of the constant model that is part of every study."""
IMBALANCED_SHARE = 0.8
"""Where one class holds more of the rows, the audit says so."""
Role = Literal["baseline", "single", "learner", "combiner"]
"""`single` is one model, such as a tree or an SVM; `learner` an ensemble that is fitted as a whole,
such as a forest; `combiner` a vote or a stack of other models."""
Task = Literal["classification", "regression"]
AnalysisName = Literal["bias_variance", "learning_curve", "importance"]
ANALYSES: tuple[str, ...] = get_args(AnalysisName)


def invalid(place: str, message: str) -> PydanticCustomError:
    """A validation error at `place`, counted from the section that raises it."""
    return PydanticCustomError("setting", "{message}", {"place": place, "message": message})


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise invalid(str(key), f"there is no such setting. {suggest(key, cls.model_fields)}")
        return given
