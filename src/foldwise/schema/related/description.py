"""What a model keeps of its related tables: how to read them and what to compute, but none of their rows."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from foldwise.core.stored import stored

if TYPE_CHECKING:
    from foldwise.schema.columns import Schema

DAY = 86_400e6  # dates are handled as microseconds since 1970
HISTORY = "history"  # the related table of a forecast, and then some of its columns
SCALE = f"{HISTORY}: scale"
LEAD = f"{HISTORY}: steps ahead"
KNOWN = f"{HISTORY}: steps known"  # up to two seasons or a month, from which the scale is steady
LAST_SEASON = f"{HISTORY}: last season"  # no feature, but the forecast that the model must beat

Statistic = Literal[
    "count", "times", "recency", "age", "gap", "overdue",
    "sum", "mean", "trend", "lowest", "highest",
    "last", "distinct", "share",
]  # fmt: skip


@stored("window")
@dataclass(frozen=True)
class Window:
    """How far back from a row's time to look. With neither limit, it is the whole past."""

    span: float | None = None  # a length of time
    latest: int | None = None  # a number of distinct times at which there were events


@stored("aggregate")
@dataclass(frozen=True)
class Aggregate:
    statistic: Statistic
    column: str | None = None
    window: Window = Window()
    level: str | None = None  # whose `share` it is


@stored("related table")
@dataclass(frozen=True)
class Related:
    """A table of events or, with no `time`, a lookup."""

    requires = ("duckdb",)

    name: str
    schema: Schema  # of the columns that are read from it
    keys: dict[str, str]  # from a column of the main table to the related table's
    features: dict[str, Aggregate]  # by name; a lookup's are each the `last` value of a column
    time: str | None = None
    cutoff: str | None = None  # the main table's column, before which the events count
    is_daily: bool = False  # the events have no time of day, so those of the row's own day may be later


@stored("forecast")
@dataclass(frozen=True)
class Forecast:
    """The series of a forecast. Time is counted in steps, each of `size` times the `unit`."""

    requires = ("duckdb", "holidays")

    time: str
    series: tuple[str, ...]
    horizon: int
    unit: Literal["day", "month", "number"]
    size: float
    seasons: tuple[int, ...]  # in steps, shortest first
    holidays: str | None = None

    @property
    def days(self) -> float:
        """About how long a step is. Plain numbers count as steps too long for any calendar."""
        return self.size * {"day": 1, "month": 30.44, "number": math.inf}[self.unit]

    @property
    def year(self) -> int:
        """The steps in 52 weeks, which keeps the weekday. It is 0 if they are too few to mean anything."""
        return round(364 / self.days) if self.days < 100 else 0

    @property
    def levels(self) -> tuple[int, ...]:
        """The numbers of steps to average over, such as a week, four weeks, a quarter and a year."""
        if self.days <= 1:
            return tuple(round(days / self.days) for days in (7, 28, 91, 364))
        season = max(self.seasons, default=12)
        return max(season // 4, 1), max(season // 2, 2), season, 2 * season

    @property
    def gap(self) -> float:
        """The time before a scored period that its first forecasts cannot know, in `split.gap`'s unit."""
        if self.unit == "month":  # months differ in length, so this ends between two steps
            return round((self.horizon - 0.5) * self.days)
        return (self.horizon - 1) * self.size
