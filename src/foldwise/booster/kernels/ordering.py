"""Putting trees that are given by child links into an order of growth."""

from typing import Any

from numba import int64

from foldwise.inference.trees.compiling import kernel
from foldwise.inference.trees.memory import start_of


@kernel(int64[::1], int64[::1], int64[::1], int64[::1], int64[::1], int64[::1], int64[::1])
def order_nodes(
    roots: Any, left: Any, right: Any, sizes: Any, split_nodes: Any, split_leaves: Any, leaf_nodes: Any
) -> None:
    """Fill the last four arrays. A node is a leaf if its left child is negative."""
    lefts, rights, splits = start_of(left), start_of(right), 0
    for tree in range(len(roots)):
        nodes, first = start_of(leaf_nodes) + (splits + tree), splits  # The node that each leaf has reached.
        nodes[0] = start_of(roots)[tree]
        leaf = 0
        while leaf <= splits - first:
            node = nodes[leaf]
            if lefts[node] < 0:
                leaf += 1
                continue
            start_of(split_nodes)[splits], start_of(split_leaves)[splits] = node, leaf
            splits += 1
            nodes[leaf], nodes[splits - first] = lefts[node], rights[node]
        start_of(sizes)[tree] = splits - first
