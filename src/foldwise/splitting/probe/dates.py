"""The columns that may tell when each row happened."""

from collections.abc import Iterator

import numpy as np

from foldwise.io.labels import words_of
from foldwise.schema.table import Table
from foldwise.splitting.design import as_times
from foldwise.splitting.groups import describing_columns

_TIME_WORDS = {"time", "timestamp", "date", "datetime", "year", "month", "week", "day", "period", "epoch"}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
_MOST_BLANKS = 0.05
_LONGEST_DAYS = 30 * 365  # unordered dates that span more describe something, as a year of building does


def time_candidates(table: Table, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each column's name, and its time for every row of the table. Those in the file's order come first."""
    ordered, unordered = [], []
    for column in describing_columns(table.schema):
        words, is_date = set(words_of(column.name)), column.kind == "date"
        if words & _BIRTH_WORDS or not (is_date or (column.kind == "number" and words & _TIME_WORDS)):
            continue
        times = as_times(table.frame[column.name])
        known = times[rows][np.isfinite(times[rows])]
        if len(known) < (1 - _MOST_BLANKS) * len(rows) or np.ptp(known) == 0:
            continue
        # A row without a time counts as the earliest, so it trains and is never scored.
        candidate = column.name, np.where(np.isfinite(times), times, known.min())
        if _is_ordered(known, may_restart=is_date):
            ordered.append(candidate)
        elif is_date and np.ptp(np.quantile(known, [0.02, 0.98])) <= _LONGEST_DAYS:
            unordered.append(candidate)
    return iter(ordered + unordered)


def _is_ordered(times: np.ndarray, may_restart: bool) -> bool:
    """Dates may start again for each entity. A number that starts again is a season."""
    steps = np.diff(times)
    rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
    return rising + falling >= 5 and min(rising, falling) <= may_restart * (rising + falling) / 10
