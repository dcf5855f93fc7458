"""Some rows of a frame, read a column at a time, so that a large table is never in memory twice."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

type Columns = pd.DataFrame | Selection


@dataclass(frozen=True)
class Selection:
    frame: pd.DataFrame
    rows: np.ndarray  # positions

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pd.Series:
        return self.frame[name].take(self.rows)

    def items(self) -> Iterator[tuple[str, pd.Series]]:
        return ((name, self[name]) for name in self.frame.columns)

    def only(self, names: list[str]) -> Selection:
        return Selection(self.frame[names], self.rows)

    def where(self, is_kept: np.ndarray) -> Selection:
        return Selection(self.frame, self.rows[is_kept])

    def head(self, count: int) -> pd.DataFrame:
        return self.frame.iloc[self.rows[:count]]
