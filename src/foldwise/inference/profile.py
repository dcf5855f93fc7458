"""What the training rows looked like, column by column: enough to measure drift, and no whole row."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.seeds import generator
from foldwise.core.stored import stored
from foldwise.core.task import ColumnKind

if TYPE_CHECKING:
    import pandas as pd

RARE_LEVEL = "…"  # stands for the pooled levels in a sample; a model takes it for an unseen one


@stored("numbers_profile")
@dataclass(frozen=True)
class Numbers:
    """Numbers, or dates as microseconds. A bin includes its upper edge.

    `low` and `high` leave out the few most extreme rows, and `below` and `above` allow for them.
    """

    counts: np.ndarray  # of each bin, then of blanks
    edges: np.ndarray = field(default_factory=lambda: np.empty(0))
    quantiles: np.ndarray = field(default_factory=lambda: np.empty(0))
    low: float = np.inf
    high: float = -np.inf
    below: float = 0.0  # how far the training range reaches below `low`
    above: float = 0.0

    def tally(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The counts of these values, and a mask of those outside the training range."""
        return count_bins(self.edges, values), self.is_outside(values)

    def is_outside(self, values: np.ndarray, widths: float = 0.0) -> np.ndarray:
        """A mask of the values that lie outside the training range by more than `widths` of its width."""
        low, high = self.low - self.below, self.high + self.above
        slack = widths * (high - low) if widths and high > low else 0.0
        return (values < low - slack) | (values > high + slack)

    def typical(self, ranks: np.ndarray) -> np.ndarray:
        """The values at these ranks, from 0 to 1, with the blanks last."""
        filled = 1 - self.counts[-1] / self.counts.sum()
        steps = np.linspace(0, filled, len(self.quantiles) + 1)[1:]
        return np.append(self.quantiles, np.nan)[np.searchsorted(steps, ranks, side="right")]


@stored("levels_profile")
@dataclass(frozen=True)
class Levels:
    counts: np.ndarray  # of each level, then of the rare ones together, then of blanks
    levels: tuple[str | bool, ...]

    def tally(self, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """The counts of these values, and a mask of those that training is known never to have held."""
        index = _level_index(self.levels, values)
        is_new = (index == len(self.levels)) & (self.counts[-2] == 0)
        return np.bincount(index, minlength=len(self.counts)), is_new

    def typical(self, ranks: np.ndarray) -> np.ndarray:
        index = np.searchsorted(self.counts.cumsum(), ranks * self.counts.sum(), side="right")
        return np.array([*self.levels, RARE_LEVEL, None], object)[index]


@stored("feature_profile")
@dataclass(frozen=True)
class FeatureProfile:
    name: str
    kind: ColumnKind
    values: Numbers | Levels
    moves_on: bool  # a date, or the column that orders the rows: new rows are expected to differ

    def tally(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.values, Numbers):
            return self.values.tally(as_numbers(column, self.kind))
        return self.values.tally(column)

    def bins(self, column: pd.Series) -> np.ndarray:
        """Each row's place in `values.counts`."""
        if isinstance(self.values, Numbers):
            return bin_index(self.values.edges, as_numbers(column, self.kind))
        return _level_index(self.values.levels, column)


@stored("clustering")
@dataclass(frozen=True)
class Clustering:
    """Rows that resemble each other, because they share a split group or a stretch of time."""

    column: str | None  # the one that tells the cluster of a new row, if any does
    width: float  # of a stretch of time, in the unit of `as_numbers`; 0 for split groups
    size: float  # the rows in a training row's cluster, on average
    correlations: np.ndarray  # (features, 2): how alike a cluster's rows are in value, and in being blank


@stored("profile")
@dataclass(frozen=True)
class Profile:
    features: tuple[FeatureProfile, ...]
    score: Numbers
    time: str | None = None  # the column that ordered the training rows, whether or not it is a feature
    clusterings: tuple[Clustering, ...] = ()

    def sample(self, rows: int, seed: int) -> pd.DataFrame:
        """A typed frame of independent columns, each spread evenly over its distribution."""
        import pandas as pd

        columns = {}
        for feature in self.features:
            ranks = (generator(seed, "profile", feature.name).permutation(rows) + 0.5) / rows
            values = feature.values.typical(ranks)
            if feature.kind == "date":
                values = values.astype("datetime64[us]")
            elif feature.kind == "boolean":
                values[values == RARE_LEVEL] = None
            dtype = {"number": None, "date": None, "boolean": "boolean"}.get(feature.kind, "str")
            columns[feature.name] = pd.Series(values, dtype=dtype)
        return pd.DataFrame(columns, index=range(rows))


def score_of(prediction: np.ndarray) -> np.ndarray:
    """One number a row: the value, one of two probabilities, or the likeliest of many classes."""
    return (prediction.argmax(axis=1) if prediction.shape[1] > 2 else prediction[:, -1]).astype(np.float64)


def as_numbers(column: pd.Series, kind: ColumnKind) -> np.ndarray:
    if kind == "date":
        return (column.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    values = column.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def bin_index(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def count_bins(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(bin_index(edges, values), minlength=len(edges) + 2)


def stretches(column: pd.Series, width: float) -> np.ndarray:
    """The number of the stretch of time that each row lies in."""
    return as_numbers(column, "date" if column.dtype.kind == "M" else "number") // width


def _level_index(levels: tuple[str | bool, ...], column: pd.Series) -> np.ndarray:
    codes, seen = column.factorize()
    place = {level: index for index, level in enumerate(levels)}
    return np.array([*(place.get(level, len(levels)) for level in seen.tolist()), len(levels) + 1])[codes]
