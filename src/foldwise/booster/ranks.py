"""Columns whose values float32 would merge, such as barcodes and epoch seconds, go in as their ranks.

Trees look only at the order of values, so nothing else changes.
"""

from collections.abc import Mapping

import numpy as np

_JUDGED_ROWS = 5000
_MOST_RANKS = 2**16


def fit_edges(values: np.ndarray) -> np.ndarray | None:
    """The points midway between a column's values, or None if float32 keeps the values apart."""
    if values.dtype.itemsize < 4 or values.dtype == np.float32:
        return None
    sample = np.sort(values[:: len(values) // _JUDGED_ROWS + 1])
    with np.errstate(over="ignore"):
        narrow = sample.astype(np.float32)
    distinct = np.count_nonzero(sample[1:] > sample[:-1])
    # Among thousands of measurements, a pair may meet by chance.
    if distinct - np.count_nonzero(narrow[1:] > narrow[:-1]) <= distinct / 1000:
        return None
    levels = np.unique(values[np.isfinite(values)]).astype(float)
    return (levels[:-1] / 2 + levels[1:] / 2)[:: len(levels) // _MOST_RANKS + 1]


def as_ranks(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A blank stays a blank, and an infinity stays one, to be refused."""
    return np.where(np.isfinite(values), np.searchsorted(edges, values), values)


def ranked(matrix: np.ndarray, edges: Mapping[int, np.ndarray]) -> np.ndarray:
    """The matrix as float32, with ranks in the columns that have edges."""
    with np.errstate(over="ignore"):
        narrow = matrix.astype(np.float32)
    for at, points in edges.items():
        narrow[:, at] = as_ranks(matrix[:, at], points)
    return narrow
