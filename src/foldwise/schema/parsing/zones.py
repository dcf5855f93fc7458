"""Which clock a column's times are read on. Times keep their local hour, so training fixes the clock.

| Training had             | A new time with another offset is      |
|--------------------------|----------------------------------------|
| a named zone             | converted to that zone                 |
| one offset               | converted to that offset               |
| no offsets               | refused, unless it is in UTC           |
| summer and winter time   | refused                                |
| offsets of many places   | read as written, but refused if in UTC |
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import TEXT, as_text
from foldwise.schema.columns import Column
from foldwise.schema.parsing.dates import HAS_TIME, respell

_SUMMER_TIME = 60  # minutes
_OFFSET = r"(?:(?P<sign>[-+])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?|Z|UTC|GMT)$"


def utc_offsets(cells: pa.Array, pattern: str | None) -> np.ndarray:
    """Each cell's minutes ahead of UTC, or NaN where it names no offset."""
    none = np.full(len(cells), np.nan)
    if pa.types.is_timestamp(cells.type):
        if cells.type.tz is None:
            return none
        local, utc = (each.to_numpy(zero_copy_only=False) for each in (pc.local_timestamp(cells), cells))
        return (local - utc) / np.timedelta64(1, "m")
    text = as_text(cells)
    is_own_pattern = pattern is not None and ("%H" in pattern or "%I" in pattern)
    if (pc.max(pc.binary_length(text)).as_py() or 0) <= len("2024-01-31") or (
        is_own_pattern and "%z" not in str(pattern)
    ):
        return none
    text = respell(text)
    ends = pc.utf8_slice_codeunits(text, -len("+01:00")).dictionary_encode()
    parts = pc.extract_regex(ends.dictionary, _OFFSET)
    if parts.null_count == len(parts):
        return none
    minutes = [part and _minutes(**part) for part in parts.to_pylist()]
    offsets = pa.array(minutes, pa.float64()).take(ends.indices)
    has_time = pc.match_substring_regex(text.cast(TEXT), HAS_TIME)  # or 2024-01-13 would end in one
    return pc.if_else(has_time, offsets, None).to_numpy(zero_copy_only=False)


def with_clock(column: Column, cells: pa.Array, orders_rows: bool) -> Column:
    """The column with the offsets and the zone of its training cells."""
    found = utc_offsets(cells, column.format)
    offsets = tuple(np.unique(found[~np.isnan(found)]).astype(int).tolist())
    if orders_rows and _are_many_places(offsets):
        return replace(column, offsets=(0,))  # only one clock puts such rows in order
    zone = getattr(cells.type, "tz", None) or ""
    return replace(
        column, offsets=offsets, zone=zone if "/" in zone and not zone.startswith("Etc/") else None
    )


def local_times(utc: np.ndarray, given: np.ndarray, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The times on the column's clock, and the positions of those whose local hour cannot be known."""
    has_offset = ~np.isnan(given) & ~np.isnat(utc)
    if column.offsets is None or not has_offset.any():
        return utc, np.arange(0)
    if column.zone:
        local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(column.zone).tz_localize(None).to_numpy()
        return np.where(has_offset, local, utc), np.arange(0)
    if len(column.offsets) == 1:
        given = np.full(len(given), column.offsets[0])
    is_unknown = has_offset & ~np.isin(given, column.offsets or (0,))
    if _are_many_places(column.offsets):
        is_unknown &= given == 0
    return utc + np.where(has_offset, given, 0).astype("timedelta64[m]"), np.flatnonzero(is_unknown)


def describe_offsets(offsets: tuple[int, ...]) -> str:
    written = [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in offsets]
    return ", ".join(written) or "none"


def _are_many_places(offsets: tuple[int, ...]) -> bool:
    return bool(offsets) and max(offsets) - min(offsets) > _SUMMER_TIME


def _minutes(sign: str, hours: str, minutes: str) -> int:
    return (-1 if sign == "-" else 1) * (60 * int(hours or 0) + int(minutes or 0))
