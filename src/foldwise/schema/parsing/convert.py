"""From a column's cells to its typed values, once its kind and format are known."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import listing
from foldwise.io.cells import (
    EXACT_INTEGERS,
    NO_TEXT,
    TEXT,
    as_text,
    is_filled,
    is_numeric,
    is_text,
    map_distinct,
    where,
    write,
    write_lists,
)
from foldwise.io.labels import BLANK_WORDS, TRUTH, fold
from foldwise.schema.columns import Column
from foldwise.schema.parsing import measures
from foldwise.schema.parsing.dates import ISO, MOMENT, parse_dates
from foldwise.schema.parsing.lists import parse_lists
from foldwise.schema.parsing.numbers import POINT, parse_numbers, without_blank_words
from foldwise.schema.parsing.zones import describe_offsets, local_times, utc_offsets

INTEGER = "integer"  # the format of identifiers that lose nothing as int64
_STR = pd.StringDtype("pyarrow", na_value=np.nan)
_NOWHERE = np.arange(0)


class Doubt(NamedTuple):
    """Cells that can be read, but may not mean what the column's training cells meant."""

    positions: np.ndarray
    fault: str
    fix: str


@dataclass(frozen=True)
class Typed:
    values: Any  # a NumPy or pandas array
    blanks: int
    unreadable: np.ndarray = field(default_factory=lambda: _NOWHERE)  # positions, now blank
    infinities: int = 0
    new_labels: int = 0
    new_currencies: int = 0  # cells with a currency, in a column that had none
    doubts: tuple[Doubt, ...] = ()
    respelt: tuple[tuple[str, str], ...] = ()  # each cell that differs from its level in letter case


def convert(cells: pa.Array | np.ndarray, column: Column) -> Typed:
    """Cells that are numbers already may come as a NumPy array, for a column of numbers."""
    if isinstance(cells, np.ndarray):
        return _finish_numbers(measures.Measures(cells.astype(float)), column, _NOWHERE)
    cells = without_markers(cells, column)
    match column.kind:
        case "number":
            return _numbers(cells, column)
        case "date":
            return _dates(cells, column)
        case "boolean":
            return _booleans(cells)
        case "category":
            return _categories(cells, column)
        case "text" if column.format:
            return _lists(as_text(cells), column.list_length)
        case "identifier" if column.format == INTEGER and are_plain_integers(cells):
            return Typed(pd.array(as_text(cells).cast(pa.int64()), dtype="Int64"), cells.null_count)
    return Typed(_strings(as_text(cells)), cells.null_count)


def without_markers(cells: pa.Array, column: Column) -> pa.Array:
    if not column.missing:
        return cells
    markers = {fold(str(write(marker))) for marker in column.missing}
    if pa.types.is_floating(cells.type):
        numbers = parse_numbers(pa.array(markers, TEXT), POINT)
        is_marker = pc.is_in(cells, pa.array(numbers))
    elif column.kind == "number":
        is_marker = pc.is_in(pc.utf8_lower(as_text(cells)), pa.array(markers, TEXT))
    else:
        is_marker = map_distinct(as_text(cells), lambda text: fold(text) in markers, pa.bool_())
    return pc.if_else(is_marker, pa.scalar(None, cells.type), cells)


def are_plain_integers(cells: pa.Array) -> bool:
    """Whether int64 would give every cell back as it is."""
    text = as_text(cells)
    try:
        text[:100].cast(pa.int64())  # a cast that fails on every cell is slow to fail
        return text.cast(pa.int64()).cast(TEXT).equals(text)
    except pa.ArrowInvalid:
        return False


def _numbers(cells: pa.Array, column: Column) -> Typed:
    if pa.types.is_timestamp(cells.type):
        cells = as_text(cells)
    if not is_text(cells):
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)
        return _finish_numbers(measures.Measures(values), column, _NOWHERE)
    read = measures.parse_measures(cells, column.format or POINT)
    values = read.values.copy()  # Arrow's own is read-only
    if column.unit in (measures.HOURS, measures.MINUTES):
        values = np.where(np.isnan(values), measures.parse_durations(cells, column.unit), values)
    return _finish_numbers(replace(read, values=values), column, _unreadable(cells, np.isnan(values)))


def _finish_numbers(read: measures.Measures, column: Column, unreadable: np.ndarray) -> Typed:
    values = read.values
    if column.missing:
        markers = parse_numbers(pa.array([write(marker) for marker in column.missing], TEXT), POINT)
        values = np.where(np.isin(values, markers), np.nan, values)
    typed = Typed(values, 0)
    if read.units is not None or column.unit:
        typed = _check_units(typed, read.units, column)
    if np.isfinite(values).all():
        return typed
    is_infinite = np.isinf(values)
    blanks, infinities = int(np.isnan(values).sum()), int(is_infinite.sum())
    if column.role == "feature":
        values = np.where(is_infinite, np.nan, values)
    return replace(typed, values=values, blanks=blanks, unreadable=unreadable, infinities=infinities)


def _check_units(typed: Typed, units: pa.Array | None, column: Column) -> Typed:
    """A cell has the column's unit, or none. A currency may also appear where the column has no unit."""
    values, doubts, new_currencies = typed.values, [], 0
    is_bare = np.isfinite(values) & (values != 0)
    for unit in [] if units is None else sorted(set(units.unique().to_pylist()) - {None, ""}):
        positions = where(pc.equal(units, unit))
        is_bare[positions] = False
        if column.unit == "" and measures.is_currency(unit):
            new_currencies += len(positions)
        elif unit != column.unit and not (
            column.unit is None and (unit == "%" or measures.is_currency(unit))
        ):
            own = f"the unit {column.unit!r}" if column.unit else "none"
            fault = f"in the unit {unit!r}, but the column has {own}"
            fix = (
                "Write 8.9% as 0.089 or 8.9, as the other rows do." if unit == "%" else "Convert to one unit."
            )
            doubts.append(Doubt(positions, fault, fix))
    if is_bare.any() and _may_be_rescaled(values[is_bare], column):
        fault = f"without the column's unit {column.unit!r}, and may be on another scale"
        doubts.append(Doubt(np.flatnonzero(is_bare), fault, "Write the unit in each cell."))
    return replace(typed, doubts=tuple(doubts), new_currencies=new_currencies)


def _may_be_rescaled(bare: np.ndarray, column: Column) -> bool:
    """A spreadsheet stores 8.9% as 0.089, and 950 among cells such as 1.2M is hardly 950 million."""
    if column.unit == measures.PERCENT:
        return bool(np.median(np.abs(bare)) < min(column.typical_percentage / 10, 1))
    return column.unit in measures.MULTIPLES


def _dates(cells: pa.Array, column: Column) -> Typed:
    if pa.types.is_timestamp(cells.type):
        utc, unreadable = cells.to_numpy(zero_copy_only=False).astype(MOMENT), _NOWHERE
    else:
        text = as_text(cells)
        utc = parse_dates(
            text, (column.format or ISO) if is_text(cells) else _of_digits(column), column.last_year
        )
        utc, unreadable = utc.copy(), _unreadable(text, np.isnat(utc))
    values, unknown = local_times(utc, utc_offsets(cells, column.format), column)
    typed = Typed(values, int(np.isnat(values).sum()), unreadable)
    if not len(unknown):
        return typed
    known = column.offsets or ()
    fault = f"at another UTC offset than in training, which had {describe_offsets(known)}"
    fix = (
        f"Write the times on the clock of the training rows, {'with its' if known else 'without an'} offset."
    )
    return replace(typed, doubts=(Doubt(unknown, fault, fix),))


def _of_digits(column: Column) -> str:
    """The pattern of dates that are stored as numbers, such as 20240131."""
    return column.format if column.format and column.format.replace("%", "").isalpha() else "%Y%m%d"


def _unreadable(text: pa.Array, is_blank: np.ndarray) -> np.ndarray:
    if np.count_nonzero(is_blank) == text.null_count:
        return _NOWHERE
    positions = np.flatnonzero(is_blank)
    return positions[is_filled(without_blank_words(text.take(positions)))]


def _booleans(cells: pa.Array) -> Typed:
    truth, unreadable = cells, _NOWHERE
    if not pa.types.is_boolean(cells.type):
        text = as_text(cells)
        truth = map_distinct(text, lambda word: TRUTH.get(fold(word)), pa.bool_())
        unreadable = _unreadable(text, ~is_filled(truth))
    values = truth.to_numpy(zero_copy_only=False).astype(bool)
    return Typed(pd.arrays.BooleanArray(values, ~is_filled(truth)), truth.null_count, unreadable)


def _lists(text: pa.Array, length: int | None) -> Typed:
    """Lists stay text, in one spelling."""
    lists = parse_lists(text)
    written = write_lists(lists)
    if length is not None:
        written = pc.if_else(pc.equal(pc.list_value_length(lists), length), written, NO_TEXT)
    return Typed(_strings(written), written.null_count, _unreadable(text, ~is_filled(written)))


def _categories(cells: pa.Array, column: Column) -> Typed:
    text = as_text(cells)
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    levels = [column.spellings.find(value) for value in distinct]
    if levels == distinct and is_text(cells):
        return Typed(_strings(text), text.null_count)
    is_new = pa.array([level is None for level in levels], pa.bool_()).take(encoded.indices)
    labels = pc.if_else(is_new, text, pa.array(levels, TEXT).take(encoded.indices))
    if column.role == "target":
        is_blank = map_distinct(text, lambda word: fold(word) in BLANK_WORDS, pa.bool_())
        labels = pc.if_else(pc.and_(is_new, is_blank), NO_TEXT, labels)
    pairs = list(zip(distinct, levels, strict=True))
    respelt = [
        (cell, level) for cell, level in pairs if level and cell != level and cell.lower() == level.lower()
    ]
    doubts = _lost_codes(
        cells, text, [cell for cell, level in pairs if level is None or is_numeric(cells)], column
    )
    new_labels = len(where(is_new))
    return Typed(
        _strings(labels), labels.null_count, new_labels=new_labels, doubts=doubts, respelt=tuple(respelt)
    )


def _lost_codes(cells: pa.Array, text: pa.Array, suspects: list[str], column: Column) -> tuple[Doubt, ...]:
    """Codes that have been through a number, which made one of 01 and 001, or rounded their last digits."""
    fix = "Keep the column as text: in JSON with quotes, and in pandas with dtype=str."
    if lost := {cell: twins for cell in suspects if len(twins := column.spellings.with_value(cell)) > 1}:
        fault = f"a number that stands for several codes ({listing(next(iter(lost.values())))})"
        return (Doubt(where(pc.is_in(text, pa.array(lost, TEXT))), fault, fix),)
    if pa.types.is_floating(cells.type):
        rounded = [
            cell
            for cell in suspects
            if abs(float(cell)) >= EXACT_INTEGERS and not column.spellings.find(cell)
        ]
        if rounded and column.levels:
            return (
                Doubt(where(pc.is_in(text, pa.array(rounded, TEXT))), "a code that a float has rounded", fix),
            )
    return ()


def _strings(text: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.arrays.ArrowStringArray(text, dtype=_STR)
