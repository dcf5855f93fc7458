"""Sending binned rows down the tree that is growing.

A row goes right if its code exceeds the split's bin. To send missing values right, one is taken from both,
which wraps code 0 round to 255.
"""

from numba import uint8, uint16

from foldwise.booster.kernels.workspace import CHUNK, TILE, Leaf, Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.memory import move, stack
from foldwise.inference.trees.vectors import full, load, store, where


@inline
def _share(leaf: Leaf, part: int, parts: int) -> tuple[int, int]:
    start = leaf.count * part // parts
    return leaf.start + start, leaf.count * (part + 1) // parts - start


@routine
def partition(work: Workspace, part: int) -> None:
    """Of one share of the built leaf's rows, keep the left in place and put the right in `work.spare`."""
    leaf = work.leaves[work.built]
    start, count = _share(leaf, part, work.parts)
    rows, spare = work.order + start, work.spare + start
    codes = work.train.codes + leaf.column * work.train.padded
    shift, limit = leaf.missing_right, uint8(leaf.bin - leaf.missing_right)
    left = 0
    for index in range(count):
        row = rows[index]
        goes_left = uint8(codes[row] - shift) <= limit
        rows[left] = row
        spare[index - left] = row
        left += goes_left
    work.left_counts[part] = left


@routine
def join_partitions(work: Workspace) -> int:
    """Put all the left rows before all the right, each in their old order, and count the left."""
    leaf = work.leaves[work.built]
    end = leaf.start + work.left_counts[0]
    for part in range(1, work.parts):
        move(work.order + end, work.order + _share(leaf, part, work.parts)[0], work.left_counts[part])
        end += work.left_counts[part]
    left = end - leaf.start
    for part in range(work.parts):
        start, count = _share(leaf, part, work.parts)
        move(work.order + end, work.spare + start, count - work.left_counts[part])
        end += count - work.left_counts[part]
    return left


@routine
def add_tree(work: Workspace, chunk: int) -> None:
    """Add the finished tree to a chunk of raw scores. The validation chunks follow the training ones."""
    rows = work.train
    if chunk >= rows.chunks:
        rows, chunk = work.valid, chunk - rows.chunks
    start, padded, first = chunk * CHUNK, rows.padded, work.first_split
    count = min(CHUNK, padded - start)
    columns, bins, shifts = (
        work.split_column + first,
        work.split_bin + first,
        work.split_missing_right + first,
    )
    sources, splits = work.split_leaf + first, work.leaf_count - 1
    leaves = stack(uint16, CHUNK)
    for row in range(0, count, TILE):
        store(leaves + row, full(0, uint16, TILE))
    for split in range(splits):
        codes, shift, source = rows.codes + (columns[split] * padded + start), shifts[split], sources[split]
        limit = bins[split] - shift
        for row in range(0, count, 32):
            leaf = load(leaves + row, 32)
            store(
                leaves + row,
                where((load(codes + row, 32) - shift > limit) & (leaf == source), split + 1, leaf),
            )
    width = work.width
    for output in range(width):
        raw = rows.raw + ((work.output + output) * padded + start)
        values = work.values + ((first + work.tree) * width + output)
        for row in range(count):
            raw[row] += values[leaves[row] * width]
