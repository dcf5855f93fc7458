"""Turning other libraries' fitted trees into `Trees` that give the same raw scores for float32 input."""

import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from foldwise.booster.kernels.ordering import order_nodes
from foldwise.inference.trees.trees import Trees

_LIGHTGBM_ZERO = np.float32(1e-35)  # LightGBM reads any value this small as zero.
_XGBOOST_LOGIT = {"binary:logistic", "reg:logistic"}
_XGBOOST_LOG = {"count:poisson", "reg:gamma", "reg:tweedie"}
_XGBOOST_IDENTITY = {
    "reg:squarederror",
    "reg:absoluteerror",
    "reg:quantileerror",
    "reg:pseudohubererror",
    "multi:softprob",
    "multi:softmax",
}


def from_sklearn(trees: Sequence[Any]) -> Trees:
    """The mean of fitted decision trees: their predictions, or their class probabilities."""
    parts = [tree.tree_ for tree in trees]
    if not parts or parts[0].n_outputs != 1:
        raise ValueError("Converting needs at least one fitted tree, with a single target")

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in parts])

    values = joined("value")[:, 0, :]
    # Centring keeps a large offset out of the float32 leaves. Probabilities are left to stay exactly 0.
    base = values[0].copy() if values.shape[1] == 1 else np.zeros(values.shape[1])
    return _assemble(
        columns=parts[0].n_features,
        base=base,
        node_counts=np.array([part.node_count for part in parts]),
        children=(joined("children_left"), joined("children_right")),
        feature=joined("feature"),
        threshold=_round_down(joined("threshold")),
        missing_right=joined("missing_go_to_left") == 0,
        values=(values - base) / len(parts),
    )


def from_hist_boosting(estimator: Any) -> Trees:
    """A fitted HistGradientBoostingClassifier or HistGradientBoostingRegressor."""
    if estimator.is_categorical_ is not None and estimator.is_categorical_.any():
        raise ValueError("Categorical splits cannot be converted: encode those columns as numbers")
    parts = [predictor.nodes for predictor in chain.from_iterable(estimator._predictors)]
    nodes = np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
    return _assemble(
        columns=estimator.n_features_in_,
        base=np.ravel(estimator._baseline_prediction),
        node_counts=np.array([len(part) for part in parts]),
        children=(np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)), nodes["right"]),
        feature=nodes["feature_idx"],
        threshold=_round_down(nodes["num_threshold"]),
        missing_right=nodes["missing_go_to_left"] == 0,
        values=nodes["value"][:, None],
    )


def from_xgboost(booster: Any) -> Trees:
    """All the rounds of an `xgboost.Booster`."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    if learner["gradient_booster"]["name"] != "gbtree" or "weight_drop" in learner["gradient_booster"]:
        raise ValueError("Only XGBoost's gbtree booster can be converted")
    model, shape = learner["gradient_booster"]["model"], learner["learner_model_param"]
    outputs = max(int(shape["num_class"]), int(shape["num_target"]))

    def joined(name: str, dtype: Any = np.int64) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[name] for tree in model["trees"]), dtype)

    has_vectors = any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in model["trees"])
    takes_turns = np.array_equal(model["tree_info"], np.arange(len(model["trees"])) % outputs)
    if has_vectors or not takes_turns or joined("split_type").any():
        raise ValueError("XGBoost's categorical splits, vector leaves and parallel trees cannot be converted")
    conditions = joined("split_conditions", np.float32)  # A leaf's value, or a split's strict upper bound.
    return _assemble(
        columns=int(shape["num_feature"]),
        base=np.resize(_xgboost_margin(learner["objective"]["name"], shape["base_score"]), outputs),
        node_counts=np.array([len(tree["left_children"]) for tree in model["trees"]], np.int64),
        children=(joined("left_children"), joined("right_children")),
        feature=joined("split_indices"),
        threshold=np.nextafter(conditions, np.float32(-np.inf)),
        missing_right=joined("default_left") == 0,
        values=conditions[:, None],
    )


def _xgboost_margin(objective: str, base_score: str) -> np.ndarray:
    score = np.array(json.loads(base_score), np.float32).astype(np.float64)
    if objective in _XGBOOST_LOGIT:
        score = np.clip(score, np.float32(1e-6), np.float32(1 - 1e-6))
        return np.log(score / (1 - score))
    if objective in _XGBOOST_LOG:
        return np.log(score)
    if objective in _XGBOOST_IDENTITY:
        return score
    raise ValueError(f"XGBoost's objective {objective!r} cannot be converted")


def from_lightgbm(booster: Any) -> Trees:
    """A `lightgbm.Booster`, up to its best iteration if it has one, as in its own `predict`."""
    text = booster.model_to_string().partition("\nend of trees")[0]

    def joined(name: str, dtype: Any = np.int64) -> np.ndarray:
        return np.fromstring(" ".join(filter(None, re.findall(f"\n{name}=(.*)", text))), dtype, sep=" ")

    decisions = joined("decision_type")
    is_categorical, default_left, missing_kind = decisions & 1, decisions & 2, decisions >> 2
    if is_categorical.any() or (missing_kind == 1).any() or joined("is_linear").any():
        raise ValueError(
            "LightGBM's categorical splits, zero_as_missing and linear trees cannot be converted"
        )
    sizes, outputs = joined("num_leaves") - 1, int(joined("num_tree_per_iteration")[0])
    threshold = _round_down(joined("threshold", np.float64))
    threshold[threshold == -_LIGHTGBM_ZERO] = np.nextafter(-_LIGHTGBM_ZERO, np.float32(-1))
    values = joined("leaf_value", np.float64)
    if "\naverage_output" in text:
        values /= len(sizes) // outputs
    return Trees(
        columns=int(joined("max_feature_idx")[0]) + 1,
        base=_take_offsets(values, sizes, outputs),
        sizes=sizes,
        feature=joined("split_feature"),
        threshold=threshold,
        # Where training saw nothing missing, LightGBM reads a missing value as zero.
        missing_right=np.where(missing_kind == 0, threshold < 0, default_left == 0),
        leaf=_leftmost_leaves(joined("left_child"), sizes),
        values=values[:, None],
    )


def _take_offsets(values: np.ndarray, sizes: np.ndarray, outputs: int) -> np.ndarray:
    """LightGBM adds its starting score to the first round's leaves. Move it out, to keep its precision."""
    base, start = np.zeros(outputs), 0
    for output, size in enumerate(sizes[:outputs]):
        leaves = values[start : start + size + 1]
        base[output] = np.median(leaves)
        leaves -= base[output]
        start += size + 1
    return base


def _leftmost_leaves(left: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """LightGBM numbers its splits and leaves as we do, so a split's leaf is its leftmost descendant."""
    links = np.where(left < 0, left, left + np.repeat(np.cumsum(sizes) - sizes, sizes))
    while (is_split := links >= 0).any():
        links[is_split] = links[links[is_split]]
    return ~links


def _round_down(threshold: np.ndarray) -> np.ndarray:
    """The float32 thresholds that split float32 values just as these float64 ones do."""
    with np.errstate(over="ignore"):
        nearest = threshold.astype(np.float32)
        return np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _assemble(
    columns: int,
    base: np.ndarray,
    node_counts: np.ndarray,
    children: tuple[np.ndarray, np.ndarray],
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_right: np.ndarray,
    values: np.ndarray,
) -> Trees:
    """Trees from arrays over all their nodes. Children count from their tree's root, and -1 marks a leaf."""
    roots = np.cumsum(node_counts, dtype=np.int64) - node_counts
    shift = np.repeat(roots, node_counts)
    left, right = (np.where(children[0] < 0, -1, child + shift) for child in children)
    sizes = np.empty_like(roots)
    split_nodes, split_leaves, leaf_nodes = np.empty((3, len(left)), np.int64)
    order_nodes(roots, left, right, sizes, split_nodes, split_leaves, leaf_nodes)
    splits = int(sizes.sum())
    split_nodes = split_nodes[:splits]
    return Trees(
        columns=columns,
        base=base,
        sizes=sizes,
        feature=feature[split_nodes],
        threshold=threshold[split_nodes],
        missing_right=missing_right[split_nodes],
        leaf=split_leaves[:splits],
        values=values[leaf_nodes[: splits + len(sizes)]],
    )
