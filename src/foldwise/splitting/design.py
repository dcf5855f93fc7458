"""The Design: which rows a split must keep together, and in which order they come."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.params import SplitParams
from foldwise.schema.selection import Selection
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.splitting.groups import describing_columns, find_groups

type Grouper = Callable[[Selection], np.ndarray]  # from rows of the table to their split groups


@dataclass(frozen=True)
class Design:
    """The arrays have an entry for each row of the table."""

    y: np.ndarray  # NaN where the target is blank
    weight: np.ndarray
    rows: np.ndarray  # those with a target, other than the user's test rows
    own_test: np.ndarray  # the user's test rows that have a target
    groups: np.ndarray
    times: np.ndarray | None = None
    group: str | None = None  # the columns that the groups and the times come from
    time: str | None = None


def named_design(table: Table, split: SplitParams) -> Design:
    """The design that params.yaml spells out, before the probe adds to it."""
    group, time = split.group_column, split.time_column
    for key, name in (("group", group), ("time", time)):
        if name is not None and name not in table.frame.columns:
            raise FoldwiseError(
                f"split.{key}: there is no column {name!r}. {suggest(name, table.frame.columns)}"
            )
    y = encode_target(table.frame, table.schema)
    rows = np.flatnonzero(~np.isnan(y))
    rows, own_test = np.split(rows, [np.searchsorted(rows, len(y) - table.own_test_rows)])
    if len(rows) < 2:
        raise FoldwiseError(f"Only {len(rows)} of the rows have a target, too few to split. Add rows.")
    names = [column.name for column in describing_columns(table.schema)]

    def grouper(part: Selection) -> np.ndarray:
        if split.group == "none":
            return np.arange(len(part))
        return find_groups(part.only(names), None if group is None else part[group])

    weights = [table.frame[column.name].to_numpy(np.float64) for column in table.schema.with_role("weight")]
    groups = group_parts(table.frame, [rows, own_test], grouper)
    times = None if time is None else _named_times(table.frame[time], rows)
    return Design(y, weights[0] if weights else np.ones(len(y)), rows, own_test, groups, times, group, time)


def group_parts(frame: pd.DataFrame, parts: list[np.ndarray], grouper: Grouper) -> np.ndarray:
    """Each part is grouped by itself, so that the user's test rows cannot tie training rows together."""
    groups = np.full(len(frame), -1)
    for rows in filter(len, parts):
        groups[rows] = groups.max() + 1 + grouper(Selection(frame, rows))
    unused = np.flatnonzero(groups < 0)
    groups[unused] = groups.max() + 1 + np.arange(len(unused))
    return groups


def as_times(column: pd.Series) -> np.ndarray:
    """Days since 1970 for dates, or the column's own numbers."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return as_days(column.to_numpy("datetime64[us]"))
    return column.to_numpy(np.float64, na_value=np.nan)


def as_days(moments: np.ndarray | np.datetime64) -> np.ndarray:
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def _named_times(column: pd.Series, needed: np.ndarray) -> np.ndarray:
    if not (pd.api.types.is_datetime64_any_dtype(column) or pd.api.types.is_numeric_dtype(column)):
        raise FoldwiseError(
            f"split.time: {column.name!r} holds neither dates nor numbers. If it holds dates, set "
            f"data.columns.{column.name} to {{type: date, format: ...}}."
        )
    times = as_times(column)
    blank = needed[~np.isfinite(times[needed])]
    if len(blank):
        raise FoldwiseError(
            f"split.time: {column.name!r} is blank in {len(blank):,} of the rows, first in data row "
            f"{blank[0] + 1:,}. Fill in their times, or remove those rows."
        )
    return times
