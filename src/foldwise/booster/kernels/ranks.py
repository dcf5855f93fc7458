"""Small leaves. Their rows would leave most bins empty, so they are binned afresh by rank within the leaf.

Such a histogram is short, and no use for subtraction, but the leaf's children are smaller still.
"""

from numba import int8, int64

from foldwise.booster.kernels.workspace import MAX_RANKED, Block, Leaf, Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.memory import Int64s, stack
from foldwise.inference.trees.vectors import full, load, reinterpret, store, where

TOP_BITS = -0x7F7F7F7F7F7F7F80  # Flipping them lets codes be compared as signed bytes, which is quicker.


@inline
def is_ranked(work: Workspace) -> bool:
    """Whether the search under way is of a small leaf on its own."""
    return work.derived < 0 and work.leaves[work.built].count <= work.small_leaf


@inline
def bins_in_use(work: Workspace, block: Block) -> int:
    return min(block.bins, work.leaves[work.built].count + 1) if is_ranked(work) else block.bins


@inline
def ranks_of(work: Workspace, index: int) -> Int64s:
    return work.ranks + index * MAX_RANKED


@routine
def rank_block(work: Workspace, leaf: Leaf, index: int) -> None:
    """Replace each code by one more than the number of lower codes, and leave missing values at 0."""
    rows, packed, count = work.order + leaf.start, work.packed + index * work.train.padded, leaf.count
    ranks, words = ranks_of(work, index), stack(int64, MAX_RANKED)
    for row in range(count):
        ranks[row] = packed[rows[row]]
        words[row] = ranks[row] ^ TOP_BITS
    if work.blocks[index].bins <= count + 1:
        return
    for first in range(0, count, 8):
        codes = reinterpret(load(words + first, 8), int8)
        lower = where(codes > -128, full(1, int8, 64), 0)
        for row in range(count):
            lower = where(reinterpret(full(words[row], int64, 8), int8) < codes, lower + 1, lower)
        store(ranks + first, reinterpret(lower, int64))


@inline
def bin_of_rank(work: Workspace, leaf: Leaf, index: int, lane: int, rank: int) -> int:
    """The bin midway between the rows up to this rank and the others."""
    rows, packed = work.order + leaf.start, work.packed + index * work.train.padded
    ranks, highest_left, lowest_right = ranks_of(work, index), 0, 255
    for row in range(leaf.count):
        code, is_left = (packed[rows[row]] >> 8 * lane) & 255, ((ranks[row] >> 8 * lane) & 255) <= rank
        highest_left = max(highest_left, code if is_left else 0)
        lowest_right = min(lowest_right, 255 if is_left else code)
    return (highest_left + lowest_right - 1) >> 1 if highest_left else 0
