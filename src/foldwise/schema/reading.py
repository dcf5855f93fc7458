"""A file of new rows, typed as the training rows were, however it was saved."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import TEXT, Cells, Origin, concatenate, is_text
from foldwise.io.folders import PARQUET, WORKBOOKS, format_of, list_parts
from foldwise.io.header import Request, match_names
from foldwise.io.sources import no_rows, read_body, read_cells, read_whole
from foldwise.schema.columns import Column, Schema
from foldwise.schema.conform import NO_DATA, Conformed, Notice, find_columns, require, type_rows
from foldwise.schema.parsing.convert import INTEGER, are_plain_integers
from foldwise.schema.parsing.formats import Formats
from foldwise.schema.parsing.numbers import POINT
from foldwise.schema.target import encode_target


def read_batches(path: Path | str, schema: Schema) -> Iterator[Conformed]:
    """Batches with the same columns and types, indexed by position in the file.

    The file is read twice, as its last row may be the one that tells 01/02 from 02/01.
    """
    path = Path(path)
    # A workbook is in memory whole anyway, and slow to read.
    held = list(read_cells(path, _request(schema))) if format_of(path) in WORKBOOKS else None

    def batches() -> Iterator[Cells]:
        return (_select(cells, schema) for cells in held or read_cells(path, _request(schema)))

    columns = _survey(batches(), schema)
    if not columns:
        raise no_rows(path)
    if all(format_of(part) in PARQUET for part in list_parts(path)):
        columns = _keep_text_identifiers(columns, next(batches()))
    start = 0
    for cells in filter(len, batches()):
        batch = _conform(cells, schema, columns, start)
        if cells.left_out:
            batch.counts[Notice(None, NO_DATA)] = cells.left_out
        yield batch
        start += len(cells)


def read_csv_body(content: bytes, schema: Schema) -> Conformed:
    """The bytes of a CSV file, typed for predicting just as `foldwise predict` would type the file."""
    request = _request(schema)
    schema = schema.recast("target", "weight", "baseline", to="ignored")
    cells = concatenate([_select(batch, schema) for batch in read_body(content, request)])
    if not len(cells):
        raise no_rows(cells.file)
    cells = replace(cells, columns={name: cells[name] for name in cells.columns})
    return _conform(cells, schema, _survey([cells], schema), 0)


def read_inputs(source: Path | Cells, schema: Schema) -> pd.DataFrame:
    """The whole of a related table, which has no target and may have no rows."""
    names = tuple(column.name for column in schema.inputs)
    request = Request(names[0], schema.layout, names)
    batches = read_cells(source, request) if isinstance(source, Path) else [source]
    cells = concatenate([_select(batch, schema) for batch in batches])
    cells = replace(cells, columns={name: cells[name] for name in names})
    return _conform(cells, schema, _survey([cells], schema) or schema.inputs, 0).frame


def read_test_rows(source: Path | Cells, schema: Schema) -> tuple[pd.DataFrame, Origin]:
    """The rows of `data.test_path`, with every column of the schema."""
    known = [column.name for column in schema.columns]
    needed = [column for column in schema.columns if column.role not in ("identifier", "ignored")]

    def find_names(cells: Cells) -> dict[str, str]:
        names = match_names(known, cells.columns, known)
        require(
            needed,
            names,
            cells.columns.keys() - known,
            f"data.test_path: {source}" if isinstance(source, Path) else source.file,
        )
        return names

    cells = read_whole(source, _request(schema), find_names)
    names = find_names(cells)
    blank = pa.nulls(len(cells), TEXT)
    cells = replace(cells, columns={name: cells[names[name]] if name in names else blank for name in known})
    frame = _conform(cells, schema, _survey([cells], schema), 0).frame
    encode_target(frame, schema, cells.origin)
    return frame, cells.origin


def _request(schema: Schema) -> Request:
    return Request(schema.target.name, schema.layout, tuple(column.name for column in schema.inputs))


def _select(cells: Cells, schema: Schema) -> Cells:
    found = find_columns(schema, cells.columns, cells.file)
    return replace(cells, columns={column.name: cells[given] for column, given in found})


def _survey(batches: Iterable[Cells], schema: Schema) -> list[Column]:
    """The columns that the file has, each with the format that it has there."""
    columns: dict[str, Column] = {}
    present: set[str] = set()
    delimiter = None
    for cells in filter(len, batches):
        if not columns:
            delimiter = cells.delimiter
            columns = {c.name: _as_remembered(c, schema, delimiter) for c in schema.columns}
            formats = Formats(columns.values(), is_new_rows=True)
        present |= cells.columns.keys()
        for name, column in cells.columns.items():
            formats.observe(name, column)
            if columns[name].format == INTEGER and not are_plain_integers(column):
                columns[name] = replace(columns[name], format=None)
    return [_settle(formats, column, delimiter) for name, column in columns.items() if name in present]


def _as_remembered(column: Column, schema: Schema, delimiter: str | None) -> Column:
    """A program that changes commas to semicolons, or back, tends to change the decimal mark too."""
    before = schema.layout.delimiter
    is_resaved = (before, delimiter) == (";", ",") or (before != delimiter == ";" and column.format == POINT)
    return replace(column, format=None) if is_resaved and column.kind == "number" else column


def _settle(formats: Formats, column: Column, delimiter: str | None) -> Column:
    try:
        return formats.settle(column, delimiter)
    except FoldwiseError:
        if column.role != "ignored":
            raise
        return column


def _keep_text_identifiers(columns: Sequence[Column], cells: Cells) -> list[Column]:
    """Parquet has types of its own, and predictions must join back on them."""
    stored_as_text = {name for name, column in cells.columns.items() if is_text(column)}
    return [
        replace(c, format=None) if c.format == INTEGER and c.name in stored_as_text else c for c in columns
    ]


def _conform(cells: Cells, schema: Schema, columns: Sequence[Column], start: int) -> Conformed:
    blank = pa.nulls(len(cells), TEXT)  # for a column that only other parts have
    arrays = {column.name: cells.columns.get(column.name, blank) for column in columns}
    return type_rows(arrays, schema, columns, cells.origin, pd.RangeIndex(start, start + len(cells)), {})
