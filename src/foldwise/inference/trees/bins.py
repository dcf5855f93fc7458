"""Choosing bin edges, and turning values into one-byte codes.

A column has 256 edges: minus infinity, up to 254 thresholds, then infinity. A value's code is the number of
edges below it. So a missing value has code 0, and `code > bin` means `value > edges[bin]`.
"""

from typing import Any

import numpy as np
from numba import float32, int32, int64, uint8

from foldwise.inference.trees.compiling import MATRIX, inline, kernel, routine
from foldwise.inference.trees.memory import Bytes, Float32s, Int32s, stack, start_of
from foldwise.inference.trees.vectors import count_true, load

EDGES = 256
MAX_BINS = 255
FAN = 8  # Edges that one step of a search compares with.
GROUPS = EDGES // FAN


def blank_edges(columns: int) -> np.ndarray:
    edges = np.full((columns, EDGES), np.inf, np.float32)
    edges[:, 0] = -np.inf
    return edges


@inline
def _narrow(ends: Float32s, group: int, value: float) -> int:
    return group * FAN + count_true(load(ends + group * FAN, FAN) < value)


@routine
def encode(values: Float32s, step: int, count: int, edges: Float32s, codes: Bytes) -> None:
    """A search without branches, which narrows the range eightfold in each of up to three steps."""
    fine, coarse, root = stack(float32, GROUPS), stack(float32, FAN), int64(0)
    for group in range(GROUPS):
        fine[group] = edges[group * FAN + FAN - 1]
    for group in range(FAN):
        coarse[group] = fine[min(group * FAN + FAN, GROUPS) - 1]
    if fine[0] == np.inf:
        for row in range(count):
            codes[row] = _narrow(edges, root, values[row * step])
    elif coarse[0] == np.inf:
        for row in range(count):
            value = values[row * step]
            codes[row] = _narrow(edges, _narrow(fine, root, value), value)
    else:
        for row in range(count):
            value = values[row * step]
            codes[row] = _narrow(edges, _narrow(fine, _narrow(coarse, root, value), value), value)


@kernel(MATRIX, MATRIX, uint8[:, ::1], int64)
def encode_rows(X: Any, edges: Any, codes: Any, first_row: int) -> None:
    """Write the codes of X, (rows, columns), into `codes`, (columns, all rows)."""
    rows, columns = X.shape
    row_step, column_step = X.strides[0] >> 2, X.strides[1] >> 2
    # Where a row's values lie together, a short run of rows stays in the cache from column to column.
    run = rows if row_step == 1 else 256
    for start in range(0, rows, run):
        for column in range(columns):
            values = start_of(X) + (start * row_step + column * column_step)
            target = start_of(codes) + (column * codes.shape[1] + first_row + start)
            encode(values, row_step, min(run, rows - start), start_of(edges) + column * EDGES, target)


@inline
def _find_runs(values: Float32s, count: int, bounds: Int32s) -> int:
    """Run r of equal values spans bounds[r] to bounds[r + 1]. Missing values, sorted last, are left out."""
    while count and np.isnan(values[count - 1]):
        count -= 1
    bounds[0] = 0
    runs = 1
    for row in range(1, count):
        bounds[runs] = row
        runs += values[row] != values[row - 1]
    bounds[runs] = count
    return runs


@inline
def _midway(low: float, high: float) -> Any:
    middle = float32((np.float64(low) + np.float64(high)) / 2)
    return middle if middle < high else low


@inline
def _cut_runs(values: Float32s, bounds: Int32s, runs: int, max_bins: int, edges: Float32s) -> None:
    """A value heavy enough to fill a bin gets its own, and the light ones share the other bins evenly."""
    heavy = bounds[runs] // max_bins + 1
    light_rows, light_bins = int64(bounds[runs]), max_bins
    for run in range(runs):
        size = bounds[run + 1] - bounds[run]
        if size >= heavy:
            light_rows -= size
            light_bins -= 1
    bins, filled = 1, 0
    for run in range(runs - 1):
        end = bounds[run + 1]
        size, next_size = end - bounds[run], bounds[run + 2] - end
        if size < heavy:
            filled += size
        is_full = light_bins > 0 and (next_size >= heavy or filled * light_bins >= light_rows)
        if bins < max_bins and (size >= heavy or is_full or runs - run <= max_bins - bins + 1):
            edges[bins] = _midway(values[end - 1], values[end])
            bins += 1
            light_bins -= size < heavy
            light_rows -= filled
            filled = 0


@kernel(float32[:, ::1], int64, int32[::1], float32[:, ::1])
def choose_edges(sorted_columns: Any, max_bins: int, scratch: Any, edges: Any) -> None:
    """Fill blank edges from sorted values, (columns, rows). `scratch` holds rows + 1 numbers."""
    columns, rows = sorted_columns.shape
    for column in range(columns):
        values = start_of(sorted_columns) + column * rows
        runs = _find_runs(values, rows, start_of(scratch))
        _cut_runs(values, start_of(scratch), runs, max_bins, start_of(edges) + column * EDGES)
