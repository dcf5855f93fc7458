"""What the checks look at. Rows of weight 0 are in none of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.errors import listing
from foldwise.core.params import Params
from foldwise.core.seeds import generator
from foldwise.schema.columns import Schema
from foldwise.schema.selection import Selection
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.splitting.plan import Plan
from foldwise.splitting.probe.choosing import Discovery

_SAMPLE_ROWS = 20_000
_ENOUGH_GROUPS = 100
_ROWS_OF_EACH_CLASS = 200


@dataclass(frozen=True)
class Context:
    table: Table
    plan: Plan
    params: Params
    champion: Schema | None
    discoveries: list[Discovery]

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @cached_property
    def has_weight(self) -> np.ndarray:
        """A mask of the table's rows."""
        names = [column.name for column in self.schema.with_role("weight")]
        return (self.table.frame[names] > 0).all(axis=1).to_numpy()

    @cached_property
    def y(self) -> np.ndarray:
        """The target of each row of the table."""
        return encode_target(self.table.frame, self.schema)

    @cached_property
    def train(self) -> np.ndarray:
        return np.sort(self.plan.train[self.has_weight[self.plan.train]])

    @cached_property
    def test(self) -> np.ndarray:
        return self.plan.test[self.has_weight[self.plan.test]]

    @cached_property
    def training(self) -> Selection:
        return self.table.take(self.train)

    @cached_property
    def class_sizes(self) -> dict[str, int]:
        """The training rows of each class that occurs in the table. It is empty in regression."""
        if self.schema.task == "regression":
            return {}
        counts = np.bincount(self.y[self.train].astype(np.intp), minlength=len(self.schema.classes))
        present = np.unique(self.y[self.has_weight & ~np.isnan(self.y)]).astype(np.intp)
        return {str(self.schema.classes[at]): int(counts[at]) for at in present}

    @cached_property
    def sample(self) -> tuple[pd.DataFrame, np.ndarray]:
        """Training rows and their targets, one for each split group, as copies would seem to predict."""
        rows = generator(self.params.split.seed, "checks").permutation(self.train)
        firsts = rows[~pd.Series(self.plan.groups[rows]).duplicated().to_numpy()]
        rows = firsts if len(firsts) >= _ENOUGH_GROUPS else rows
        is_kept = np.arange(len(rows)) < _SAMPLE_ROWS
        if self.schema.task != "regression":
            is_kept |= pd.Series(rows).groupby(self.y[rows]).cumcount().to_numpy() < _ROWS_OF_EACH_CLASS
        return self.table.frame.iloc[rows[is_kept]], self.y[rows[is_kept]]

    def discovery(self, *causes: str) -> Discovery | None:
        return next((found for found in self.discoveries if found.cause in causes), None)

    @cached_property
    def unvarying_features(self) -> list[str]:
        start = self.training.head(100)
        alike = [
            column.name for column in self.schema.features if start[column.name].nunique(dropna=False) == 1
        ]
        return [name for name in alike if self.training[name].nunique(dropna=False) == 1]


def columns_are(names: list[str]) -> str:
    return f"Column {names[0]!r} is" if len(names) == 1 else f"Columns {listing(names, 10)} are"
