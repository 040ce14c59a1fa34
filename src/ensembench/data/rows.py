"""Which rows of a file can be used, and their target, weight and time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ensembench.config.wording import counted
from ensembench.data.cells.arrays import Cells
from ensembench.data.columns import Column
from ensembench.data.roles import Roles, group_keys, time_values, weight_values
from ensembench.data.table import Finding
from ensembench.data.target import Target, small_classes, target_values
from ensembench.store.arrays import Array


@dataclass(frozen=True)
class UsableRows:
    used: Array
    """For each row of the file, whether it is used. The other fields hold the used rows only."""
    numbers: Array
    """Each row's position among the records of its file."""
    target: Target
    values: Array
    weights: Array | None
    times: Array | None
    group_keys: Cells | None
    findings: list[Finding]

    def of(self, cells: Cells) -> Cells:
        return cells if len(self.values) == len(cells) else cells.filter(self.used)


def usable_rows(
    target: Target,
    roles: Roles,
    columns: Mapping[str, Column],
    cells: Mapping[str, Cells],
    numbers: Array,
    fewest: int | None,
) -> UsableRows:
    """`fewest` is the number of rows that a class must have."""
    values, target = target_values(target, cells[roles.target])
    weights = None if roles.weight is None else weight_values(columns[roles.weight], cells[roles.weight])
    times = None if roles.time is None else time_values(columns[roles.time], cells[roles.time])
    reasons = [(roles.target, "missing_target", "without a target", np.isnan(values))]
    if roles.time is not None and times is not None:
        reasons.append((roles.time, "missing_time", "without a time", np.isnan(times)))
    if roles.weight is not None and weights is not None:
        reasons.append((roles.weight, "zero_weight", "of weight 0", weights == 0))
    used = ~np.any([unusable for *_, unusable in reasons], axis=0)
    small, findings = small_classes(target, np.where(used, values, np.nan), fewest)
    used &= ~small
    for name, kind, what, unusable in reasons:
        if unusable.any():
            message = (
                f"Left out {counted(unusable.sum(), 'row')} {what} in {name!r}; {used.sum():,} are used."
            )
            findings.append(Finding(name, kind, message, serious=bool(unusable.mean() > 0.2)))
    return UsableRows(
        used,
        numbers[used],
        target,
        values[used],
        None if weights is None else weights[used],
        None if times is None else times[used],
        None if roles.group is None else group_keys(cells[roles.group].filter(used)),
        findings,
    )
