"""From the user's file to a Table."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams
from foldwise.io.cells import EXACT_INTEGERS, Cells, Origin, is_text
from foldwise.io.frames import FRAME, Frame, read_frame
from foldwise.io.header import Layout, Request
from foldwise.io.sources import read_cells, read_whole
from foldwise.schema.columns import Column, Schema
from foldwise.schema.contract import Breach, breach, enforce, unreadable
from foldwise.schema.declared import Declared
from foldwise.schema.derived import add_derived
from foldwise.schema.parsing.convert import Typed, convert, without_markers
from foldwise.schema.parsing.formats import Formats
from foldwise.schema.parsing.kinds import as_category, describe, describe_target
from foldwise.schema.parsing.numbers import in_another_unit
from foldwise.schema.reading import read_test_rows
from foldwise.schema.table import Table
from foldwise.schema.target import with_task
from foldwise.schema.totals import refuse_totals_row

_THREADS = 4


def ingest(declared: Declared, rows: Frame | None = None, test_rows: Frame | None = None) -> Table:
    """`rows` and `test_rows` take the place of the files `data.path` and `data.test_path`."""
    data = declared.data
    source = Path(data.path) if rows is None else read_frame(rows)
    name = data.path if rows is None else FRAME
    cells = read_whole(source, _request(data), lambda first: declared.check_names(first.columns, name))
    refuse_totals_row(cells)
    frame, columns = _type_columns(cells, declared)
    layout = replace(_request(data).layout, delimiter=cells.delimiter)
    schema = with_task(Schema(tuple(columns), "regression", layout=layout), frame, data)
    _check_weights(frame, schema, cells.origin)
    table = Table(frame, schema)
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
    return Request(data.target, Layout(data.encoding, header, data.sheet))


def _type_columns(cells: Cells, declared: Declared) -> tuple[pd.DataFrame, list[Column]]:
    def infer(name: str) -> Column:
        column, values = declared.column(name), cells[name]
        column = describe(column, values, declared.may_identify(column))
        if column.kind == "identifier" and column.role in ("feature", "source", "ignored"):
            return replace(column, role="identifier")
        return describe_target(column, values) if column.role == "target" else column

    with ThreadPoolExecutor(_THREADS) as pool:
        columns = list(pool.map(infer, cells.columns))
        formats = Formats(columns, is_new_rows=False)
        for name, values in cells.columns.items():
            formats.observe(name, values)
        results = list(pool.map(lambda column: _type_column(cells, column, formats), columns))
    columns = [_remember(column, typed) for column, typed, _ in results]
    frame = pd.DataFrame({column.name: typed.values for column, typed, _ in results}, copy=False)
    enforce(frame, columns, cells.origin, [each for _, _, breaches in results for each in breaches])
    return frame, columns


def _type_column(cells: Cells, column: Column, formats: Formats) -> tuple[Column, Typed, list[Breach]]:
    """A column that the model will not use never stops the run: if need be, it is kept as labels."""
    values = without_markers(cells[column.name], column)
    is_spare = column.role == "ignored" and not column.is_declared and not column.rules
    try:
        column = formats.settle(column, cells.delimiter)
    except FoldwiseError:
        if not is_spare:
            raise
        column = as_category(column, values)
    typed = convert(values, column)
    breaches = [unreadable(column, typed.unreadable, values)] if len(typed.unreadable) else []
    if column.kind == "number" and is_text(values) and len(odd := in_another_unit(values)):
        breaches.append(breach(column, "in another unit than the rest", odd, values, "Convert to one unit."))
    if breaches and is_spare:
        column = as_category(column, values)
        return column, convert(values, column), []
    return column, typed, breaches


def _remember(column: Column, typed: Typed) -> Column:
    """What new rows are compared with. The values of group and ignored columns stay out of models."""
    levels = column.levels if column.role in ("feature", "source", "target") or column.rules else ()
    return replace(column, levels=levels, blanks=typed.blanks + typed.infinities, infinities=typed.infinities)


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
