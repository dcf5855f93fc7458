"""From a column's cells to its typed values, once its kind and format are known."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import NO_TEXT, TEXT, as_text, is_filled, is_text, map_distinct, where, write
from foldwise.io.labels import BLANK_WORDS, TRUTH, fold
from foldwise.schema.columns import Column
from foldwise.schema.parsing.dates import ISO, MOMENT, parse_dates
from foldwise.schema.parsing.numbers import POINT, parse_numbers, without_blank_words

INTEGER = "integer"  # the format of identifiers that lose nothing as int64
_STR = pd.StringDtype("pyarrow", na_value=np.nan)
_NOWHERE = np.arange(0)


@dataclass(frozen=True)
class Typed:
    values: Any  # a NumPy or pandas array
    blanks: int
    unreadable: np.ndarray = field(default_factory=lambda: _NOWHERE)  # positions, now blank
    infinities: int = 0
    new_labels: int = 0


def convert(cells: pa.Array | np.ndarray, column: Column) -> Typed:
    """Cells that are numbers already may come as a NumPy array, for a column of numbers."""
    if isinstance(cells, np.ndarray):
        return _finish_numbers(cells.astype(float), column, _NOWHERE)
    cells = without_markers(cells, column)
    match column.kind:
        case "number":
            return _numbers(cells, column)
        case "date":
            return _dates(cells, column)
        case "boolean":
            return _booleans(cells)
        case "category":
            return _categories(as_text(cells), column)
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
        return convert(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), column)
    values = parse_numbers(cells, column.format or POINT).copy()  # Arrow's own is read-only
    return _finish_numbers(values, column, _unreadable(cells, np.isnan(values)))


def _finish_numbers(values: np.ndarray, column: Column, unreadable: np.ndarray) -> Typed:
    if column.missing:
        markers = parse_numbers(pa.array([write(marker) for marker in column.missing], TEXT), POINT)
        values = np.where(np.isin(values, markers), np.nan, values)
    if np.isfinite(values).all():
        return Typed(values, 0)
    is_infinite = np.isinf(values)
    blanks, infinities = int(np.isnan(values).sum()), int(is_infinite.sum())
    if column.role == "feature":
        values = np.where(is_infinite, np.nan, values)
    return Typed(values, blanks, unreadable, infinities)


def _dates(cells: pa.Array, column: Column) -> Typed:
    if pa.types.is_timestamp(cells.type):
        return Typed(cells.to_numpy(zero_copy_only=False).astype(MOMENT), cells.null_count)
    text = as_text(cells)
    pattern = (column.format or ISO) if is_text(cells) else _of_digits(column)
    values = parse_dates(text, pattern).copy()
    is_blank = np.isnat(values)
    return Typed(values, int(is_blank.sum()), _unreadable(text, is_blank))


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


def _categories(text: pa.Array, column: Column) -> Typed:
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    levels = [column.spellings.find(value) for value in distinct]
    if None not in levels:
        labels = text if levels == distinct else pa.array(levels, TEXT).take(encoded.indices)
        return Typed(_strings(labels), text.null_count)
    is_new = pa.array([level is None for level in levels]).take(encoded.indices)
    labels = pc.if_else(is_new, text, pa.array(levels, TEXT).take(encoded.indices))
    if column.role == "target":
        is_blank = map_distinct(text, lambda word: fold(word) in BLANK_WORDS, pa.bool_())
        labels = pc.if_else(pc.and_(is_new, is_blank), NO_TEXT, labels)
    return Typed(_strings(labels), labels.null_count, new_labels=len(where(is_new)))


def _strings(text: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.arrays.ArrowStringArray(text, dtype=_STR)
