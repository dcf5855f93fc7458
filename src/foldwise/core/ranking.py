"""What follows from sorting rows by a score: the errors at each threshold, and the areas under them."""

import math
from typing import NamedTuple

import numpy as np


class Cuts(NamedTuple):
    """The weight called positive at each threshold, from an infinite one down to the lowest score."""

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray


class Ranking(NamedTuple):
    """Rows placed on the steps of the positives' distinct scores, highest first."""

    positives: np.ndarray  # their rows
    slots: np.ndarray  # for each row: 2k between the steps k - 1 and k, or 2k + 1 on step k
    steps: int


def cuts(is_positive: np.ndarray, score: np.ndarray, weight: np.ndarray) -> Cuts:
    negated, level = np.unique(-score, return_inverse=True)
    hits, false_alarms = (
        np.bincount(level + 1, weight * side).cumsum() for side in (is_positive, ~is_positive)
    )
    return Cuts(np.append(np.inf, -negated), hits, false_alarms)


def rank(is_positive: np.ndarray, score: np.ndarray) -> Ranking:
    negated = -score
    steps = np.append(np.unique(negated[is_positive]), np.inf).astype(negated.dtype)
    # Searching is quick while the steps fit the cache; past that, it pays to sort the rows first.
    order = np.argsort(negated) if len(steps) > 64 else slice(None)
    ordered = negated[order]
    step = np.searchsorted(steps[:-1], ordered)
    slots = np.empty(len(score), np.min_scalar_type(2 * len(steps)))
    slots[order] = 2 * step + (steps[step] == ordered)
    return Ranking(np.flatnonzero(is_positive), slots, len(steps) - 1)


def slot_weights(ranking: Ranking, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positives' weight on each step, and the negatives' in each slot."""
    size = 2 * ranking.steps + 1
    positive = np.bincount(ranking.slots[ranking.positives], weight[ranking.positives], size)
    return positive[1::2], np.bincount(ranking.slots, weight, size) - positive


def roc_auc(ranking: Ranking, weight: np.ndarray) -> float:
    positive, negative = slot_weights(ranking, weight)
    above = negative.cumsum()
    pairs = positive.sum() * above[-1]
    if pairs <= 0:
        return math.nan
    return float(1 - (positive * (above[1::2] - negative[1::2] / 2)).sum() / pairs)


def average_precision(ranking: Ranking, weight: np.ndarray) -> float:
    positive, negative = slot_weights(ranking, weight)
    filled = positive > 0
    if not filled.any():
        return math.nan
    hits = positive.cumsum()[filled]
    return float((positive[filled] * hits / (hits + negative.cumsum()[1::2][filled])).sum() / hits[-1])


def precision_at_top(ranking: Ranking, weight: np.ndarray, share: float) -> float:
    """The share of positives in this share of the rows. Rows that tie at the cut count in proportion."""
    positive, negative = slot_weights(ranking, weight)
    hits = np.zeros(len(negative) + 1)
    hits[2::2] = positive
    called = (hits + np.append(0, negative)).cumsum()
    wanted = share * called[-1]
    return float(np.interp(wanted, called, hits.cumsum()) / wanted) if wanted > 0 else math.nan
