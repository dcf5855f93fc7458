"""A table of events in memory, sorted by key, which answers the query for any rows."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.core.cores import side_by_side
from foldwise.schema.related.description import Aggregate
from foldwise.schema.related.query import LARGEST, Measure, aggregation
from foldwise.schema.sql import database, render

type Cores = int | Literal["auto"]

_CHUNK_CELLS = 4_000_000  # lines times measures in one query, which bounds its memory
_NO_LIMIT = 2**40


def as_times(values: pd.Series) -> np.ndarray:
    """Microseconds since 1970 for dates, or the column's own numbers. A blank is NaN."""
    if values.dtype.kind != "M":
        return values.to_numpy(np.float64, na_value=np.nan)
    return (values.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")


class Events:
    """`keys` are whole numbers from 0. An event whose key is -1, or whose time is blank, never counts."""

    def __init__(self, keys: np.ndarray, times: np.ndarray, columns: Mapping[str, pd.Series]) -> None:
        known = np.flatnonzero((keys >= 0) & np.isfinite(times))
        order = known[np.argsort(keys[known], kind="stable")]
        self._keys, self._times = keys[order], times[order]
        self._values: dict[str, np.ndarray] = {}
        self._levels: dict[str, pd.Index] = {}
        for name, values in columns.items():
            if values.dtype.kind in "fiub":
                numbers = values.to_numpy(np.float64, na_value=np.nan)[order]
                self._values[name] = np.where(np.isinf(numbers), np.nan, numbers.clip(-LARGEST, LARGEST))
            else:
                codes, self._levels[name] = values.factorize(sort=True)
                self._values[name] = np.where(codes < 0, np.nan, codes)[order]

    def aggregate(
        self, keys: np.ndarray, cutoffs: np.ndarray, aggregates: Sequence[Aggregate], cores: Cores = "auto"
    ) -> list[np.ndarray]:
        """Each aggregate of the events that have a row's key and lie strictly before its cutoff."""
        # The user's names stay out of the query, where SQL would confuse `a` with `A`.
        slots = {name: f"x{at}" for at, name in enumerate(self._values)}
        wanted = [self._measure(each, slots) for each in aggregates]
        measures, windows = list(dict.fromkeys(wanted)), list(dict.fromkeys(a.window for a in aggregates))
        scanned = {a.window for a in aggregates if a.statistic in ("lowest", "highest") and a.window.latest}
        limits = pa.table(
            {
                "number": range(len(windows)),
                "span": [float(window.span or np.inf) for window in windows],
                "latest": [window.latest or _NO_LIMIT for window in windows],
                "is_scanned": [window in scanned for window in windows],
            }
        )
        query, bound = render(aggregation(measures))
        used = {name for name in slots if any(each.column == name for each in aggregates)}
        results = [np.full(len(keys), np.nan) for _ in aggregates]

        def answer(rows: np.ndarray) -> None:
            distinct, row_keys = np.unique(keys[rows], return_inverse=True)
            starts, sizes = self._ranges(distinct)
            at = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
            events = {slots[name]: pa.array(self._values[name][at], from_pandas=True) for name in used}
            with database().cursor() as connection:
                connection.register(
                    "events",
                    pa.table(
                        {"key": np.repeat(np.arange(len(distinct)), sizes), "time": self._times[at]} | events
                    ),
                )
                connection.register("rows", pa.table({"row": rows, "key": row_keys, "cutoff": cutoffs[rows]}))
                connection.register("windows", limits)
                for batch in connection.sql(query, params=bound).to_arrow_reader(100_000):
                    row, number, *lines = (column.to_numpy(zero_copy_only=False) for column in batch.columns)
                    of_window = {window: np.flatnonzero(number == at) for at, window in enumerate(windows)}
                    for result, aggregate, measure in zip(results, aggregates, wanted, strict=True):
                        chosen = of_window[aggregate.window]
                        result[row[chosen]] = lines[measures.index(measure)][chosen]

        side_by_side(answer, self._chunks(keys, len(windows), _CHUNK_CELLS // (len(measures) + 4)), cores)
        return [self._finished(*each) for each in zip(results, aggregates, strict=True)]

    def _measure(self, aggregate: Aggregate, slots: Mapping[str, str]) -> Measure:
        if aggregate.column is None:
            return Measure(aggregate.statistic)
        is_share = aggregate.statistic == "share"
        code = int(self._levels[aggregate.column].get_indexer([aggregate.level])[0]) if is_share else None
        return Measure(aggregate.statistic, slots[aggregate.column], code)

    def _finished(self, result: np.ndarray, aggregate: Aggregate) -> np.ndarray:
        result[np.isinf(result)] = np.nan
        if aggregate.statistic != "last" or aggregate.column not in self._levels:
            return result
        labels = np.array([*self._levels[aggregate.column], None], object)
        return labels[np.nan_to_num(result, nan=-1).astype(np.intp)]

    def _ranges(self, distinct: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the events of each key start, and how many they are."""
        distinct = distinct.astype(self._keys.dtype)
        starts = np.searchsorted(self._keys, distinct)
        return starts, np.searchsorted(self._keys, distinct, "right") - starts

    def _chunks(self, keys: np.ndarray, windows: int, lines: int) -> list[np.ndarray]:
        """The rows in runs of whole keys, each with about this many events and lines of the answer."""
        distinct, rows = np.unique(keys, return_counts=True)
        chunk = (self._ranges(distinct)[1] + rows * windows).cumsum() // lines
        parts = np.split(np.argsort(keys, kind="stable"), rows.cumsum()[np.flatnonzero(np.diff(chunk))])
        return [part for part in parts if len(part)]
