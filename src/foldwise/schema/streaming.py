"""Reading a training file whose columns of decimals become numbers batch by batch, so their text is not held.

The table is the same as if all of its text were typed at once.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from foldwise.core.progress import Console
from foldwise.io.cells import Cells, is_text, spread
from foldwise.io.header import Request
from foldwise.io.sources import read_whole
from foldwise.schema.declared import Declared
from foldwise.schema.parsing.numbers import COMMA, POINT, parse_numbers, parse_plain

_GLANCE = 200


def read_streaming(
    source: Path | Cells,
    request: Request,
    declared: Declared,
    check_header: Callable[[Cells], object],
    console: Console,
) -> Cells:
    """A column that turns out to hold more than decimals needs its text, so the file is then read again."""
    decimals: set[str] | None = None
    mixed: set[str] = set()

    def condense(cells: Cells) -> Cells:
        nonlocal decimals
        if decimals is None and len(cells):
            decimals = _find_decimals(cells, declared)
        columns = cells.columns.copy()
        for name in columns.keys() & (decimals or ()):
            if name in mixed or (numbers := _as_numbers(cells, name)) is None:
                mixed.add(name)
                numbers = pa.nulls(len(cells))
            columns[name] = numbers
        return replace(cells, columns=columns)

    cells = read_whole(source, request, check_header, console, condense)
    if decimals and mixed:
        del cells
        decimals -= mixed
        return read_whole(source, request, check_header, console, condense)
    return cells


def _find_decimals(cells: Cells, declared: Declared) -> set[str]:
    """The columns that can be neither codes nor numbers with a decimal comma."""

    def has_decimals(name: str, spelling: str) -> bool:
        column = declared.column(spelling)
        if column.role == "target" or column.format or (column.is_declared and column.kind != "number"):
            return False
        if _as_numbers(cells, name) is None:
            return False
        sample = spread(cells[name], _GLANCE).unique()
        fractions, _ = np.modf(parse_numbers(sample, POINT)[np.isnan(parse_numbers(sample, COMMA))])
        return bool(np.count_nonzero(abs(fractions) > 0) > _GLANCE / 10)

    names = zip(cells.columns, declared.respell(cells.columns), strict=True)
    return {name for name, spelling in names if has_decimals(name, spelling)}


def _as_numbers(cells: Cells, name: str) -> pa.Array | None:
    """Among commas, a point is the decimal mark, so the other columns lose no clue to theirs."""
    return parse_plain(cells[name], POINT) if cells.delimiter == "," and is_text(cells[name]) else None
