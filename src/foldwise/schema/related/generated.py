"""Appending generated columns to the training table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.io.cells import from_series
from foldwise.schema.columns import Column
from foldwise.schema.parsing.kinds import as_category
from foldwise.schema.related.tables import as_typed
from foldwise.schema.table import Table

_GLANCE = 5000  # rows that tell most columns apart


def with_generated(
    table: Table, values: Mapping[str, Any], columns: Sequence[Column], ignored: Collection[str]
) -> Table:
    """The table with these columns, but for features that are ignored, constant or the same as another."""
    for name in ignored:
        if name not in values and any(name.startswith(f"{column.table}: ") for column in columns):
            raise FoldwiseError(
                f"data.ignore lists {name!r}, but no such feature is made. {suggest(name, values)}"
            )
    training = len(table.frame) - table.own_test_rows
    kept: dict[str, pd.Series] = {}
    alike: dict[bytes, list[pd.Series]] = {}
    described = []
    for column in columns:
        if column.name in table.frame:
            raise FoldwiseError(f"The table has a column {column.name!r} already. Rename it.")
        if column.kind == "category":
            column = as_category(column, from_series(pd.Series(values[column.name][:training])))
        series = pd.Series(as_typed(values[column.name], column), copy=False)
        own = series[:training]
        glance = pd.util.hash_pandas_object(own[:: training // _GLANCE + 1], index=False).to_numpy().tobytes()
        others = alike.setdefault(glance, [])
        is_constant = own[:_GLANCE].nunique(dropna=False) < 2 and own.nunique(dropna=False) < 2
        if (
            column.role == "feature"
            and column.name != table.schema.scale
            and (column.name in ignored or is_constant or any(map(own.equals, others)))
        ):
            continue
        others.append(own)
        kept[column.name] = series
        described.append(replace(column, blanks=int(own.isna().sum())))
    frame = pd.concat([table.frame, pd.DataFrame(kept, table.frame.index, copy=False)], axis=1)
    return replace(
        table, frame=frame, schema=replace(table.schema, columns=(*table.schema.columns, *described))
    )


def check_test_keys(table: Table, names: Sequence[str]) -> None:
    """Test rows may leave out an identifier or an ignored column, but not one that joins a table."""
    for name in names:
        if table.frame[name].tail(table.own_test_rows).isna().all():
            raise FoldwiseError(
                f"data.test_path: the test rows lack {name!r}, which their features are found by. Add it."
            )
