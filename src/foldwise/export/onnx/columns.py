"""From a column's input, (rows,), to the registers that a traced model has for it, (rows, fields)."""

import numpy as np

from foldwise.export.onnx.graph import Graph
from foldwise.export.spellings import markers, spelling_table
from foldwise.schema.columns import Column

_ISO = r"(\d{4}-\d\d-\d\d|\d{8})([T ](\d\d:\d\d(:\d\d(\.\d+)?)?|\d{6}))?"


def read_column(graph: Graph, column: Column, codes: dict[str, int] | None) -> str:
    if column.kind == "date":
        return _read_date(graph, column)
    values = column.name
    if column.kind != "number":
        table, other = spelling_table(column, codes)
        values = graph.add("Gather", [*table.values(), other], graph.encode(values, table, "strings"))
    return graph.add("Unsqueeze", values, [1])


def _read_date(graph: Graph, column: Column) -> str:
    blanks = sorted({"", *markers(column)})
    is_blank = graph.add("Less", graph.encode(column.name, blanks, "strings"), len(blanks))
    # A graph cannot raise an error, but text that is no number makes the cast below fail.
    text = graph.add(
        "Where", graph.add("RegexFullMatch", column.name, pattern=_ISO), column.name, ["unreadable"]
    )
    text = graph.add("Where", is_blank, ["1970-01-01"], text)
    day, time = _split(graph, text, "T", 2, "T")
    day, time = _split(
        graph, graph.add("StringConcat", graph.add("StringConcat", day, [" "]), time), "", 2, " 0"
    )
    year, month, date = _three_numbers(graph, day, "-")
    hours, minutes, seconds = _three_numbers(graph, time, ":")
    minutes = graph.add("Add", graph.add("Mul", hours, 60.0), minutes)
    microseconds = graph.add("Mul", graph.add("Add", graph.add("Mul", minutes, 60.0), seconds), 1e6)
    fields = [graph.add("Where", is_blank, np.nan, field) for field in (year, month, date, microseconds)]
    return graph.add("Concat", *(graph.add("Unsqueeze", field, [1]) for field in fields), axis=1)


def _three_numbers(graph: Graph, text: str, delimiter: str) -> list[str]:
    """Of 2024-01-31 or 09:30, or the same written as 20240131 or 093000."""
    parts = [graph.double(part) for part in _split(graph, text, delimiter, 3, f"{delimiter}0" * 2)]
    is_joined = graph.add("RegexFullMatch", text, pattern=r"\d+")
    first, both = (graph.add("Floor", graph.add("Div", parts[0], size)) for size in (1e4, 1e2))
    joined = [first, *(graph.add("Mod", number, 100.0, fmod=1) for number in (both, parts[0]))]
    return [graph.add("Where", is_joined, *pair) for pair in zip(joined, parts, strict=True)]


def _split(graph: Graph, text: str, delimiter: str, count: int, padding: str) -> list[str]:
    """The first pieces of each text. `padding` makes sure that there are enough."""
    pieces = graph.add("StringSplit", graph.add("StringConcat", text, [padding]), delimiter=delimiter)
    return [graph.columns(pieces, place) for place in range(count)]
