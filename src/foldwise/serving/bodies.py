"""The JSON that MLflow's `/invocations` takes, as one dict for each row."""

import json
from collections.abc import Iterable
from typing import Any

from foldwise.core.errors import FoldwiseError, listing

MOST_ROWS = 100_000
MOST_CELLS = 10_000_000
_LAYOUTS = ("dataframe_records", "dataframe_split", "instances", "inputs")


class TooLarge(FoldwiseError):
    """The request is past a limit of the server's."""


def read_records(body: bytes) -> list[dict[str, Any]]:
    """Values stay as JSON has them, so that the model's own reader types them."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise FoldwiseError(f"The body is not valid JSON: {error}.") from error
    given = [key for key in _LAYOUTS if key in request] if isinstance(request, dict) else []
    if len(given) != 1:
        raise FoldwiseError(f"The body must be a JSON object with exactly one of {listing(_LAYOUTS)}.")
    layout, rows = given[0], request[given[0]]
    if layout == "dataframe_split":
        return _from_split(rows)
    if isinstance(rows, dict):
        return _from_columns(rows)
    if not (isinstance(rows, list) and _are_all(dict, rows)):
        raise FoldwiseError(f'{layout} must be a list of objects, such as [{{"age": 41}}].')
    check_size(len(rows), len(set().union(*rows)))
    return rows


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise TooLarge(
            f"A request may hold {MOST_ROWS:,} rows and {MOST_CELLS:,} cells. Send several, or use "
            "`foldwise predict`."
        )


def _from_split(table: Any) -> list[dict[str, Any]]:
    names, data = (table.get("columns"), table.get("data")) if isinstance(table, dict) else (None, None)
    if not (isinstance(names, list) and isinstance(data, list) and _are_all(list, data)):
        raise FoldwiseError(
            "dataframe_split must have `columns`, a list of names, and `data`, a list of rows."
        )
    names = list(map(str, names))
    if len(set(names)) < len(names):
        raise FoldwiseError("dataframe_split names a column more than once. Drop one.")
    check_size(len(data), len(names))
    for number, row in enumerate(data):
        if len(row) != len(names):
            raise FoldwiseError(f"Row {number} has {len(row)} values, but there are {len(names)} columns.")
    return [dict(zip(names, row, strict=True)) for row in data]


def _from_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """A list for each column, or else the values of one row."""
    if not (columns and _are_all(list, columns.values())):
        return [columns]
    if len(set(map(len, columns.values()))) > 1:
        raise FoldwiseError("The columns have different lengths. Give each one value for every row.")
    check_size(len(next(iter(columns.values()))), len(columns))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _are_all(kind: type, values: Iterable[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)
