"""From the user's file to a Table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams
from foldwise.core.progress import SILENT, Console
from foldwise.io.cells import EXACT_INTEGERS, Cells, Origin
from foldwise.io.frames import FRAME, Frame, read_frame
from foldwise.io.header import Layout, Request
from foldwise.io.sources import read_cells
from foldwise.schema.columns import Schema
from foldwise.schema.declared import Declared
from foldwise.schema.derived import add_derived
from foldwise.schema.reading import read_test_rows
from foldwise.schema.streaming import read_streaming
from foldwise.schema.table import Table
from foldwise.schema.target import with_task
from foldwise.schema.totals import refuse_totals_row
from foldwise.schema.training_columns import type_columns


def ingest(
    declared: Declared, rows: Frame | None = None, test_rows: Frame | None = None, console: Console = SILENT
) -> Table:
    """`rows` and `test_rows` take the place of the files `data.path` and `data.test_path`."""
    data = declared.data
    source = Path(data.path) if rows is None else read_frame(rows)
    name = data.path if rows is None else FRAME
    cells = read_streaming(
        source, _request(data), declared, lambda first: declared.check_names(first.columns, name), console
    )
    cells = replace(
        cells, columns=dict(zip(declared.respell(cells.columns), cells.columns.values(), strict=True))
    )
    refuse_totals_row(cells)
    frame, columns, notes = type_columns(cells, declared)
    notes = [f"The text was read as {cells.encoding} (data.encoding)."] * bool(cells.encoding) + notes
    layout = _layout(data, cells)
    schema = with_task(Schema(tuple(columns), "regression", layout=layout), frame, data)
    _check_weights(frame, schema, cells.origin)
    table = Table(frame, schema, notes=(*notes, *cells.notes))
    if test_rows is not None:
        table = _with_test_rows(table, read_frame(test_rows, "the DataFrame of test rows"))
    elif data.test_path is not None:
        table = _with_test_rows(table, Path(data.test_path))
    table = add_derived(table, declared.derived_columns())
    declared.check_kinds(table.schema, name)
    return replace(table, frame=_with_integers(table.frame, table.schema))


def check_names(declared: Declared) -> None:
    """Refuse a column name that the file's header does not have, without reading its rows."""
    header = next(read_cells(Path(declared.data.path), _request(declared.data)))
    declared.check_names(header.columns, declared.data.path)


def _request(data: DataParams) -> Request:
    header = tuple(data.header) if isinstance(data.header, list) else data.header
    return Request(data.target, Layout(data.encoding, header, data.sheet, data.delimiter))


def _layout(data: DataParams, cells: Cells) -> Layout:
    """Only what is not plain UTF-8 with commas is kept, so that a frame and its CSV give one model."""
    encoding = None if cells.encoding == "utf-8" else cells.encoding
    delimiter = None if cells.delimiter == "," else cells.delimiter
    return replace(_request(data).layout, encoding=encoding, delimiter=delimiter)


def _check_weights(frame: pd.DataFrame, schema: Schema, origin: Origin) -> None:
    for column in schema.with_role("weight"):
        weights = frame[column.name].to_numpy()
        if len(wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
            raise FoldwiseError(
                f"data.weight: {column.name!r} is blank, infinite or negative in {origin.locate(wrong)}. "
                "Give every row a weight of 0 or more."
            )
        if not weights.any():
            raise FoldwiseError(f"data.weight: {column.name!r} is 0 in every row. Give some rows a weight.")


def _with_test_rows(table: Table, source: Path | Cells) -> Table:
    test, origin = read_test_rows(source, table.schema)
    _check_weights(test, table.schema, origin)
    # Identifiers are integers only if they are in both files.
    mixed = {name: "str" for name in test if table.frame[name].dtype != test[name].dtype}
    frame = pd.concat([table.frame.astype(mixed), test.astype(mixed)], ignore_index=True)
    return replace(table, frame=frame, own_test_rows=len(test))


def _with_integers(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Whole numbers without blanks are int64, whatever the file called them."""
    whole = [column.name for column in schema.columns if _is_whole(frame[column.name])]
    return pd.DataFrame(
        {name: values.astype(np.int64) if name in whole else values for name, values in frame.items()},
        copy=False,
    )


def _is_whole(values: pd.Series) -> bool:
    if values.dtype != float:
        return values.dtype.kind == "i" and not values.hasnans
    numbers = values.to_numpy()
    return all(
        ((part == np.rint(part)) & (abs(part) < EXACT_INTEGERS)).all() for part in (numbers[:9], numbers)
    )
