"""Turning a categorical column into numbers, by what its levels say about the target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

FEW_LEVELS = 32
FOLDS = 5
PRIOR_ROWS = 10.0


@dataclass(frozen=True, eq=False)
class Categories:
    """A column's levels, and the numbers that stand for them."""

    levels: pd.Index
    table: np.ndarray  # (levels + 2, targets): then a missing value, then a level that training did not see.

    def encode(self, column: pd.Series) -> np.ndarray:
        codes, found = pd.factorize(column)
        values = np.asarray(found, object)
        places = self.levels.get_indexer(pd.Index(values, dtype=object))
        for at in np.flatnonzero(places < 0):
            places[at] = self._by_text.get(_as_text(values[at]), -1)
        return self.table[np.append(places, len(self.levels))[codes]]

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {_as_text(level): at for at, level in enumerate(self.levels)}


def _as_text(level: object) -> str:
    """7, 7.0 and "7" are one level, as a trip through a file turns one into another."""
    return str(level).removesuffix(".0")


def fit_categories(
    column: pd.Series, targets: np.ndarray, weight: np.ndarray, seed: int
) -> tuple[Categories, np.ndarray]:
    """Learn from centred targets, (rows, targets), and encode these same rows.

    A few levels are ranked by their mean target. Many levels would let a row see its own target in that way,
    so each row gets the means of the other folds instead.
    """
    codes, found = pd.factorize(column)
    levels = pd.Index(np.asarray(found, object), dtype=object)
    codes = np.where(codes < 0, len(levels), codes)
    table = _level_means(codes, len(levels) + 2, targets, weight)
    if len(levels) <= FEW_LEVELS:
        table = table.argsort(axis=0, kind="stable").argsort(axis=0).astype(np.float32)
        table[len(levels)] = np.nan
        return Categories(levels, table), table[codes]
    folds = np.random.default_rng(seed).integers(FOLDS, size=len(codes))
    encoded = np.empty(targets.shape, np.float32)
    for fold in range(FOLDS):
        is_held = folds == fold
        encoded[is_held] = _level_means(codes, len(table), targets, weight * ~is_held)[codes[is_held]]
    return Categories(levels, table), encoded


def _level_means(codes: np.ndarray, count: int, targets: np.ndarray, weight: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(codes, target * weight, count) for target in targets.T])
    return (sums / (np.bincount(codes, weight, count) + PRIOR_ROWS)[:, None]).astype(np.float32)
