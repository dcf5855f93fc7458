"""The columns of a table: what each holds, what it is for, and the rules that it must keep."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from foldwise.core.stored import stored
from foldwise.core.task import ColumnKind, Label, TaskKind
from foldwise.io.header import Layout
from foldwise.io.labels import Spellings
from foldwise.schema.related.description import HISTORY, Forecast, Related

# A `time` column orders the rows and is no feature; when it is one too, its role is `feature`.
# A `source` is no feature either, but a derived feature is computed from it.
Role = Literal["feature", "target", "weight", "group", "time", "identifier", "baseline", "source", "ignored"]


@stored("rules")
@dataclass(frozen=True)
class Rules:
    """What the user declared in `data.columns`. Nothing here is ever inferred."""

    min: float | str | None = None
    max: float | str | None = None
    allowed: tuple[Label, ...] | None = None
    nullable: bool = True
    unique: bool = False


@stored("column")
@dataclass(frozen=True)
class Column:
    """In a typed frame, numbers are float64 or int64, booleans `boolean`, dates datetime64, the rest `str`.

    Identifiers that are all plain integers stay integers.
    """

    name: str
    kind: ColumnKind
    role: Role = "feature"
    format: str | None = None
    monotone: int = 0  # 1 increasing, -1 decreasing
    rules: Rules | None = None
    missing: tuple[Label, ...] = ()  # markers that mean a blank
    is_declared: bool = False  # the kind is the user's word, not our inference
    levels: tuple[str, ...] = ()  # of a category, sorted
    blanks: int = 0  # in the training file, infinities included
    infinities: int = 0
    # What the training cells meant, which new rows are held to. Where this is None, nothing is known.
    unit: str | None = None  # of a number: "$", "%", "kg", "h:mm", or "" for none
    typical_percentage: float = 0.0  # to one digit, which tells 8.9 from 0.089
    offsets: tuple[int, ...] | None = None  # of a date, in minutes ahead of UTC
    zone: str | None = None  # of a date, such as Europe/Berlin
    last_year: int = 2068  # the latest that a year of two digits can mean
    na_labels: tuple[str, ...] | None = None  # the levels that pandas reads as blank, such as NA
    na_rows: int = 0  # the training rows that have one of them
    pooled_share: float = 0.0  # of the training rows, whose level was too rare to keep in `levels`
    expression: str | None = None  # the SQL that a derived column is computed by
    table: str | None = None  # the related table that an aggregate or a looked-up column comes from
    sources: tuple[str, ...] = ()  # the columns that the expression reads, or that join the table

    @property
    def is_generated(self) -> bool:
        """Whether we compute the column, so that no file has it."""
        return bool(self.expression or self.table)

    @property
    def list_length(self) -> int | None:
        """Lists of numbers are text in the format `list of 4`, or `list` if their lengths differ."""
        return int(self.format.split()[-1]) if self.format and self.format.startswith("list of") else None

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.levels)


@stored("schema")
@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    task: TaskKind
    classes: tuple[Label, ...] = ()  # sorted, as the user wrote them; empty in regression
    is_task_guessed: bool = False  # whole numbers that could be classes or amounts
    layout: Layout = Layout()
    related: tuple[Related, ...] = ()
    forecast: Forecast | None = None
    scale: str | None = None  # the feature that every prediction is a multiple of, such as an exposure

    def __getitem__(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def with_role(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def recast(self, *roles: Role, to: Role) -> Schema:
        """With the columns of these roles in another, which decides whether new rows are read for them."""
        return replace(
            self, columns=tuple(replace(c, role=to) if c.role in roles else c for c in self.columns)
        )

    @property
    def features(self) -> list[Column]:
        return self.with_role("feature")

    @property
    def inputs(self) -> list[Column]:
        """The columns that new rows must have: the features, and what the derived ones are computed from."""
        read = {name for column in self.columns for name in column.sources}
        return [c for c in self.columns if not c.is_generated and (c.role == "feature" or c.name in read)]

    @property
    def table_names(self) -> list[str]:
        """The related tables that must come with new rows."""
        return [table.name for table in self.related] + [HISTORY] * bool(self.forecast)

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that say which series and step a forecast is for."""
        return (*self.forecast.series, self.forecast.time) if self.forecast else ()

    @property
    def target(self) -> Column:
        return self.with_role("target")[0]
