"""Predicting a batch by replaying each tree's splits in their order of growth.

Rows are coded by their rank among the trees' thresholds, and each holds its current leaf in a byte. Split k
moves rows of one leaf to leaf k + 1, which is two comparisons and a blend for a whole vector of rows.
"""

from typing import Any

from numba import float64, int8, int64, uint8

from foldwise.inference.trees.bins import EDGES, encode
from foldwise.inference.trees.compiling import MATRIX, inline, kernel, routine
from foldwise.inference.trees.memory import (
    Bytes,
    Float32s,
    Float64s,
    Int8s,
    Int32s,
    Int64s,
    Struct,
    opener,
    retype,
    stack,
    start_of,
)
from foldwise.inference.trees.vectors import full, load, store, where
from foldwise.inference.trees.walking import Forest, open_forest, start_from_base

MAX_SPLITS = 255
BATCH = 512
TILE = 128
GROUP = 4  # Trees whose values are added in one pass over the scores.
GROUP_ROWS = GROUP * BATCH
GROUP_LEAVES = GROUP * 256


class Script(Struct):
    """The splits as comparisons of signed bytes.

    A page holds as many of one column's thresholds as a byte can rank. Each page codes a batch twice: with
    missing values lowest, and with them highest.
    """

    pages: int
    page_column: Int32s
    edges: Float32s  # (pages, EDGES)
    first_split: Int64s  # For each tree.
    offset: Int64s  # For each split, where its codes start.
    limit: Int8s  # Rows with a higher code go right.


open_script = opener(Script)


@inline
def _code_batch(script: Script, X: Any, start: int, count: int, codes: Bytes) -> None:
    row_step, column_step = X.strides[0] >> 2, X.strides[1] >> 2
    for page in range(script.pages):
        target = codes + 2 * page * BATCH
        values = start_of(X) + (start * row_step + script.page_column[page] * column_step)
        encode(values, row_step, count, script.edges + page * EDGES, target)
        for row in range(0, count, TILE):
            signed = load(target + row, TILE) - 128
            store(target + row, signed)
            store(target + (BATCH + row), signed - 1)


@routine
def _find_leaves(forest: Forest, script: Script, tree: int, codes: Int8s, count: int, leaves: Bytes) -> None:
    first, size = script.first_split[tree], forest.sizes[tree]
    offsets, limits, sources = script.offset + first, script.limit + first, forest.leaf + first
    for row in range(0, count, TILE):
        leaf = full(0, uint8, TILE)
        for split in range(size):
            goes_right = load(codes + (offsets[split] + row), TILE) > limits[split]
            leaf = where(goes_right & (leaf == retype(sources + split, uint8)[0]), split + 1, leaf)
        store(leaves + row, leaf)


@inline
def _add_scalar_trees(forest: Forest, script: Script, codes: Int8s, count: int, raw: Float64s) -> None:
    leaves, tables = stack(uint8, GROUP_ROWS), stack(float64, GROUP_LEAVES)
    outputs = forest.outputs
    for output in range(outputs):
        for first in range(output, forest.trees, GROUP * outputs):
            for member in range(GROUP):
                tree, table, found = first + member * outputs, tables + member * 256, leaves + member * BATCH
                if tree < forest.trees:
                    _find_leaves(forest, script, tree, codes, count, found)
                    values = forest.values + (script.first_split[tree] + tree)
                    for leaf in range(forest.sizes[tree] + 1):
                        table[leaf] = values[leaf]
                else:
                    table[0] = -0.0  # Adding this changes no number.
                    for row in range(count):
                        found[row] = 0
            for row in range(count):
                score = raw[row * outputs + output]
                for member in range(GROUP):
                    score += tables[member * 256 + leaves[member * BATCH + row]]
                raw[row * outputs + output] = score


@inline
def _add_vector_trees(forest: Forest, script: Script, codes: Int8s, count: int, raw: Float64s) -> None:
    leaves, width = stack(uint8, BATCH), forest.width
    for tree in range(forest.trees):
        _find_leaves(forest, script, tree, codes, count, leaves)
        values = forest.values + (script.first_split[tree] + tree) * width
        for row in range(count):
            scores, leaf = raw + row * width, values + leaves[row] * width
            for index in range(width):
                scores[index] += leaf[index]


@kernel(int64, int64, MATRIX, uint8[:, ::1], float64[:, ::1])
def replay(forest_address: int, script_address: int, X: Any, scratch: Any, raw: Any) -> None:
    """`scratch` is (2 * pages, BATCH)."""
    forest, script, codes = open_forest(forest_address), open_script(script_address), start_of(scratch)
    for start in range(0, X.shape[0], BATCH):
        count, scores = min(BATCH, X.shape[0] - start), start_of(raw) + start * forest.outputs
        start_from_base(forest, scores, count)
        _code_batch(script, X, start, count, codes)
        if forest.width == 1:
            _add_scalar_trees(forest, script, retype(codes, int8), count, scores)
        else:
            _add_vector_trees(forest, script, retype(codes, int8), count, scores)
