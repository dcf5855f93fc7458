"""Which format each column of numbers or dates is written in: `1,234` and `01/02/2024` have two readings.

A column's own cells decide, then the file's other columns, then the training file. Otherwise we ask.
A few odd cells never decide for many others, as `12,5` would for cells such as `123.456`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import is_text, spread
from foldwise.schema.columns import Column
from foldwise.schema.parsing.dates import formats_shaped_like, is_day_first, parse_dates
from foldwise.schema.parsing.measures import without_units
from foldwise.schema.parsing.numbers import (
    COMMA,
    POINT,
    STYLES,
    parse_numbers,
    with_separators,
    without_blank_words,
)

_GLANCE = 200
_BEYOND_DOUBT = 100  # cells that fit only one style


@dataclass
class _Marks:
    """What a column of numbers has shown of its decimal mark."""

    rows: int = 0
    either: int = 0  # cells such as 1.234, which fit both styles
    only: Counter[str] = field(default_factory=Counter)  # by style, cells such as 12,5 that fit no other

    @property
    def style(self) -> str | None:
        """The style that the cells show, unless those that show it could be slips."""
        style, count = self.only.most_common(1)[0] if self.only else (None, 0)
        return style if count >= self.either or count > max(1, self.either / 20) else None


class Formats:
    """Watches a file's cells go by, then settles each column's format."""

    def __init__(self, columns: Iterable[Column], is_new_rows: bool) -> None:
        self._columns = {column.name: column for column in columns if column.kind in ("number", "date")}
        self._is_new_rows = is_new_rows
        self._fitting: dict[str, list[str]] = {}
        self._doubtful: dict[str, str] = {}  # a cell that the fitting formats read differently
        self._marks: dict[str, _Marks] = defaultdict(_Marks)

    def observe(self, name: str, cells: pa.Array | pa.ChunkedArray) -> None:
        column = self._columns.get(name)
        if column is None or not is_text(cells) or (column.format and not self._is_new_rows):
            return
        for text in (cells[:_GLANCE], cells[_GLANCE:]):
            if column.kind == "number":
                self._count_marks(column, text)
            elif len(self._fitting.get(name, ())) != 1:
                self._narrow_dates(column, without_blank_words(text).drop_null().unique())

    def settle(self, column: Column, delimiter: str | None = None) -> Column:
        if column.name not in self._fitting:
            return column
        fitting = self._fitting[column.name]
        if len(fitting) > 1 and column.name in self._doubtful:
            return replace(column, format=self._break_tie(column, delimiter))
        return replace(column, format=fitting[0])

    def _count_marks(self, column: Column, text: pa.Array) -> None:
        marks = self._marks[column.name]
        marks.rows += len(text)
        if marks.style and marks.only[marks.style] >= _BEYOND_DOUBT:
            return
        counted = with_separators(text).value_counts()
        if not len(counted):
            return
        cells, counts = counted.field("values"), counted.field("counts").to_numpy()
        numbers = without_units(cells)
        point, comma = (parse_numbers(numbers, style) for style in (POINT, COMMA))
        is_either = (point < comma) | (point > comma)
        marks.either += counts[is_either].sum()
        marks.only[POINT] += counts[np.isnan(comma) & ~np.isnan(point)].sum()
        marks.only[COMMA] += counts[np.isnan(point) & ~np.isnan(comma)].sum()
        if is_either.any():
            self._doubtful.setdefault(column.name, cells[is_either.argmax()].as_py())
        if marks.either or marks.only.total():
            self._fitting[column.name] = [marks.style] if marks.style else list(STYLES)

    def _narrow_dates(self, column: Column, text: pa.Array) -> None:
        if not len(text):
            return
        options = self._fitting.get(column.name) or _date_options(column, text)
        if len(options) > 1:
            readings = {option: parse_dates(text, option) for option in options}
            counts = {option: np.count_nonzero(~np.isnat(values)) for option, values in readings.items()}
            options = [option for option in options if counts[option] == max(counts.values()) > 0]
        if len(options) > 1:
            first, last = readings[options[0]], readings[options[-1]]
            if len(differing := np.flatnonzero((first < last) | (first > last))):
                self._doubtful.setdefault(column.name, text[differing[0]].as_py())
        if options:
            self._fitting[column.name] = options

    def _rests_on_one_cell(self, name: str) -> bool:
        return name in self._marks and self._marks[name].only.total() == 1 and self._marks[name].rows >= 10

    def _break_tie(self, column: Column, delimiter: str | None) -> str:
        fitting = self._fitting[column.name]
        # A column that is written as it was in training says nothing new about the others.
        habits = {
            _habit(formats[0])
            for name, formats in self._fitting.items()
            if len(formats) == 1
            and not self._rests_on_one_cell(name)
            and self._columns[name].kind == column.kind
            and not (column.format and formats[0] == self._columns[name].format)
        } - {None}
        if column.format and _habit(column.format) is not None and not habits:
            habits = {_habit(column.format)}
        elif column.kind == "number":
            is_plain = "," not in self._doubtful[column.name] and delimiter != ";"
            if (delimiter == "," and not column.format) or (is_plain and not habits):
                habits.add(POINT)
        chosen = [option for option in fitting if _habit(option) in habits]
        if len(habits) == 1 and chosen:
            return chosen[0]
        raise self._ambiguous(column, fitting[0], fitting[-1])

    def _ambiguous(self, column: Column, one: str, other: str) -> FoldwiseError:
        fix = f"Set data.columns.{column.name}.format to {one!r} or {other!r}"
        if self._is_new_rows:
            plainly = "dates as 2024-01-31" if column.kind == "date" else "the file as Parquet"
            fix = f"Save {plainly}, or as the training file was saved. Or, before training: {fix}"
        return FoldwiseError(
            f"Column {column.name!r} is ambiguous: {self._doubtful[column.name]!r} reads differently as "
            f"{one!r} and as {other!r}, and its cells do not tell which is meant. {fix}."
        )


def _date_options(column: Column, text: pa.Array) -> list[str]:
    shaped = formats_shaped_like(spread(text, _GLANCE).to_pylist())
    return list(dict.fromkeys([column.format, *shaped] if column.format else shaped))


def _habit(option: str) -> str | bool | None:
    """What the columns of one file have in common: the decimal mark, or the order of day and month."""
    return option if option in STYLES else is_day_first(option)
