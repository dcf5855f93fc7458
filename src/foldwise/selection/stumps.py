"""Merging trees of a single split. Thousands of them add up to one staircase for each column."""

from collections import deque
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from foldwise.inference.member import Fit
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.inference.trees.trees import Trees

_MOST_STUMPS = 254  # distinct ones in a tree; the quickest predictor takes up to 255 splits

type Split = tuple[int, float, bool, int]  # a feature, a threshold, where blanks go, and the leaf it divides
type Tree = tuple[list[Split], np.ndarray]  # with its leaves' values


def merge_stumps(fit: Fit) -> Fit:
    """A fit that predicts the same, but ten times as fast if its trees were stumps. Its rounds are lost."""
    if isinstance(fit.predictor, TreePredictor) and fit.predictor.trees.sizes.max(initial=0) == 1:
        return replace(fit, predictor=replace(fit.predictor, trees=_merged(fit.predictor.trees)))
    return fit


def _merged(trees: Trees) -> Trees:
    # The trees of a round fill its slots: one for each output, or one for them all.
    slots, width = len(trees.base) // trees.values.shape[1], trees.values.shape[1]
    slot = np.arange(len(trees.sizes)) % slots
    first_leaves = trees.first_splits + np.arange(len(trees.sizes))
    values, base = trees.values.astype(np.float64), trees.base.reshape(slots, width).copy()
    np.add.at(base, slot, values[first_leaves])
    steps = values[first_leaves[trees.sizes > 0] + 1] - values[first_leaves[trees.sizes > 0]]
    by_slot = [_staircases(trees, steps, slot[trees.sizes > 0] == each) for each in range(slots)]
    merged = list(chain(*zip_longest(*by_slot, fillvalue=([], np.zeros((1, width))))))
    feature, threshold, missing_right, leaf = zip(*chain(*(splits for splits, _ in merged)), strict=True)
    return replace(
        trees, base=base.ravel(), sizes=np.array([len(splits) for splits, _ in merged]),
        feature=np.array(feature), threshold=np.array(threshold), missing_right=np.array(missing_right),
        leaf=np.array(leaf), values=np.concatenate([leaves for _, leaves in merged]),
    )  # fmt: skip


def _staircases(trees: Trees, steps: np.ndarray, is_wanted: np.ndarray) -> list[Tree]:
    """Stumps that send blanks the same way share a tree, in which a blank reaches its first or last step."""
    found = []
    kinds = np.unique([trees.feature[is_wanted], trees.missing_right[is_wanted]], axis=1)
    for feature, missing_right in kinds.T.tolist():
        is_own = is_wanted & (trees.feature == feature) & (trees.missing_right == missing_right)
        thresholds, which = np.unique(trees.threshold[is_own], return_inverse=True)
        rises = np.zeros((len(thresholds), steps.shape[1]))
        np.add.at(rises, which, steps[is_own])
        for start in range(0, len(thresholds), _MOST_STUMPS):
            part = slice(start, start + _MOST_STUMPS)
            found.append(_balanced(feature, bool(missing_right), thresholds[part], rises[part]))
    return found


def _balanced(feature: int, missing_right: bool, thresholds: np.ndarray, rises: np.ndarray) -> Tree:
    heights = np.cumulative_sum(rises, axis=0, include_initial=True)
    splits: list[Split] = []
    lowest_steps = [0]  # of each leaf
    spans = deque([(0, 0, len(thresholds))])  # a leaf, and the thresholds that have yet to divide it
    while spans:
        leaf, low, high = spans.popleft()
        if low < high:
            middle = (low + high) // 2
            splits.append((feature, thresholds[middle], missing_right, leaf))
            lowest_steps.append(middle + 1)
            spans += [(leaf, low, middle), (len(splits), middle + 1, high)]
    return splits, heights[lowest_steps]
