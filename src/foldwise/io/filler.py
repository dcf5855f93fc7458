"""The rows of a text file or a sheet that are no data: empty ones, repeats of the header, and units."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import Cells, as_text, is_text, where
from foldwise.io.header import UNNAMED
from foldwise.io.labels import BLANK_WORDS, fold

_FIGURE = re.compile(r"\W*\d[\d\WTZeE]*")  # a number, a date or a time
_FEWEST_ROWS_BELOW_UNITS = 5
_GLANCE = 200


def without_filler(batches: Iterable[Cells]) -> Iterator[Cells]:
    is_first = True
    for batch in batches:
        cells = batch.without(_empty_and_header_rows(batch))
        if is_first and _starts_with_units(cells):
            note = f"Skipped {cells.origin.locate([0])}, which holds units and no data."
            cells = replace(cells.without(np.arange(1)), notes=(note,))
        is_first &= not len(cells)
        yield cells


def _empty_and_header_rows(cells: Cells) -> np.ndarray:
    empty = repeats = np.arange(len(cells))
    for name, column in cells.columns.items():
        if len(empty):
            empty = empty[where(column.take(empty).is_null())]
        if len(repeats) and not name.startswith(UNNAMED):
            texts = pa.array([name.strip(), f"\N{ZERO WIDTH NO-BREAK SPACE}{name}"])
            repeats = repeats[where(pc.is_in(column.take(repeats), texts)) if is_text(column) else []]
    # Under a header of numbers, or of one name, an equal row may be data.
    is_header = len(cells.columns) > 1 and not all(name.isdigit() for name in cells.columns)
    return np.union1d(empty, repeats) if is_header else empty


def _starts_with_units(cells: Cells) -> bool:
    """Whether the first row has words above columns of figures, and nothing in common with the rows below.

    One such word is enough in a row that is otherwise blank. Beside labels, it could be a stray cell.
    """
    if len(cells) <= _FEWEST_ROWS_BELOW_UNITS:
        return False
    above_figures = above_labels = 0
    for column in cells.columns.values():
        first, *below = as_text(column[:_GLANCE]).to_pylist()
        if not _is_value(first):
            continue
        if first in below or _FIGURE.fullmatch(first):
            return False
        values = [text for text in below if _is_value(text)]
        if values and all(map(_FIGURE.fullmatch, values)):
            above_figures += 1
        else:
            above_labels += 1
    return above_figures > (above_labels > 0)


def _is_value(text: str | None) -> bool:
    return text is not None and fold(text) not in BLANK_WORDS
