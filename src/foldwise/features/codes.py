"""Finding the numbers that act as codes, such as a postcode or the number of a shop.

The exact value of a code says more about the target than its size does. The test is an analysis of variance:
whether the values explain more of the target than bins of neighbouring values do.
"""

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.features.rows import Rows

_BINS = 16  # of as many rows, and again of as many values
_LEAST_SHARE = 0.01  # of the target's variance
_LEAST_ERRORS = 6  # standard errors beyond chance
_MOST_ROWS, _MOST_CELLS = 30_000, 600_000


def find_codes(rows: Rows) -> list[int]:
    """Input indices. Nothing is derived from a monotone column."""
    numbers = [index for index in rows.encoder.of_kind("number") if not rows.encoder.inputs[index].monotone]
    sample = rows.sample(min(_MOST_ROWS, _MOST_CELLS // max(len(numbers), 1)))
    return [index for index in numbers if _acts_as_code(sample.matrix.values[index], sample.signals)]


def _acts_as_code(values: np.ndarray, signals: np.ndarray) -> bool:
    if (values > np.floor(values)).any():
        return False
    distinct, counts = np.unique(values, return_counts=True, equal_nan=False)
    common, counts = distinct[counts >= FEWEST_ROWS], counts[counts >= FEWEST_ROWS]
    if len(common) <= 2 * _BINS:
        return False
    is_kept = np.isin(values, common)
    levels, signals = common.searchsorted(values[is_kept]), signals[:, is_kept]
    cuts = np.arange(len(common)) * _BINS // len(common) + (counts.cumsum() - 1) * _BINS // counts.sum()
    bins = np.unique(cuts, return_inverse=True)[1]

    def explained(groups: np.ndarray) -> float:
        return float(
            np.mean([(np.bincount(groups, line) ** 2 / np.bincount(groups)).sum() for line in signals])
        )

    freedom, by_value = len(common) - bins.max() - 1, explained(levels)
    noise = ((signals**2).sum(axis=1).mean() - by_value) / (len(levels) - len(common))
    excess = by_value - explained(bins[levels]) - freedom * noise
    return bool(excess > max(_LEAST_SHARE * len(values), _LEAST_ERRORS * noise * (2 * freedom) ** 0.5))
