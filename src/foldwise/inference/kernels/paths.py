"""Exact Shapley values of trees, from their paths and without predicting any coalition.

A column that is left out of a coalition takes a background value, independently of the others. So a leaf is
reached with the product, over its path's columns, of either s (1 if the row meets the path's conditions on
that column, else 0) or p (the share of the background that does). The leaf gives column c its value times

    (s_c - p_c) * integral over t from 0 to 1 of the product over the other columns of (t s + (1 - t) p),

which Gauss-Legendre quadrature finds exactly. One pass down a tree builds the products, and one pass up adds
them, as in Linear TreeSHAP (Yu et al., 2022).
"""

from typing import Any

import numpy as np
from numba import float32, float64, int32, int64

from foldwise.inference.trees.compiling import MATRIX, inline, kernel
from foldwise.inference.trees.memory import Float32s, start_of
from foldwise.inference.trees.trees import Trees
from foldwise.inference.trees.walking import Forest, open_forest

MOST_POINTS = 8  # exact for paths of up to twice as many columns
PARENT, COLUMN, EARLIER, DEPTH, NODE_OF_LEAF = range(5)  # EARLIER is the path's last node on the same column
SHARE, VALUE = range(2)


def path_values(
    trees: Trees, X: np.ndarray, background: int, column_of: np.ndarray, count: int
) -> np.ndarray:
    """(outputs, `count` columns, rows), for trees with one value in a leaf.

    The first rows of X are the background. `column_of` gives the column that each feature comes from.
    """
    nodes = 2 * int(trees.sizes.max(initial=0)) + 1
    rules = np.zeros((MOST_POINTS + 1, 2, MOST_POINTS))
    for points in range(1, MOST_POINTS + 1):
        places, weights = np.polynomial.legendre.leggauss(points)
        rules[points, :, :points] = (places + 1) / 2, weights / 2
    values = np.zeros((len(trees.base), count, len(X)), np.float32)
    scratch = np.zeros((5, nodes), np.int32), np.ones((2, nodes)), np.empty((2, nodes, len(X)), np.float32)
    X = np.asfortranarray(X, np.float32)
    _explain(
        trees.compiled.forest.address, X, background, column_of.astype(np.int32), rules, *scratch, values
    )
    return values


@inline
def _follow(forest: Forest, first: int, size: int, X: Any, background: int, column_of: Any, links: Any,
            numbers: Any, states: Float32s) -> int:  # fmt: skip
    """Split k makes the nodes 2k + 1 and 2k + 2. Returns the most columns on any path.

    A row's state at a node is 2 if it meets the path's conditions on the node's column, 1 if it fails only
    the last of them, and otherwise 0.
    """
    rows, deepest = X.shape[0], 0
    links[NODE_OF_LEAF, 0] = 0
    for split in range(size):
        feature, leaf = forest.feature[first + split], forest.leaf[first + split]
        parent = earlier = links[NODE_OF_LEAF, leaf]
        while earlier and links[COLUMN, earlier] != column_of[feature]:
            earlier = links[PARENT, earlier]
        cells, threshold = start_of(X) + feature * rows, forest.threshold[first + split]
        blanks_go_right, before = forest.missing_right[first + split] != 0, states + earlier * rows
        for side in range(2):
            node = 2 * split + 1 + side
            links[PARENT, node], links[COLUMN, node], links[EARLIER, node] = (
                parent,
                column_of[feature],
                earlier,
            )
            links[DEPTH, node] = links[DEPTH, parent] + (earlier == 0)
            deepest, own = max(deepest, links[DEPTH, node]), states + node * rows
            for row in range(rows):
                goes_right = (cells[row] > threshold) | (np.isnan(cells[row]) & blanks_go_right)
                state = float32(2) if goes_right == (side == 1) else float32(1)
                own[row] = state if before[row] == float32(2) else float32(0)
            met = 0
            for row in range(background):
                met += own[row] == float32(2)
            numbers[SHARE, node], numbers[VALUE, node] = met / background, 1
        links[NODE_OF_LEAF, leaf], links[NODE_OF_LEAF, split + 1] = 2 * split + 1, 2 * split + 2
    return deepest


@inline
def _by_state(state: Any, if_two: Any, if_one: Any, if_zero: Any) -> Any:
    return if_two if state == float32(2) else if_one if state == float32(1) else if_zero


@inline
def _integrate(size: int, t: float, weight: float, rows: int, links: Any, numbers: Any, states: Float32s,
               products: Float32s, values: Float32s) -> None:  # fmt: skip
    """Add one point of the quadrature. A node's factor takes the place of the earlier one on its column."""
    for row in range(rows):
        products[row] = 1
    for node in range(1, 2 * size + 1):
        out, out_before = (1 - t) * numbers[SHARE, node], (1 - t) * numbers[SHARE, links[EARLIER, node]]
        two, one = float32((t + out) / (t + out_before)), float32(out / (t + out_before))
        zero = float32(out / out_before if out else 0)
        own, above, state = (
            products + node * rows,
            products + links[PARENT, node] * rows,
            states + node * rows,
        )
        for row in range(rows):
            own[row] = above[row] * _by_state(state[row], two, one, zero)
    for node in range(2 * size, 0, -1):
        share, share_before = numbers[SHARE, node], numbers[SHARE, links[EARLIER, node]]
        before = (1 - share_before) / (t + (1 - t) * share_before)
        two = float32(weight * ((1 - share) / (t + (1 - t) * share) - before))
        one = float32(weight * (-1 / (1 - t) - before))
        value, kept = float32(numbers[VALUE, node]), float32(node % 2)
        own, above, state = (
            products + node * rows,
            products + links[PARENT, node] * rows,
            states + node * rows,
        )
        credit = values + links[COLUMN, node] * rows
        for row in range(rows):
            below = own[row] * value  # the sum over the leaves under this node
            credit[row] += below * _by_state(state[row], two, one, float32(0))
            above[row] = kept * above[row] + below


@kernel(
    int64, MATRIX, int64, int32[::1], float64[:, :, ::1], int32[:, ::1], float64[:, ::1], float32[:, :, ::1],
    float32[:, :, ::1],
)  # fmt: skip
def _explain(address: int, X: Any, background: int, column_of: Any, rules: Any, links: Any, numbers: Any,
             lines: Any, values: Any) -> None:  # fmt: skip
    forest, rows, first = open_forest(address), X.shape[0], 0
    states, products = start_of(lines), start_of(lines) + lines.shape[1] * rows
    for row in range(rows):
        states[row] = 2
    for tree in range(forest.trees):
        size = forest.sizes[tree]
        deepest = _follow(forest, first, size, X, background, column_of, links, numbers, states)
        for leaf in range(size + 1):
            numbers[VALUE, links[NODE_OF_LEAF, leaf]] = forest.values[first + tree + leaf]
        points = min((deepest + 1) // 2, MOST_POINTS)
        own = start_of(values) + tree % forest.outputs * values.shape[1] * rows
        for point in range(points):
            t, weight = rules[points, 0, point], rules[points, 1, point]
            _integrate(size, t, weight, rows, links, numbers, states, products, own)
        first += size
