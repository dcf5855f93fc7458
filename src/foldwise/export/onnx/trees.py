"""`Trees` as a TreeEnsembleRegressor, the tree operator that the most runtimes know."""

import numpy as np

from foldwise.export.onnx.graph import ML, Graph
from foldwise.inference.trees.trees import Trees


def add_trees(graph: Graph, trees: Trees, features: str) -> str:
    """Float64 raw scores, (rows, outputs). A tree's splits are numbered first, and then its leaves."""
    outputs, width, order = len(trees.base), trees.values.shape[1], np.arange(len(trees.sizes))
    first_leaves = trees.first_splits + order
    split_tree, leaf_tree = np.repeat(order, trees.sizes), np.repeat(order, trees.sizes + 1)
    split_ids = np.arange(len(split_tree)) - trees.first_splits[split_tree]
    leaf_ids = np.arange(len(leaf_tree)) - first_leaves[leaf_tree] + trees.sizes[leaf_tree]
    # A leaf is known by its complement, which counts from the end.
    children = np.concatenate([split_ids, leaf_ids[::-1]])[trees.links[1]]
    by_tree = np.argsort(np.concatenate([split_tree, leaf_tree]), kind="stable")

    def nodes(of_splits: np.ndarray, of_leaves: object = 0) -> list:
        leaves = np.broadcast_to(np.asarray(of_leaves), len(leaf_tree))
        return np.concatenate([of_splits, leaves])[by_tree].tolist()

    is_kept = trees.values != 0  # a forest's leaves are mostly of one class
    is_kept[:, 0] = True
    leaves, places = np.nonzero(is_kept)
    scores = graph.add(
        "TreeEnsembleRegressor",
        features,
        domain=ML,
        n_targets=outputs,
        nodes_treeids=nodes(split_tree, leaf_tree),
        nodes_nodeids=nodes(split_ids, leaf_ids),
        nodes_modes=nodes(np.full(len(split_tree), "BRANCH_LEQ"), "LEAF"),
        nodes_featureids=nodes(trees.feature),
        nodes_values=nodes(trees.threshold, 0.0),
        nodes_truenodeids=nodes(children[:, 0]),
        nodes_falsenodeids=nodes(children[:, 1]),
        nodes_missing_value_tracks_true=nodes(~trees.missing_right),
        target_treeids=leaf_tree[leaves].tolist(),
        target_nodeids=leaf_ids[leaves].tolist(),
        target_ids=((leaf_tree[leaves] * width + places) % outputs).tolist(),
        target_weights=trees.values[leaves, places].tolist(),
    )
    return graph.add("Add", graph.double(scores), trees.base)
