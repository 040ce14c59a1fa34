"""Finding training rows inside a fitted model, including one whose kind does not say that it keeps them."""

import os
from pathlib import Path
from typing import Any

import cloudpickle

from ensembench.config.kinds import MODEL_KINDS
from ensembench.models.fitted import Fitted
from ensembench.serving.final import FinalModel

ROW_ATTRIBUTES = frozenset(["_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_"])
"""Where scikit-learn's neighbours, kernel methods and imputers keep all of the rows, or some."""


def members_with_rows(final: FinalModel) -> list[str]:
    own_kinds = {name: member for name, member in final.members.items() if member.kind not in MODEL_KINDS}
    found = [name for name, member in own_kinds.items() if _holds_rows(member)]
    return list(dict.fromkeys([*final.holding_rows, *found]))


def _holds_rows(member: Fitted) -> bool:
    """A pickler visits exactly what an export would hold."""
    found = False

    class Visitor(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            nonlocal found
            shape = getattr(obj, "shape", None)
            is_whole_table = isinstance(shape, tuple) and len(shape) == 2 and shape[0] == member.rows_learnt
            found |= is_whole_table or not ROW_ATTRIBUTES.isdisjoint(getattr(obj, "__dict__", ()))
            return super().reducer_override(obj)

    with Path(os.devnull).open("wb") as nowhere:
        Visitor(nowhere).dump(member.estimator)
    return found
