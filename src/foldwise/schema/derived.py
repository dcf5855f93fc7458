"""`features.derived`: new columns from SQL expressions on one row, run by DuckDB with no outside access."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.task import ColumnKind
from foldwise.io.cells import as_text, from_series, tidy
from foldwise.schema.columns import Column, Schema
from foldwise.schema.parsing.convert import convert
from foldwise.schema.sql import database
from foldwise.schema.table import Table

_OTHER_ROWS = {"SUBQUERY", "WINDOW", "STAR", "POSITIONAL_REFERENCE"}
_CLOCK = {"current_date", "current_timestamp", "current_time", "localtime", "localtimestamp"}
_BARRED = {
    "target": "the target",
    "weight": "data.weight, and not known for new rows",
    "baseline": "evaluate.baseline, and never a feature",
    "ignored": "in evaluate.protected, and never a feature",  # any other has become a source
}


def add_derived(table: Table, columns: Sequence[Column]) -> Table:
    """The table with these columns computed. Each has an expression, which may use the ones before it."""
    frame, known = table.frame, list(table.schema.columns)
    training = len(frame) - table.own_test_rows
    for column in columns:
        read = names_read(column.name, str(column.expression))
        column = replace(column, sources=tuple(each.name for each in known if each.name.lower() in read))
        _check_sources(column, known)
        cells = _evaluate(column, frame, known)
        column = replace(column, kind=_kind(cells))
        frame = frame.assign(**{column.name: convert(cells, column).values})
        known.append(replace(column, blanks=int(frame[column.name][:training].isna().sum())))
    return replace(table, frame=frame, schema=replace(table.schema, columns=tuple(known)))


def derive(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """New rows, typed, with the schema's derived columns added."""
    for column in schema.columns:
        if column.expression:
            names_read(column.name, column.expression)  # a saved model is held to the same rules
            values = convert(_evaluate(column, frame, schema.columns), column).values
            frame = frame.assign(**{column.name: values})
    return frame


def _check_sources(column: Column, known: Sequence[Column]) -> None:
    key = f"features.derived.{column.name}"
    if not column.sources:
        hint = suggest(column.expression, [each.name for each in known])
        raise FoldwiseError(f"{key} reads no column of the table. {hint}")
    for source in known:
        if source.name in column.sources and source.role in _BARRED:
            raise FoldwiseError(
                f"{key} reads {source.name!r}, which is {_BARRED[source.role]}. Use other columns."
            )


def _evaluate(column: Column, frame: pd.DataFrame, known: Sequence[Column]) -> pa.Array:
    import duckdb

    read = {each.name: _as_argument(frame[each.name], each) for each in known if each.name in column.sources}
    try:
        with database().cursor() as connection:
            rows = connection.from_arrow(pa.table(read))
            value = duckdb.SQLExpression(str(column.expression))
            rows.filter(value.isnull())  # as a condition, SQL refuses what is no function of one row
            cells = rows.select(value).to_arrow_table().column(0).combine_chunks()
    except duckdb.Error as error:
        cause = str(error).replace("WHERE clause", "An expression on one row").partition("\n\nLINE")[0]
        raise FoldwiseError(f"features.derived.{column.name} cannot be computed: {cause}") from error
    if pa.types.is_interval(cells.type):
        raise FoldwiseError(
            f"features.derived.{column.name} is an interval. For a number, use date_diff('day', a, b)."
        )
    return tidy(cells.cast(pa.float64()) if pa.types.is_decimal(cells.type) else cells)


def _as_argument(values: pd.Series, column: Column) -> pa.Array:
    """Numbers and identifiers are integers in some files only, and must give the same result in all."""
    cells = from_series(values)
    if column.kind in ("category", "text", "identifier"):
        return as_text(cells)
    return cells.cast(pa.float64(), safe=False) if column.kind == "number" else cells


@cache
def names_read(name: str, expression: str) -> frozenset[str]:
    """The names that an expression reads, in lower case. It is refused if one row does not fix its value."""
    key = f"features.derived.{name}"
    with database().cursor() as connection:
        query = connection.execute("SELECT json_serialize_sql(?::VARCHAR)", [f"SELECT ({expression}\n)"])
        tree = json.loads(query.fetchone()[0])
    if tree["error"]:
        raise FoldwiseError(f"{key} is not an SQL expression: {tree['error_message']}.")
    nodes = list(_nodes(tree))
    if any(node.get("class") in _OTHER_ROWS for node in nodes):
        raise FoldwiseError(f"{key} reads other rows. It may use only the named columns of its own row.")
    names = frozenset(part.lower() for node in nodes for part in node.get("column_names", ()))
    calls = {node["function_name"].lower() for node in nodes if "function_name" in node}
    if changing := (names & _CLOCK) | (calls & _changing_functions()):
        raise FoldwiseError(f"{key} calls {min(changing)}, which changes from run to run. Use a column.")
    return names


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(child)


@cache
def _changing_functions() -> set[str]:
    """DuckDB marks all but `age` and `ago`, which read the clock too."""
    query = "SELECT function_name FROM duckdb_functions() GROUP BY 1 "
    query += "HAVING bool_and(stability != 'CONSISTENT')"
    with database().cursor() as connection:
        listed = {name for (name,) in connection.execute(query).fetchall()}
    return listed - {"error"} | _CLOCK | {"age", "ago"}


def _kind(cells: pa.Array) -> ColumnKind:
    if pa.types.is_boolean(cells.type):
        return "boolean"
    if pa.types.is_timestamp(cells.type):
        return "date"
    return "number" if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) else "category"
