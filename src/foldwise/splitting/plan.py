"""The Plan: which rows are test, and the folds of the rest."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.archive import stored

if TYPE_CHECKING:
    from foldwise.schema.table import Table


@stored("fold")
@dataclass(frozen=True)
class Fold:
    """Positions among the training rows: those that a model learns from, and those that score it."""

    train: np.ndarray
    valid: np.ndarray
    repeat: int = 0


@stored("plan")
@dataclass(frozen=True)
class Plan:
    """Rows without a target, or in the gap before the test period, are on neither side."""

    train: np.ndarray  # rows of the table
    test: np.ndarray
    folds: list[Fold]
    groups: np.ndarray  # for each row of the table; a group, or rows with equal features, share a number
    times: np.ndarray | None = None  # for each row of the table, with split.time
    gap: float = 0.0
    group: str | None = None  # the column whose values stay on one side, whether named or found
    time: str | None = None  # the column that orders the rows, whether named or found

    def applied_to(self, table: Table) -> Table:
        """The table in which the plan's group column is no feature."""
        columns = tuple(replace(c, role="group") if c.name == self.group else c for c in table.schema.columns)
        return replace(table, schema=replace(table.schema, columns=columns))
