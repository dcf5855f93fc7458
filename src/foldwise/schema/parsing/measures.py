"""Numbers with a unit (`173.18kg`), a bound (`<5`, `10,000+`) or colons (`1:23:45`)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import TEXT, has_only, map_distinct
from foldwise.schema.parsing.numbers import COMMA, SIGN, parse_numbers, parse_plain

PERCENT = "%"
# Durations are read as seconds. These are their units, which say what a cell with one colon means.
HOURS, MINUTES = "h:mm", "m:ss"
MULTIPLES = {"k", "K", "M", "B", "mn", "bn"}

_CURRENCIES = {
    "USD": "$",
    "US$": "$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "INR": "₹",
    "CAD": "C$",
    "AUD": "A$",
}
_LETTERS = r"A-Za-zµ\x{c0}-\x{4ff}\x{3040}-\x{d7af}"  # \pL would take 20 ms to compile, on each call
_MEASURE = (
    r"^(?P<bound>[<>]=?|[≤≥])? ?"
    rf"(?P<number>(?:{SIGN})?[^{_LETTERS}<>]*\d(?:[eE][-+]?\d+)?(?: ?{SIGN})?)\+?[ \x{{a0}}]?"
    rf"(?P<unit>[{_LETTERS}°℃℉/][{_LETTERS}°/²³·]*[23]?(?: [A-Za-z]{{1,4}})?\.?)?\+?$"
)
_DURATION = (
    r"^(?:(?P<days>\d+) days?,? )?(?P<first>\d{1,4}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?P<fraction>\.\d+)? ?(?P<half>[AaPp][Mm])?$"
)


@dataclass(frozen=True)
class Measures:
    values: np.ndarray  # NaN where a cell is blank or no number
    units: pa.Array | None = None  # each cell's, "" for none. None if no cell has one


def parse_measures(text: pa.Array, style: str) -> Measures:
    """A strict bound lies half a last digit beyond its number, so `>20` is 20.5 and `<0.01` is 0.005."""
    if (values := parse_plain(text, style)) is not None:
        return Measures(values.to_numpy(zero_copy_only=False))
    encoded = text.dictionary_encode()
    bounds, numbers, words = _split(encoded.dictionary)
    values = parse_numbers(numbers, style)
    sides = map_distinct(bounds, lambda bound: {"<": -0.5, ">": 0.5}.get(bound, 0.0), pa.float64()).to_numpy()
    if sides.any():
        mark = "," if style == COMMA else r"\."
        decimals = pc.binary_length(_field(pc.extract_regex(numbers, rf"{mark}(?P<digits>\d+)"), "digits"))
        values = values + sides * 10.0 ** -decimals.to_numpy()
    signs = _field(pc.extract_regex(numbers, f"(?P<sign>{SIGN})"), "sign")
    signs = map_distinct(signs, lambda sign: _CURRENCIES.get(sign, sign), TEXT)
    units = pc.binary_join_element_wise(signs, map_distinct(words, _singular, TEXT), pa.scalar("", TEXT))
    units = pc.if_else(np.isnan(values), pa.scalar(None, TEXT), units)
    return Measures(
        pa.array(values).take(encoded.indices).to_numpy(zero_copy_only=False), units.take(encoded.indices)
    )


def without_units(text: pa.Array) -> pa.Array:
    """The numbers alone, for telling their decimal mark."""
    return text if has_only(text, ",", "9") else _split(text)[1]


def commonest_unit(units: pa.Array | None) -> str:
    """ "" if most cells have none. A currency holds for the whole column, even if few cells name it."""
    counts = Counter([] if units is None else units.drop_null().to_pylist())
    ranked = sorted(counts, key=lambda unit: (-counts[unit], unit))
    return next((unit for unit in ranked if (unit and unit == ranked[0]) or is_currency(unit)), "")


def is_currency(unit: str) -> bool:
    return unit != PERCENT and pc.match_substring_regex(pa.scalar(unit), f"^{SIGN}$").as_py()


def parse_durations(text: pa.Array, unit: str) -> np.ndarray:
    """Seconds, or NaN. A time of day is the duration since midnight."""
    parts = pc.extract_regex(text, _DURATION)
    days, first, second, third, fraction = (
        pc.utf8_lpad(_field(parts, name), 1, "0").cast(pa.float64()).to_numpy()
        for name in ("days", "first", "second", "third", "fraction")
    )
    half = pc.ascii_lower(_field(parts, "half")).to_numpy(zero_copy_only=False)
    first = np.where(half == "", first, first % 12 + 12 * (half == "pm"))
    starts_with_hours = (unit == HOURS) | (pc.binary_length(_field(parts, "third")).to_numpy() > 0)
    seconds = 86_400 * days + (60 * first + second) * np.where(starts_with_hours, 60, 1) + third + fraction
    return np.where(parts.is_valid().to_numpy(zero_copy_only=False), seconds, np.nan)


def duration_unit(text: pa.Array) -> str:
    """`12:30` is hours and minutes, unless the column has a cell such as `45:10` or `12:30.5`."""
    is_minutes = pc.match_substring_regex(text, r"^(?:(?:2[4-9]|[3-9]\d|\d{3,}):\d\d|\d+:\d\d\.\d+)$")
    return MINUTES if pc.any(is_minutes).as_py() else HOURS


def _split(text: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Each cell's bound, number and unit. A cell that has no such parts is all number."""
    parts = pc.extract_regex(text, _MEASURE)
    return _field(parts, "bound"), pc.coalesce(pc.struct_field(parts, "number"), text), _field(parts, "unit")


def _field(parts: pa.StructArray, name: str) -> pa.Array:
    return pc.struct_field(parts, name).fill_null("")


def _singular(word: str) -> str:
    """`1 Year` and `2 years` have one unit, but `m` and `ms`, or `mW` and `MW`, have two."""
    word = word.removesuffix(".")
    return word.lower().removesuffix("s") if len(word) > 2 else word
