"""The columns of a table: what each holds, what it is for, and the rules that it must keep."""

from dataclasses import dataclass
from typing import Literal

from foldwise.core.archive import stored
from foldwise.core.params import ColumnKind
from foldwise.core.task import Label, TaskKind

# A `time` column orders the rows and is no feature; when it is one too, its role is `feature`.
Role = Literal["feature", "target", "weight", "group", "time", "identifier", "baseline", "ignored"]


@stored("column")
@dataclass(frozen=True)
class Column:
    """In a typed frame, numbers are float64 or int64, booleans `boolean`, dates datetime64, the rest `str`."""

    name: str
    kind: ColumnKind
    role: Role = "feature"
    format: str | None = None
    monotone: int = 0  # 1 increasing, -1 decreasing


@stored("schema")
@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    task: TaskKind
    classes: tuple[Label, ...] = ()  # sorted, as the user wrote them; empty in regression

    def __getitem__(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def with_role(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    @property
    def features(self) -> list[Column]:
        return self.with_role("feature")

    @property
    def target(self) -> Column:
        return self.with_role("target")[0]
