"""The boosting loop, and leaf-wise growth: the leaf whose split gains most is split next."""

from typing import Any

import numpy as np
from numba import int64

from foldwise.booster.kernels import team
from foldwise.booster.kernels.cells import set_scales
from foldwise.booster.kernels.histograms import arrange_blocks
from foldwise.booster.kernels.leaves import divide_bounds, enforce_monotone
from foldwise.booster.kernels.routing import join_partitions
from foldwise.booster.kernels.sampling import SPLIT_COLUMNS, choose, sample_rows, search_stream
from foldwise.booster.kernels.splits import adopt_best_split, can_split
from foldwise.booster.kernels.workspace import CHUNK, LANES, Leaf, Workspace, open_workspace
from foldwise.inference.trees.compiling import kernel, routine, spliced

NONE: Any = np.int64(-1)


@routine
def _take_slot(work: Workspace) -> int:
    """A free place in the pool, or else that of the waiting leaf which is least likely to be split."""
    if work.free_count:
        work.free_count -= 1
        return int64(work.free_slots[work.free_count])
    loser, lowest = work.leaves[0], np.inf
    for index in range(work.leaf_count):
        leaf = work.leaves[index]
        if leaf.slot >= 0 and 0 < leaf.gain <= lowest:
            loser, lowest = leaf, leaf.gain
    slot, loser.slot = loser.slot, NONE
    return slot


@routine
def _release_if_final(work: Workspace, leaf: Leaf) -> None:
    if leaf.gain == 0 and leaf.slot >= 0:
        work.free_slots[work.free_count] = leaf.slot
        work.free_count += 1
        leaf.slot = NONE


@routine
def _search(work: Workspace, built: int, derived: int) -> None:
    """Find the best splits of a leaf and, unless it is NONE, of the sibling that has the parent's slot."""
    work.built, work.derived = built, derived
    leaf, sides = work.leaves[built], 1 + (derived >= 0)
    leaf.slot = _take_slot(work)
    if work.split_column_count < work.active_count:
        for side in range(sides):
            key = search_stream(work, SPLIT_COLUMNS, side)
            allowed = work.allowed + side * work.block_count * LANES
            choose(key, work.split_column_count, work.active_count, allowed)
    if leaf.count < work.train.count:
        team.run(work, team.GATHER, (leaf.count + CHUNK - 1) // CHUNK)
    team.run(work, team.SEARCH, work.sweep_count)
    for side in range(sides):
        leaf = work.leaves[derived if side else built]
        if can_split(work, leaf):
            adopt_best_split(work, side)
        _release_if_final(work, leaf)


@spliced
def _search_children(work: Workspace, left: int, right: int) -> None:
    leaves, parent_slot = work.leaves, work.leaves[left].slot
    small, large = (left, right) if leaves[left].count <= leaves[right].count else (right, left)
    leaves[small].slot, leaves[large].slot = NONE, parent_slot
    goes_on = work.leaf_count < work.max_leaves and can_split(work, leaves[large])
    if goes_on and parent_slot >= 0 and leaves[large].count > work.small_leaf:
        _search(work, small, large)
        return
    _release_if_final(work, leaves[large])
    for child in (large, small):
        if goes_on and can_split(work, leaves[child]):
            _search(work, child, NONE)


@spliced
def _split(work: Workspace, index: int) -> None:
    """The left child keeps the leaf's number, and the right takes the next one."""
    left, right = work.leaves[index], work.leaves[work.leaf_count]
    split = work.first_split + work.leaf_count - 1
    work.split_column[split], work.split_bin[split] = left.column, left.bin
    work.split_missing_right[split], work.split_leaf[split] = left.missing_right, index
    work.gains[left.column] += left.gain
    work.leaf_count += 1

    work.built = index
    team.run(work, team.PARTITION, min(work.threads, left.count // CHUNK + 1))
    count = join_partitions(work)
    right.start, right.count, left.count = left.start + count, left.count - count, count
    left.depth = right.depth = left.depth + 1
    left.gain = right.gain = 0.0
    divide_bounds(left, right, left.middle, work.monotone[left.column])


@routine
def _most_promising(work: Workspace) -> int:
    best, highest = NONE, 0.0
    for index in range(work.leaf_count):
        if work.leaves[index].gain > highest:
            best, highest = index, work.leaves[index].gain
    return best


@routine
def _plant_root(work: Workspace) -> None:
    root = work.leaves[0]
    root.start, root.count, root.depth, root.gain = 0, sample_rows(work), 0, 0.0
    root.low, root.high = -np.inf, np.inf
    work.leaf_count, work.free_count = 1, work.slot_count
    for index in range(work.slot_count):
        work.free_slots[index] = work.slot_count - 1 - index


@routine
def _record_values(work: Workspace) -> None:
    if work.is_monotone:
        enforce_monotone(work)
    values = work.values + (work.first_split + work.tree) * work.width
    for index in range(work.leaf_count * work.width):
        values[index] = work.steps[index] * work.learning_rate
    work.sizes[work.tree] = work.leaf_count - 1


@spliced
def _grow_tree(work: Workspace) -> None:
    chunks = work.train.chunks
    if work.tree == 0 or work.turn_count or work.active_count < work.usable_count:
        arrange_blocks(work)
        team.run(work, team.PACK, chunks)
    _plant_root(work)
    if work.active_count and can_split(work, work.leaves[0]):
        team.run(work, team.MEASURE, chunks)
        set_scales(work)
        team.run(work, team.QUANTISE, chunks)
        _search(work, int64(0), NONE)
    while work.leaf_count < work.max_leaves:
        leaf = _most_promising(work)
        if leaf == NONE:
            break
        _split(work, leaf)
        _search_children(work, leaf, work.leaf_count - 1)
    team.run(work, team.FIT_LEAF, work.leaf_count)
    _record_values(work)
    team.run(work, team.ADD_TREE, chunks + work.valid.chunks)


@kernel(int64, int64, int64)
def boost(address: int, rounds: int, thread: int) -> None:
    """Thread 0 adds rounds. Other threads help while they are on duty."""
    work = open_workspace(address)
    if thread:
        team.serve(work, thread)
        return
    for _ in range(rounds):
        team.run(work, team.GRADIENTS, work.train.chunks)
        for output in range(0, work.outputs, work.width):
            work.output = output
            _grow_tree(work)
            work.first_split += work.leaf_count - 1
            work.tree += 1
