"""Dates as people write them. A format is the pattern of the day: any time of day may follow it.

Here, a time with an offset becomes UTC, and one without is left as it is. zones.py then sets the clock.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import NO_TEXT, TEXT, characters

ISO = "%Y-%m-%d"
MOMENT = "datetime64[us]"
_LAST_YEAR = 2068  # as in strptime
_LATEST_MEDIAN = 2035  # a fixed year, so that a file is read the same way next year
FORMATS = (
    *(ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b-%Y", "%b %Y", "%B %Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    *("%Y/%m", "%m/%Y", "%b-%y", "%d%b%y", "%d %b %y", "%d/%b/%Y", "%d-%B-%Y", "%Y-%b-%d", "%G-W%V-%u"),
)

_DAY_AND_TIME = (
    r"^(?P<day>.+?)(?:(?:T|:|,? +)(?P<hour>[01]?\d|2[0-3])[:.]?(?P<minute>[0-5]\d)"
    r"(?:[:.]?(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hour>[01]\d):?(?P<zone_minute>[0-5]\d)?)?)?$"
)
# Without a colon or a T, four digits after a space are a year.
HAS_TIME = r"\d:\d\d|\dT\d| \d\d?\.\d\d"
_SHAPES = {"%Y": r"[12]\d{3}|9999|0001", "%y": r"\d\d", "%b": "[A-Za-z]{3}", "%B": "[A-Za-z]{3,9}"}
_SHAPES["%G"] = _SHAPES["%Y"]

# Spellings that no pattern describes, and how each is rewritten into one that a pattern does.
_RESPELLINGS = {
    r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +": "",  # Monday, 4 March 2024
    r"^([A-Za-z]{3}) +(\d\d?) (\d\d:\d\d:\d\d)((?: [-+]\d{4}| UTC| GMT)?) (\d{4})$": r"\1 \2 \5 \3\4",
    r"(\d)(?:st|nd|rd|th)(?: of)?(,? )": r"\1\2",  # March 4th, 2024
    r"\b([Ss]ep)t\b": r"\1",
    r"^(\d\d? )?([A-Za-z]{3})\. ": r"\1\2 ",  # Mar. 4, 2024
    r"^(\d\d? [A-Za-z]+), (\d{4})": r"\1 \2",  # 4 March, 2024
    r"^(\d\d?)\. (\d\d?)\. (\d{4})": r"\1.\2.\3",  # 4. 3. 2024
    r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]": r"\1/\2/\3",
    r"^(\d{4})M(\d\d)$": r"\1-\2",
    r"^(\d{4})[- ]?W(\d\d)$": r"\1-W\2-1",  # a week is its Monday
    r"^(Q[1-4])[-/ ]?(\d{4})$": r"\2\1",
    **{
        rf"^(\d{{4}})[-/ ]?Q{at + 1}$": rf"\1-{3 * at + 1:02}-01" for at in range(4)
    },  # and a quarter its first day
}
_DIGITS_AND_MARKS = b"0123456789-/:+,. TZ"


def _shape(pattern: str) -> re.Pattern[str]:
    # Unpadded, these would take in versions such as 1.2.10 and seasons such as 2010-1.
    part = r"\d\d" if pattern in ("%d.%m.%y", "%Y%m%d", "%Y-%m", "%Y/%m") else r"\d\d?"
    shape = re.sub("%.", lambda field: f"(?:{_SHAPES.get(field[0], part)})", pattern.replace(".", r"\."))
    return re.compile(rf"{shape}(?:$|[T ,:])")


_SHAPE_OF = {pattern: _shape(pattern) for pattern in FORMATS}
_ANY_SHAPE = re.compile("|".join(shape.pattern for shape in _SHAPE_OF.values()))


def respell(text: pa.Array) -> pa.Array:
    is_plain = not characters(text).replace(b". ", b"?").translate(None, _DIGITS_AND_MARKS)
    if is_plain or not pc.any(pc.match_substring_regex(text, "|".join(_RESPELLINGS))).as_py():
        return text
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    for spelling, replacement in _RESPELLINGS.items():
        distinct = pc.replace_substring_regex(distinct, spelling, replacement)
    return distinct.take(encoded.indices)


def formats_shaped_like(values: Iterable[str]) -> list[str]:
    shaped = [value for value in respell(pa.array(values, TEXT)).to_pylist() if _ANY_SHAPE.match(value)]
    return [pattern for pattern, shape in _SHAPE_OF.items() if any(map(shape.match, shaped))]


def is_date(text: pa.Array) -> np.ndarray:
    """In any of the formats that are inferred."""
    text, matches = respell(text), np.zeros(len(text), bool)
    for pattern in formats_shaped_like(text[:200].to_pylist()):
        is_shaped = pc.match_substring_regex(text, f"^{_SHAPE_OF[pattern].pattern}")
        matches |= ~np.isnat(parse_dates(pc.if_else(is_shaped, text, NO_TEXT), pattern))
    return matches


def is_day_first(pattern: str) -> bool | None:
    """None if the pattern says nothing on how to read 01/02/2024."""
    return {"%d": True, "%m": False}.get(pattern[:2]) if "%m" in pattern and "%d" in pattern else None


def last_year_of(moments: np.ndarray, knows_century: bool) -> int:
    """The end of the hundred years in which a column's two-digit years are read.

    The years that it has stay together, so 45 to 02 are 1945 to 2002, and most lie before 2036. Of the
    years that it lacks, three quarters are taken to come later.
    """
    years = moments[~np.isnat(moments)].astype("datetime64[Y]").astype(int) + 1970
    if not len(years := years[(years >= 1900) & (years < 2100)]):
        return _LAST_YEAR
    last, span = years.max(), min(np.ptp(years), 99)
    if not knows_century:
        seen = np.unique(years % 100)
        gaps = np.diff(seen, append=seen[0] + 100)
        at = np.lexsort((abs(seen - _LATEST_MEDIAN % 100), -gaps))[0]
        last, span = 2000 + seen[at], 100 - gaps[at]
        last -= 100 * (np.median(last - (last - years) % 100) > _LATEST_MEDIAN)
    return int(last + (99 - span) * 3 // 4)


def parse_dates(text: pa.Array, pattern: str, last_year: int = _LAST_YEAR) -> np.ndarray:
    """NaT where a cell is blank or no such date."""
    if pattern == ISO:
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                text[:100].cast(pa.timestamp("us", zone))  # a cast that fails on every cell is slow to fail
                return text.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
    if re.search("%[HIXc]", pattern):
        return _parse_distinct(text, pattern, last_year)
    if pattern in FORMATS:
        text = respell(text)
    has_time = pc.match_substring_regex(text, HAS_TIME)
    parts = pc.extract_regex(pc.if_else(has_time, text, NO_TEXT), _DAY_AND_TIME)
    days = pc.coalesce(pc.struct_field(parts, "day"), text)
    return _parse_distinct(days, pattern, last_year) + _time_of_day(parts)


def _parse_distinct(text: pa.Array, pattern: str, last_year: int) -> np.ndarray:
    encoded = text.dictionary_encode()
    # pandas reads "now" and "today" under any pattern.
    distinct = pc.if_else(pc.match_substring_regex(encoded.dictionary, r"\d"), encoded.dictionary, NO_TEXT)
    if pattern == "%Y%m%d":  # 2024111 is no date, though it can be read as two
        distinct = pc.if_else(pc.equal(pc.binary_length(distinct), 8), distinct, NO_TEXT)
    moments = pd.to_datetime(distinct.to_pylist(), format=pattern, errors="coerce", utc=True)
    with_blank = np.append(moments.tz_localize(None).to_numpy().astype(MOMENT), np.datetime64("NaT", "us"))
    if "%y" in pattern:
        months = with_blank.astype("datetime64[M]")
        centuries = (last_year - 1970 - months.astype(int) // 12) // 100
        with_blank = months + (1200 * centuries).astype("timedelta64[M]") + (with_blank - months)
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
