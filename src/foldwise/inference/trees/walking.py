"""Predicting by walking from root to leaf, which suits deep trees and few rows.

Many walkers, each a row in a tree, take one step in turn. Their loads overlap, and no branch is mispredicted.
"""

from typing import Any

import numpy as np
from numba import float32, float64, int32, int64

from foldwise.inference.trees.compiling import MATRIX, inline, kernel
from foldwise.inference.trees.memory import (
    Bytes,
    Float32s,
    Float64s,
    Int32s,
    Int64s,
    Struct,
    opener,
    retype,
    stack,
    start_of,
)

WALKERS = 1024
NODE = 4  # Twice the column plus missing_right, the threshold's bits, and the left and right children.


class Forest(Struct):
    """The fields of `Trees`, and their nodes. A child or root below zero is the complement of a leaf."""

    trees: int
    outputs: int
    width: int
    base: Float64s
    sizes: Int32s
    feature: Int32s
    threshold: Float32s
    missing_right: Bytes
    leaf: Int32s
    values: Float32s
    nodes: Int32s  # (splits, NODE), then each tree's root.
    splits: int


open_forest = opener(Forest)


@kernel(int64, int64[::1])
def link_nodes(address: int, scratch: Any) -> None:
    """Fill in the nodes. `scratch` has a place for each leaf of the largest tree."""
    forest = open_forest(address)
    nodes, links, first = forest.nodes, start_of(scratch), 0  # `links` says where each leaf hangs.
    for tree in range(forest.trees):
        size = forest.sizes[tree]
        links[0] = forest.splits * NODE + tree
        for split in range(first, first + size):
            node, leaf = split * NODE, forest.leaf[split]
            nodes[node] = 2 * forest.feature[split] + (forest.missing_right[split] != 0)
            retype(nodes, float32)[node + 1] = forest.threshold[split]
            nodes[links[leaf]] = split
            links[leaf], links[split - first + 1] = node + 2, node + 3
        for leaf in range(size + 1):
            nodes[links[leaf]] = ~(first + tree + leaf)
        first += size


@inline
def _descend(nodes: Int32s, X: Any, rows: Int64s, places: Int32s, active: Int32s, count: int) -> None:
    """Step the active walkers until each has reached a leaf."""
    values, column_step = start_of(X), X.strides[1] >> 2
    while count:
        remaining = 0
        for index in range(count):
            walker = active[index]
            node = nodes + places[walker] * NODE
            value = values[rows[walker] + (node[0] >> 1) * column_step]
            child = node[2 + ((value > retype(node, float32)[1]) | (np.isnan(value) & node[0]))]
            places[walker] = child
            active[remaining] = walker
            remaining += child >= 0
        count = remaining


@inline
def _walk_tile(forest: Forest, X: Any, start: int, stop: int, first: int, last: int, raw: Float64s) -> None:
    """Add trees `first` to `last` to rows `start` to `stop`."""
    rows, places, active = stack(int64, WALKERS), stack(int32, WALKERS), stack(int32, WALKERS)
    roots, row_step = forest.nodes + forest.splits * NODE, X.strides[0] >> 2
    walker, count = 0, 0
    for tree in range(first, last):
        root = roots[tree]
        for row in range(start, stop):
            rows[walker], places[walker], active[count] = row * row_step, root, walker
            walker += 1
            count += root >= 0
    _descend(forest.nodes, X, rows, places, active, count)

    outputs, width, values = forest.outputs, forest.width, forest.values
    walker, output = 0, first * width % outputs
    for _ in range(first, last):
        for row in range(start, stop):
            scores, leaf = raw + (row * outputs + output), values + ~places[walker] * width
            for index in range(width):
                scores[index] += leaf[index]
            walker += 1
        output = output + width if output + width < outputs else 0


@inline
def start_from_base(forest: Forest, raw: Float64s, rows: int) -> None:
    for output in range(forest.outputs):
        base, outputs = forest.base[output], forest.outputs
        for row in range(rows):
            raw[row * outputs + output] = base


@inline
def walk_rows(forest: Forest, X: Any, raw: Float64s) -> None:
    rows = X.shape[0]
    start_from_base(forest, raw, rows)
    for start in range(0, rows, WALKERS):
        stop = min(start + WALKERS, rows)
        together = WALKERS // (stop - start)
        for tree in range(0, forest.trees, together):
            _walk_tile(forest, X, start, stop, tree, min(tree + together, forest.trees), raw)


@kernel(int64, MATRIX, float64[:, ::1])
def walk(address: int, X: Any, raw: Any) -> None:
    walk_rows(open_forest(address), X, start_of(raw))
