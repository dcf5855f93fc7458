"""Folds that keep split groups whole and, given times, train on the past only."""

from itertools import pairwise

import numpy as np

from foldwise.core.seeds import generator
from foldwise.splitting.plan import Fold

ALWAYS_TRAINS = -1
_LEAST_SCORED_SHARE = 1 / 3


def inner_folds(
    groups: np.ndarray, times: np.ndarray | None, gap: float, seed: int, count: int = 5
) -> list[Fold]:
    """Folds of positions among the given rows, which may be in any order.

    There are fewer than `count`, or none, when the groups or times are too few. No row is scored twice;
    with times, the earliest rows are never scored.
    """
    rng = generator(seed, "inner folds")
    if times is not None:
        return expanding_folds(groups, times, gap, count, rng)
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    fold_of_group = np.empty(len(sizes), np.intp)
    fold_of_group[order] = midpoints(sizes[order]) * count / len(groups)
    return numbered_folds(fold_of_group[group])


def numbered_folds(fold_of_row: np.ndarray, repeat: int = 0) -> list[Fold]:
    numbers = np.unique(fold_of_row[fold_of_row != ALWAYS_TRAINS])
    folds = (_fold(fold_of_row != number, fold_of_row == number, repeat) for number in numbers)
    return [fold for fold in folds if len(fold.train)]


def expanding_folds(
    groups: np.ndarray, times: np.ndarray, gap: float, count: int, rng: np.random.Generator
) -> list[Fold]:
    """Each fold scores one period, and trains on what came more than `gap` before it."""
    group = np.unique(groups, return_inverse=True)[1]
    folds = []
    for start, end in pairwise([*_period_starts(times, gap, count), np.inf]):
        past, period = separate_groups(group, times < start - gap, (times >= start) & (times < end), rng)
        if past.any() and period.any():
            folds.append(_fold(past, period))
    return folds


def separate_groups(
    group: np.ndarray, past: np.ndarray, future: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Narrow two masks of rows until no group is in both.

    A group keeps the side that holds most of its rows. Where groups last the whole time, that would leave
    nothing to score, so more of them join the future until it has kept a third of its rows.
    """
    early, late = np.bincount(group, past), np.bincount(group, future)
    is_scored = early == 0
    torn = rng.permutation(np.flatnonzero((early > 0) & (late > 0)))
    torn = torn[np.argsort(early[torn] / late[torn], kind="stable")]
    kept_before = late[is_scored].sum() + late[torn].cumsum() - late[torn]
    is_scored[torn] = (late[torn] > early[torn]) | (kept_before < _LEAST_SCORED_SHARE * late.sum())
    if len(torn) and early[~is_scored].sum() < _LEAST_SCORED_SHARE * early.sum():
        kept_before = early[~is_scored].sum() + (early * is_scored)[torn[::-1]].cumsum() - early[torn[::-1]]
        is_scored[torn[::-1][kept_before < _LEAST_SCORED_SHARE * early.sum()]] = False
    return past & ~is_scored[group], future & is_scored[group]


def midpoints(sizes: np.ndarray) -> np.ndarray:
    """Where the middle of each group lies, when they are laid end to end."""
    return sizes.cumsum() - sizes / 2


def _period_starts(times: np.ndarray, gap: float, count: int) -> list[float]:
    """Cut the times into an unscored start and `count` periods with about as many rows each."""
    moments, sizes = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return []
    usable = sizes[moments - gap > moments[0]].sum() + sizes[0]
    last_unscored = np.searchsorted(midpoints(sizes), usable / (count + 1)) - 1
    is_scored = moments - gap > moments[max(last_unscored, 0)]
    moments, sizes = moments[is_scored], sizes[is_scored]
    if len(moments) <= count:
        return moments.tolist()
    period = (midpoints(sizes) * count / sizes.sum()).astype(np.intp)
    return moments[np.unique(period, return_index=True)[1]].tolist()


def _fold(train: np.ndarray, valid: np.ndarray, repeat: int = 0) -> Fold:
    return Fold(np.flatnonzero(train).astype(np.int32), np.flatnonzero(valid).astype(np.int32), repeat)
