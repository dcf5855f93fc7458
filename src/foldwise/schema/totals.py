"""A spreadsheet's totals row, which would train as one enormous case."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import Cells, is_numeric, is_text
from foldwise.schema.parsing.numbers import STYLES, parse_numbers

_LABEL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|totaal|totale|average|mean)\b.{0,20}")
_GLANCE = 200


def refuse_totals_row(cells: Cells) -> None:
    """Looks at the last row of each file."""
    files = {name: start for start, name in reversed(cells.origin.files)}
    starts = sorted(files.values())
    for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
        if end - start > 3 and _ends_in_totals([column[start:end] for column in cells.columns.values()]):
            raise FoldwiseError(
                f"The last row ({cells.origin.locate([end - 1])}) holds totals of the others. Delete it."
            )


def _ends_in_totals(columns: list[pa.ChunkedArray]) -> bool:
    last = [column[-1].as_py() for column in columns]
    is_labelled = any(
        isinstance(cell, str) and _LABEL.fullmatch(cell) and pc.sum(pc.equal(column, cell)).as_py() == 1
        for cell, column in zip(last, columns, strict=True)
    )
    has_new_blank = any(cell is None and c.null_count == 1 for cell, c in zip(last, columns, strict=True))
    if is_labelled and has_new_blank:
        return True
    sums = sum(_ends_in_sum(column) for cell, column in zip(last, columns, strict=True) if cell is not None)
    return sums >= (1 if is_labelled or has_new_blank else 3)


def _ends_in_sum(column: pa.ChunkedArray) -> bool:
    if not is_text(column) and not is_numeric(column):
        return False
    for style in STYLES if is_text(column) else STYLES[:1]:
        tail = _numbers(column[-_GLANCE:], style)
        # A total stands out among the last rows, which spares most columns a full reading.
        if tail[-1] > 2 * np.nanmax(tail[:-1], initial=0) > 0:
            values = _numbers(column, style)
            if np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4):
                return True
    return False


def _numbers(column: pa.ChunkedArray, style: str) -> np.ndarray:
    cells = pa.chunked_array(column).combine_chunks()
    return (
        parse_numbers(cells, style) if is_text(cells) else cells.to_numpy(zero_copy_only=False).astype(float)
    )
