"""The Plan: which rows are test, and the folds of the rest."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.stored import stored

if TYPE_CHECKING:
    from foldwise.schema.columns import Column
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
    groups: np.ndarray  # the split group of each row of the table
    times: np.ndarray | None = None  # for each row of the table, if the split follows time
    gap: float = 0.0
    group: str | None = None  # the column whose values stay on one side, whether named or found
    time: str | None = None  # the column that orders the rows, whether named or found
    sample_rows: int | None = None  # how many of the training rows the folds hold, if only a sample

    @property
    def needs_refit(self) -> bool:
        """Whether the folds' fits lack too many rows to ship: the latest, or those outside the sample."""
        return self.time is not None or self.sample_rows is not None

    def applied_to(self, table: Table) -> Table:
        """The table with the roles that its columns would have if params.yaml named the plan's."""

        def with_role(column: Column) -> Column:
            if column.name == self.group and column.role != "group":
                return replace(column, role="group", levels=(), monotone=0)
            is_time = column.name == self.time and column.role == "ignored"
            return replace(column, role="time") if is_time else column

        columns = tuple(map(with_role, table.schema.columns))
        return replace(table, schema=replace(table.schema, columns=columns))
