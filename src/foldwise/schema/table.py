"""The Table: typed rows that passed the contract."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.schema.columns import Schema
from foldwise.schema.selection import Selection


@dataclass(frozen=True)
class Table:
    """Every row and every column, with a RangeIndex. The rows of `data.test_path` come last."""

    frame: pd.DataFrame
    schema: Schema
    own_test_rows: int = 0
    notes: tuple[str, ...] = ()  # what the user should be told about the reading; they are not saved

    def take(self, rows: np.ndarray) -> Selection:
        return Selection(self.frame, rows)
