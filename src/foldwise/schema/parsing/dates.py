"""Dates as people write them. A format is the pattern of the day: any time of day may follow it.

A time with an offset becomes UTC. One without is left as it is.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import NO_TEXT

ISO = "%Y-%m-%d"
MOMENT = "datetime64[us]"
FORMATS = (
    *(ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b-%Y", "%b %Y", "%B %Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)

_DAY_AND_TIME = (
    r"^(?P<day>.+?)(?:(?:T|,? +)(?P<hour>[01]?\d|2[0-3])[:.]?(?P<minute>[0-5]\d)"
    r"(?:[:.]?(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hour>[01]\d):?(?P<zone_minute>[0-5]\d)?)?)?$"
)
# Without a colon or a T, four digits after a space are a year.
_HAS_TIME = r"\d:\d\d|\dT\d| \d\d?\.\d\d"
_SHAPES = {"%Y": r"[12]\d{3}|9999|0001", "%y": r"\d\d", "%b": "[A-Za-z]{3}", "%B": "[A-Za-z]{3,9}"}


def _shape(pattern: str) -> re.Pattern[str]:
    # Unpadded, these would take in versions such as 1.2.10 and seasons such as 2010-1.
    part = r"\d\d" if pattern in ("%d.%m.%y", "%Y%m%d", "%Y-%m") else r"\d\d?"
    shape = re.sub("%.", lambda field: f"(?:{_SHAPES.get(field[0], part)})", pattern.replace(".", r"\."))
    return re.compile(rf"{shape}(?:$|[T ,])")


_SHAPE_OF = {pattern: _shape(pattern) for pattern in FORMATS}
_ANY_SHAPE = re.compile("|".join(shape.pattern for shape in _SHAPE_OF.values()))


def formats_shaped_like(values: Iterable[str]) -> list[str]:
    shaped = [value for value in values if _ANY_SHAPE.match(value)]
    return [pattern for pattern, shape in _SHAPE_OF.items() if any(map(shape.match, shaped))]


def is_date(text: pa.Array) -> np.ndarray:
    """In any of the formats that are inferred."""
    matches = np.zeros(len(text), bool)
    for pattern in formats_shaped_like(text[:200].to_pylist()):
        is_shaped = pc.match_substring_regex(text, f"^{_SHAPE_OF[pattern].pattern}")
        matches |= ~np.isnat(parse_dates(pc.if_else(is_shaped, text, NO_TEXT), pattern))
    return matches


def is_day_first(pattern: str) -> bool | None:
    """None if the pattern says nothing on how to read 01/02/2024."""
    return {"%d": True, "%m": False}.get(pattern[:2]) if "%m" in pattern else None


def parse_dates(text: pa.Array, pattern: str) -> np.ndarray:
    """NaT where a cell is blank or no such date."""
    if pattern == ISO:
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                text[:100].cast(pa.timestamp("us", zone))  # a cast that fails on every cell is slow to fail
                return text.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
    if re.search("%[HIXc]", pattern):
        return _parse_distinct(text, pattern)
    has_time = pc.match_substring_regex(text, _HAS_TIME)
    parts = pc.extract_regex(pc.if_else(has_time, text, NO_TEXT), _DAY_AND_TIME)
    days = pc.coalesce(pc.struct_field(parts, "day"), text)
    return _parse_distinct(days, pattern) + _time_of_day(parts)


def _parse_distinct(text: pa.Array, pattern: str) -> np.ndarray:
    encoded = text.dictionary_encode()
    # pandas reads "now" and "today" under any pattern.
    distinct = pc.if_else(pc.match_substring_regex(encoded.dictionary, r"\d"), encoded.dictionary, NO_TEXT)
    if pattern == "%Y%m%d":  # 2024111 is no date, though it can be read as two
        distinct = pc.if_else(pc.equal(pc.binary_length(distinct), 8), distinct, NO_TEXT)
    moments = pd.to_datetime(distinct.to_pylist(), format=pattern, errors="coerce", utc=True)
    with_blank = np.append(moments.tz_localize(None).to_numpy().astype(MOMENT), np.datetime64("NaT", "us"))
    return with_blank[encoded.indices.fill_null(-1).to_numpy()]


def _time_of_day(parts: pa.StructArray) -> np.ndarray:
    def field(name: str) -> pa.Array:
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> np.ndarray:
        return pc.replace_substring(pc.utf8_lpad(field(name), 1, "0"), ",", ".").cast(pa.float64()).to_numpy()

    def starts(name: str, text: str) -> np.ndarray:
        return pc.starts_with(pc.ascii_lower(field(name)), text).to_numpy(zero_copy_only=False)

    hour = number("hour")
    hour = np.select([starts("half", "p"), starts("half", "a")], [hour % 12 + 12, hour % 12], hour)
    offset = np.where(starts("sign", "-"), -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    seconds = 60 * (60 * hour + number("minute") - offset) + number("second")
    return np.round(seconds * 1e6).astype("timedelta64[us]")
