"""Cutting each column into at most 255 bins of about equal size, with bin 0 for missing values."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from foldwise.booster.kernels.workspace import TILE
from foldwise.booster.settings import require_integer
from foldwise.inference.trees.bins import MAX_BINS, blank_edges, choose_edges, encode_rows
from foldwise.inference.trees.memory import aligned

MAX_ROWS = 2**30
SAMPLE_ROWS = 200_000
BATCH_VALUES = 2**20  # Values that are copied at a time.


@dataclass(frozen=True, eq=False)
class Binned:
    """A binned matrix, which is read-only and can be shared by fits and threads."""

    rows: int
    codes: np.ndarray  # uint8 (columns, padded rows). A code above b means a value above edges[column, b].
    edges: np.ndarray  # float32 (columns, 256)
    bins: np.ndarray  # int32 (columns,), the missing bin included.
    usable: np.ndarray  # int32: the columns that are not constant, those with most bins first.

    @property
    def columns(self) -> int:
        return len(self.edges)


def bin_columns(X: np.ndarray, max_bins: int = MAX_BINS, threads: int = 1) -> Binned:
    """Bin a matrix, (rows, columns), whose values are finite as float32 or else NaN."""
    require_integer("max_bins", max_bins, 2, MAX_BINS)
    if X.ndim != 2 or not 0 < len(X) <= MAX_ROWS:
        raise ValueError(f"X has shape {X.shape}, but must be a matrix of 1 to {MAX_ROWS:,} rows")
    edges = _find_edges(X, int(max_bins), threads)
    codes = encode_columns(X, edges, threads)
    lowest, highest = codes[:, : len(X)].min(axis=1), codes.max(axis=1)
    bins = highest.astype(np.int32) + 1
    by_bins = np.argsort(-bins, kind="stable").astype(np.int32)
    usable = by_bins[(lowest < highest)[by_bins]]
    for array in (codes, edges, bins, usable):
        array.flags.writeable = False
    return Binned(len(X), codes, edges, bins, usable)


def encode_columns(X: np.ndarray, edges: np.ndarray, threads: int = 1) -> np.ndarray:
    """The codes of X's values, (columns, padded rows)."""
    if X.ndim != 2 or X.shape[1] != len(edges):
        raise ValueError(f"The matrix has shape {X.shape}, but must have {len(edges)} columns")
    codes = aligned((len(edges), padded_length(len(X))), np.uint8)
    step = max(BATCH_VALUES // max(len(edges), 1), 1024)

    def encode(start: int) -> None:
        batch = np.require(X[start : start + step], np.float32, "A")
        refuse_infinity(batch)
        encode_rows(batch, edges, codes, start)

    _for_each(encode, range(0, len(X), step), threads)
    return codes


def padded_length(rows: int) -> int:
    """An odd number of tiles, so that the columns do not compete for the same places in the cache."""
    return (-(-rows // TILE) | 1) * TILE if rows else 0


def refuse_infinity(X: np.ndarray) -> None:
    if np.isinf(X).any():
        column = np.isinf(X).any(axis=0).argmax()
        raise ValueError(f"Column {column} holds infinity or a value too large for float32: use NaN instead")


def _find_edges(X: np.ndarray, max_bins: int, threads: int) -> np.ndarray:
    rows, columns = X.shape
    sample: slice | np.ndarray = slice(None)
    if rows > SAMPLE_ROWS:
        bounds = np.arange(SAMPLE_ROWS + 1) * rows // SAMPLE_ROWS
        sample = np.random.default_rng(0).integers(bounds[:-1], bounds[1:])
    edges = blank_edges(columns)
    step = max(BATCH_VALUES // min(rows, SAMPLE_ROWS), 8)

    def find(start: int) -> None:
        values = np.array(X[sample, start : start + step].T, np.float32, order="C")
        values.sort()
        choose_edges(values, max_bins, np.empty(values.shape[1] + 1, np.int32), edges[start : start + step])

    _for_each(find, range(0, columns, step), threads)
    return edges


def _for_each(action: Callable[[int], None], starts: range, threads: int) -> None:
    if threads == 1 or len(starts) <= 1:
        for start in starts:
            action(start)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(action, starts))
