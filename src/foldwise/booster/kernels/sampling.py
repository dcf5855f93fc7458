"""Random choices. Each is a hash of the seed and of what it is for, so nothing carries a state."""

from typing import Any

import numpy as np
from numba import int64, uint64

from foldwise.booster.kernels.workspace import Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.memory import Int32s

ROWS, TREE_COLUMNS, SPLIT_COLUMNS, THRESHOLDS, SKETCH = np.arange(5)


@inline
def mix(key: int, index: int) -> Any:
    """Number `index` of the SplitMix64 sequence that starts at `key`."""
    bits = uint64(key) + uint64(index + 1) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(bits ^ (bits >> uint64(31)))


@inline
def stream(work: Workspace, purpose: int) -> int:
    """The key of this tree's random numbers for one purpose."""
    return mix(mix(work.seed, purpose), work.tree)


@inline
def search_stream(work: Workspace, purpose: int, side: int) -> int:
    """The same for the built leaf (side 0) or the derived one (side 1)."""
    return mix(mix(stream(work, purpose), work.leaf_count), work.derived if side else work.built)


@inline
def below(key: int, index: int, limit: int) -> int:
    return ((mix(key, index) & 0xFFFFFFFF) * limit) >> 32


@routine
def choose(key: int, wanted: int, total: int, chosen: Int32s) -> None:
    """Set exactly `wanted` of `total` flags."""
    for index in range(total):
        is_chosen = below(key, index, total - index) < wanted
        chosen[index] = is_chosen
        wanted -= is_chosen


@routine
def sample_rows(work: Workspace) -> int:
    """Put this tree's rows in `work.order`, and count them."""
    order, weight, rows = work.order, work.weight, work.train.count
    if work.subsample == 1 and not work.has_weightless_rows:
        for row in range(rows):
            order[row] = row
        return rows
    key, limit = stream(work, ROWS), int(work.subsample * 2.0**32)
    count = 0
    for row in range(rows):
        order[count] = row
        count += ((mix(key, row) & 0xFFFFFFFF) < limit) & (weight[row] > 0)
    return count
