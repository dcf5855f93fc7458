"""Typing the training table, which fixes what each column's cells mean for all later rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import Cells, characters, is_text, spread
from foldwise.schema.blanked import with_blanked_labels
from foldwise.schema.columns import Column
from foldwise.schema.contract import Breach, breaches_in, enforce
from foldwise.schema.declared import Declared
from foldwise.schema.parsing import measures
from foldwise.schema.parsing.convert import Typed, convert, without_markers
from foldwise.schema.parsing.dates import ISO, last_year_of, parse_dates
from foldwise.schema.parsing.formats import Formats
from foldwise.schema.parsing.kinds import are_letter_codes, as_category, describe
from foldwise.schema.parsing.numbers import POINT
from foldwise.schema.parsing.zones import with_clock
from foldwise.schema.target import describe_target

_THREADS = 2  # each holds a few copies of its column
_MOST_NOTES = 20


def type_columns(cells: Cells, declared: Declared) -> tuple[pd.DataFrame, list[Column], list[str]]:
    """The typed frame, its columns, and what the user should be told. A typed column leaves `cells`."""

    def infer(name: str) -> Column:
        column, values = declared.column(name), cells[name]
        column = describe(column, values, declared.may_identify(column))
        if column.kind == "identifier" and column.role in ("feature", "source", "ignored"):
            return replace(column, role="identifier")
        return describe_target(column, values, declared.data.task) if column.role == "target" else column

    def type_column(column: Column) -> tuple[Column, Typed, list[Breach]]:
        """A column that the model will not use never stops the run: if need be, it is kept as labels."""
        values = without_markers(cells[column.name], column)
        is_spare = column.role == "ignored" and not column.is_declared and not column.rules
        try:
            column = _with_meaning(
                formats.settle(column, cells.delimiter), values, column.name in declared.times
            )
        except FoldwiseError:
            if not is_spare:
                raise
            column = as_category(column, values)
        typed = convert(values, column)
        strays = np.concatenate([typed.unreadable, *(doubt.positions for doubt in typed.doubts)])
        may_be_codes = column.kind == "number" and not column.is_declared and is_text(values)
        if len(strays) and (
            is_spare or (may_be_codes and are_letter_codes(values.take(strays), len(values)))
        ):
            column = as_category(column, values)
            typed = convert(values, column)
        if _is_plain(column, values, cells.delimiter):
            column = replace(column, format=declared.column(column.name).format)
        column = _with_counts(column, typed)
        return column, typed, breaches_in(column, typed, cells.columns.pop(column.name))

    with ThreadPoolExecutor(_THREADS) as pool:
        inferred = list(pool.map(infer, cells.columns))
        formats = Formats(inferred, is_new_rows=False)
        for name, values in cells.columns.items():
            formats.observe(name, values)
        typed_columns = list(pool.map(type_column, inferred))
    results = [(column, typed) for column, typed, _ in typed_columns]
    columns = [column for column, _ in results]
    frame = pd.DataFrame({column.name: typed.values for column, typed in results}, copy=False)
    enforce(frame, columns, cells.origin, [each for _, _, breaches in typed_columns for each in breaches])
    merged = [(column, typed) for column, typed in results if typed.respelt and column.role != "ignored"]
    merged.sort(key=lambda result: result[0].role != "target")
    return frame, columns, [_note_on_case(*result) for result in merged[:_MOST_NOTES]]


def _with_meaning(column: Column, cells: pa.Array, orders_rows: bool) -> Column:
    """A number's unit, and a date's clock and century."""
    if column.kind == "date":
        column = with_clock(column, cells, orders_rows)
        if _has_short_years(column) and is_text(cells):
            return replace(column, last_year=last_year_of(parse_dates(cells, str(column.format)), False))
    if column.kind != "number":
        return column
    if not is_text(cells):
        return replace(column, unit="")
    sample = spread(cells)
    read = measures.parse_measures(sample, column.format or POINT)
    is_number = ~np.isnan(read.values)
    if (
        read.units is not None
        and (measures.parse_durations(sample, measures.HOURS) >= 0).sum() > is_number.sum()
    ):
        return replace(column, unit=measures.duration_unit(cells))
    column = replace(column, unit=measures.commonest_unit(read.units))
    if column.unit == measures.PERCENT and len(sizes := np.abs(read.values[is_number & (read.values != 0)])):
        return replace(column, typical_percentage=float(f"{np.median(sizes):.0e}"))
    return column


def _is_plain(column: Column, cells: pa.Array, delimiter: str | None) -> bool:
    """Whether it is written as a DataFrame would write it, so that both give the same Column."""
    if column.format == POINT and is_text(cells):
        return delimiter != ";" and b"," not in characters(cells)
    return column.format == ISO


def _has_short_years(column: Column) -> bool:
    return "%y" in (column.format or "")


def _with_counts(column: Column, typed: Typed) -> Column:
    """What new rows are compared with. The values of group and ignored columns stay out of models."""
    is_read = column.role in ("feature", "source")
    if column.kind == "category" and is_read:
        column = with_blanked_labels(column, typed.values)
    if column.kind == "date" and not _has_short_years(column):
        column = replace(column, last_year=last_year_of(typed.values, True))
    levels = column.levels if is_read or column.role == "target" or column.rules else ()
    return replace(column, levels=levels, blanks=typed.blanks + typed.infinities, infinities=typed.infinities)


def _note_on_case(column: Column, typed: Typed) -> str:
    shown = ", ".join(f"{cell!r} as {level!r}" for cell, level in typed.respelt[:3])
    more = f" and {len(typed.respelt) - 3:,} more" * (len(typed.respelt) > 3)
    return (
        f"Column {column.name!r}: read {shown}{more}, which differ only in case. To keep them apart, "
        f"list each spelling in data.columns.{column.name}.allowed."
    )
