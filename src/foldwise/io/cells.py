"""Cells: what a file holds before it is typed, and where each row came from.

A column is an Arrow array. It has the file's own type if there is one, and is text otherwise. Text is
always trimmed, and null where it is empty.
"""

import datetime
import decimal
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import FoldwiseError, listing

TEXT = pa.large_string()
NO_TEXT = pa.scalar(None, TEXT)
EXACT_INTEGERS = 2**53
_TENS = np.array([float(10**power) for power in range(60)])
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Origin:
    """The row numbers that the user sees, and the position at which each file's rows start."""

    rows: Any
    files: tuple[tuple[int, str], ...]

    @classmethod
    def of(cls, file: object, rows: Any) -> Origin:
        return cls(rows, ((0, str(file)),))

    def locate(self, positions: Sequence[int] | np.ndarray, limit: int = 5) -> str:
        by_file: dict[str, list[str]] = {}
        for position in positions[:limit]:
            file = next(name for start, name in reversed(self.files) if start <= position)
            by_file.setdefault(file, []).append(str(self.rows[position]))
        places = [f"row{'s' * (len(rows) > 1)} {', '.join(rows)} of {file}" for file, rows in by_file.items()]
        return "; ".join(places) + (f", and {len(positions) - limit:,} more" * (len(positions) > limit))


@dataclass(frozen=True)
class Cells:
    columns: dict[str, Any]
    origin: Origin
    delimiter: str | None = None
    encoding: str | None = None
    left_out: int = 0  # empty rows, repeated headers and units
    notes: tuple[str, ...] = ()  # what the user should be told about the reading
    share_read: float = 0.0  # of its file, with this batch, where that is known

    def __len__(self) -> int:
        return len(self.origin.rows)

    def __getitem__(self, name: str) -> pa.Array:
        if isinstance(column := self.columns[name], pa.ChunkedArray):
            self.columns[name] = column = column.combine_chunks()
        return column

    @property
    def file(self) -> str:
        return self.origin.files[0][1]

    def without(self, positions: np.ndarray) -> Cells:
        """Leaves out rows of a single file."""
        if not len(positions):
            return self
        kept = np.delete(np.arange(len(self)), positions)
        columns = {name: column.take(kept) for name, column in self.columns.items()}
        origin = Origin(self.origin.rows[kept], self.origin.files)
        return replace(self, columns=columns, origin=origin, left_out=self.left_out + len(positions))


def concatenate(batches: Sequence[Cells]) -> Cells:
    first = batches[0]
    for batch in batches:
        if different := sorted(batch.columns.keys() ^ first.columns.keys()):
            raise FoldwiseError(
                f"{first.file} and {batch.file} have different columns: only one has {listing(different)}. "
                "Give every part the same columns."
            )
    starts = np.cumsum([0, *map(len, batches)])
    files = tuple((int(start), batch.file) for start, batch in zip(starts, batches, strict=False))
    columns = {name: _chain([batch.columns[name] for batch in batches]) for name in first.columns}
    rows = np.concatenate([batch.origin.rows for batch in batches])
    notes = tuple(note for batch in batches for note in batch.notes)
    # A part with nothing but ASCII passes for UTF-8, whatever the others are in.
    encoding = next((b.encoding for b in batches if b.encoding not in (None, "utf-8")), first.encoding)
    return Cells(columns, Origin(rows, files), first.delimiter, encoding, notes=notes)


def _chain(pieces: list[pa.Array]) -> pa.ChunkedArray:
    types = {piece.type for piece in pieces if piece.null_count < len(piece)} or {TEXT}
    if len(types) > 1:
        return pa.chunked_array([_as_mixed_text(piece) for piece in pieces])
    (shared,) = types
    return pa.chunked_array([p if p.type == shared else pa.nulls(len(p), shared) for p in pieces])


def _as_mixed_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):
        return pa.array([_write_among_text(value) for value in cells.to_pylist()], TEXT)
    return as_text(cells)


def is_text(cells: pa.Array) -> bool:
    return cells.type == TEXT


def is_numeric(cells: pa.Array) -> bool:
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def expanded_size(cells: pa.Array) -> int:
    """The bytes that the cells take once each repeat of a dictionary's text is written out."""
    if pa.types.is_dictionary(cells.type) and cells.type.value_type in (pa.string(), TEXT):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    return cells.nbytes - 8 * len(cells) * is_text(cells)


def characters(text: pa.Array) -> bytes:
    """The bytes of all cells together, for a quick look at what occurs nowhere."""
    return (text.buffers()[2] or pa.py_buffer(b"")).to_pybytes()


def has_only(text: pa.Array, first: str, last: str) -> bool:
    """Whether every character lies in this range of ASCII, which spares most columns a slower look."""
    codes = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    return bool(ord(first) <= codes.min(initial=255) and codes.max(initial=0) <= ord(last))


def is_filled(cells: pa.Array) -> np.ndarray:
    return cells.is_valid().to_numpy(zero_copy_only=False)


def where(mask: pa.Array) -> np.ndarray:
    """The positions that are true, and not null."""
    return pc.indices_nonzero(mask).to_numpy().astype(np.intp)


def tidy(cells: pa.Array) -> pa.Array:
    """Bring any Arrow array to text, integers, floats, booleans or timestamps."""
    kind = cells.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        text = cells.cast(TEXT)
        text = text if has_only(text, "!", "~") else pc.utf8_trim_whitespace(text)
        lengths = pc.binary_length(text)
        return pc.if_else(lengths.cast(pa.bool_()), text, NO_TEXT) if pc.min(lengths).as_py() == 0 else text
    if pa.types.is_dictionary(kind):
        return tidy(cells.dictionary).take(cells.indices)
    if pa.types.is_floating(kind):
        return pa.array(as_float64(cells.to_numpy(zero_copy_only=False)), from_pandas=True)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return cells
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
    if isinstance(kind, _LISTS) and (
        pa.types.is_integer(kind.value_type) or pa.types.is_floating(kind.value_type)
    ):
        return write_lists(cells)
    if isinstance(kind, pa.ExtensionType):
        return from_objects(cells.to_pandas().tolist())
    return from_objects(cells.to_pylist())


def as_float64(values: np.ndarray) -> np.ndarray:
    """A float32 becomes the shortest decimal that gives it back, so 0.1 stays 0.1, as it would in CSV."""
    wide = values.astype(float, copy=False)
    if values.dtype != np.float32:
        return wide
    shortest = wide.copy()
    with np.errstate(all="ignore"):
        exponents = np.nan_to_num(np.floor(np.log10(np.abs(wide))), posinf=0, neginf=0).astype(np.intp)
        for digits in (9, 8, 7, 6):
            # Only whole powers of ten are exact, so one of these is always 1.
            up, down = (
                _TENS.take(digits - 1 - exponents, mode="clip"),
                _TENS.take(exponents + 1 - digits, mode="clip"),
            )
            rounded = np.rint(wide * up / down) * down / up
            np.copyto(shortest, rounded, where=rounded.astype(np.float32) == values)
    return shortest


def write_lists(lists: pa.Array) -> pa.Array:
    """Lists of numbers as text, such as `[0.5, 2]`."""
    lists = lists.cast(pa.large_list(TEXT))
    items = pa.LargeListArray.from_arrays(lists.offsets, lists.values.fill_null("NaN"))
    start, comma, end, nothing = (pa.scalar(mark, TEXT) for mark in ("[", ", ", "]", ""))
    text = pc.binary_join_element_wise(start, pc.binary_join(items, comma), end, nothing)
    return pc.if_else(lists.is_valid(), text, NO_TEXT)


def from_series(series: pd.Series) -> pa.Array:
    if series.dtype == object or isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype | pd.SparseDtype):
        return from_objects(series.tolist())
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return from_series(series.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    cells = pa.array(series.array, from_pandas=True)
    return tidy(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)


def from_objects(values: Sequence[Any]) -> pa.Array:
    """A column of Python values keeps its type if it has just one. Otherwise it becomes text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str} or kinds == {bool}:
        return tidy(pa.array(values, TEXT if kinds <= {str} else pa.bool_()))
    if kinds == {datetime.date}:
        return tidy(pa.array(values))
    if kinds == {float} or (kinds <= {int, float} and not any(map(_is_long_integer, values))):
        return pa.array(values, pa.float64() if float in kinds else pa.int64(), from_pandas=True)
    return tidy(pa.array([_write_among_text(value) for value in values], TEXT))


def _is_long_integer(value: Any) -> bool:
    return type(value) is int and abs(value) >= EXACT_INTEGERS


def _write_among_text(value: Any) -> str | None:
    text = write(value)
    # A true number must not pass for a thousand in a column whose text has decimal commas.
    is_number = isinstance(value, float | np.floating | decimal.Decimal)
    return f"{text}0" if is_number and text and _LIKE_THOUSANDS.fullmatch(text) else text


def write(value: Any) -> str | None:
    """A value as a file would have it, so that 7, 7.0 and "7" are the same code."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.ndarray):
        value = (as_float64(value) if value.dtype.kind == "f" else value).tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if pd.isna(value):
        return None
    if isinstance(value, float | np.floating | decimal.Decimal) and abs(float(value)) < 1e30:
        return str(int(value) if value == int(value) else value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return write(value.total_seconds())
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def as_text(cells: pa.Array) -> pa.Array:
    if is_text(cells) or pa.types.is_integer(cells.type):
        return cells.cast(TEXT)
    return map_distinct(cells, write, TEXT)


def map_distinct(cells: pa.Array, function: Callable[[Any], Any], to: pa.DataType) -> pa.Array:
    encoded = cells.dictionary_encode()
    return pa.array([function(value) for value in encoded.dictionary.to_pylist()], to).take(encoded.indices)


def spread(cells: pa.Array, size: int = 2000) -> pa.Array:
    """A sample of the filled cells, from all over the column."""
    filled = cells.drop_null()
    if len(filled) <= size:
        return filled
    return filled.take(np.linspace(0, len(filled) - 1, size).astype(np.intp))
