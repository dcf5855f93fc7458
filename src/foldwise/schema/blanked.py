"""Labels such as `NA` and `None`, which pandas turns into blanks when it reads a file.

The training rows or the new rows may have been through pandas, and the label must mean the same either way.
"""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import FoldwiseError, listing
from foldwise.io.cells import NO_TEXT, TEXT, as_text, is_text
from foldwise.schema.columns import Column

# The default `na_values` of pandas.read_csv.
BLANKED = frozenset(
    {
        "NA",
        "N/A",
        "n/a",
        "<NA>",
        "#N/A",
        "#N/A N/A",
        "#NA",
        "None",
        "NULL",
        "null",
        "NaN",
        "nan",
        "-NaN",
        "-nan",
    }
    | {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
_BEYOND_CHANCE = 1e-6


def with_blanked_labels(column: Column, values: pd.api.extensions.ExtensionArray) -> Column:
    """The training column, with those of its labels that pandas would blank."""
    labels = tuple(sorted(BLANKED.intersection(column.levels)))
    return replace(column, na_labels=labels, na_rows=int(values.isin(labels).sum()) if labels else 0)


def label_of_blanks(column: Column) -> str | None:
    """If training had one such label and no blank, then a blank is that label."""
    return (
        column.na_labels[0] if column.na_labels and len(column.na_labels) == 1 and not column.blanks else None
    )


def as_in_training(cells: pa.Array, column: Column) -> pa.Array:
    if column.na_labels is None:
        return cells
    if cells.null_count and (label := label_of_blanks(column)):
        return as_text(cells).fill_null(label)
    if column.blanks and is_text(cells):  # a label that training lacks may be what its blanks once were
        return pc.if_else(
            pc.is_in(cells, pa.array(BLANKED.difference(column.na_labels), TEXT)), NO_TEXT, cells
        )
    return cells


def refuse_blanked_labels(values: pd.Series, column: Column) -> None:
    """Refuses a column that lacks the labels, and has too many blanks for that to be chance."""
    if not column.na_labels or label_of_blanks(column) or values.dtype == object:
        return
    chance = (column.blanks / (column.blanks + column.na_rows)) ** int(values.isna().sum())
    if chance < _BEYOND_CHANCE and not values.isin(column.na_labels).any():
        raise FoldwiseError(
            f"Column {column.name!r} has blanks but never {listing(column.na_labels)}, which training had as "
            "labels and pandas reads as blank. Read the file with keep_default_na=False. If the cells are "
            "truly blank, write them as empty text."
        )
