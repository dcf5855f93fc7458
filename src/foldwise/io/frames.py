"""Tables that are in memory already: pandas DataFrames, and whatever offers Arrow's C stream interface."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import Cells, Origin, from_series, tidy
from foldwise.io.header import clean_names

type Frame = Any  # a pandas DataFrame, a Polars frame or an Arrow table

FRAME = "the DataFrame"


def columns_of(frame: Frame) -> tuple[list[str], list[pd.Series | pa.ChunkedArray], pd.Index]:
    """A frame's column names as text, its columns, and the labels of its rows. Nothing is copied."""
    if isinstance(frame, pd.DataFrame):
        return list(map(str, frame.columns)), [column for _, column in frame.items()], frame.index
    if isinstance(frame, pd.Series) or not hasattr(frame, "__arrow_c_stream__"):
        raise FoldwiseError(
            "Pass a pandas DataFrame, a Polars DataFrame or an Arrow table with named columns, "
            f"not a {type(frame).__name__}."
        )
    try:
        table = pa.RecordBatchReader.from_stream(frame).read_all()
    except pa.ArrowInvalid as error:
        raise FoldwiseError(f"Pass a table with named columns, not a {type(frame).__name__}.") from error
    return table.column_names, table.columns, pd.RangeIndex(table.num_rows)


def from_column(column: pd.Series | pa.ChunkedArray) -> pa.Array:
    return from_series(column) if isinstance(column, pd.Series) else tidy(column.combine_chunks())


def read_frame(frame: Frame, source: str = FRAME) -> Cells:
    """A pandas index is no column. It only names the rows in messages."""
    names, columns, index = columns_of(frame)
    named = zip(clean_names(source, names), columns, strict=True)
    cells = {name: from_column(column) for name, column in named if not name.startswith("__index_level_")}
    return Cells(cells, Origin.of(source, np.asarray(index.to_flat_index())))
