"""The Table: typed rows that passed the contract."""

from dataclasses import dataclass

import pandas as pd

from foldwise.schema.columns import Schema


@dataclass(frozen=True)
class Table:
    """Every row and every column, with a RangeIndex. The rows of `data.test_path` come last."""

    frame: pd.DataFrame
    schema: Schema
    own_test_rows: int = 0
    notes: tuple[str, ...] = ()  # what the user should be told about the reading; they are not saved
