"""Summarising the training rows as a Profile, in which no number or level rests on only a few rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.inference.profile import (
    Clustering,
    FeatureProfile,
    Levels,
    Numbers,
    Profile,
    as_numbers,
    count_bins,
    score_of,
    stretches,
)
from foldwise.schema.columns import Column
from foldwise.schema.selection import Columns

_BINS = 10
_QUANTILES = 32
_MOST_LEVELS = 50
_STRETCHES = (20, 400)  # cuts of the training period: one for slow swings, and one for single days


def profile_columns(
    frame: Columns,
    columns: list[Column],
    prediction: np.ndarray,
    time: str | None = None,
    groups: np.ndarray | None = None,
    group: str | None = None,
) -> Profile:
    """`groups` has each row's split group. `time` and `group` name the Plan's columns.

    `prediction` may be of other rows than the frame's: best are rows that the model never saw.
    """
    if groups is not None and np.unique_counts(groups).counts.max() == 1:
        groups = None
    features = tuple(
        FeatureProfile(
            column.name,
            column.kind,
            _profile_numbers(as_numbers(frame[column.name], column.kind))
            if column.kind in ("number", "date")
            else _profile_levels(frame[column.name], groups),
            moves_on=column.kind == "date" or column.name == time or time in column.sources,
        )
        for column in columns
    )
    clusterings = [] if time is None else list(_time_clusterings(frame, features, time))
    if groups is not None:
        clusterings.append(_clustering(frame, features, groups, group))
    return Profile(features, _profile_scores(prediction), time, tuple(clusterings))


def _profile_scores(prediction: np.ndarray) -> Numbers:
    scores = score_of(prediction)
    if prediction.shape[1] <= 2:
        return _profile_numbers(scores)
    edges = np.arange(prediction.shape[1] - 1.0)
    return Numbers(count_bins(edges, scores), edges, low=0, high=len(edges))


def _profile_numbers(values: np.ndarray) -> Numbers:
    exact = np.sort(values[~np.isnan(values)])
    if len(exact) < FEWEST_ROWS:
        counts = np.array([len(exact), len(values) - len(exact)])
        return Numbers(counts, low=-np.inf, high=np.inf) if len(exact) else Numbers(counts)
    known = _microaggregated(exact)
    edges = np.unique(known[np.arange(1, _BINS) * len(known) // _BINS])
    # A common value gets a bin to itself, or a column of mostly ones would have a single bin.
    ties = np.searchsorted(exact, edges, side="right") - np.searchsorted(exact, edges)
    edges = np.union1d(edges, np.nextafter(edges[ties > max(len(known) / _BINS, 1)], -np.inf))
    quantiles = known[((np.arange(_QUANTILES) + 0.5) * len(known) / _QUANTILES).astype(np.intp)]
    below, above = _tail(exact, known), _tail(-exact[::-1], -known[::-1])
    return Numbers(
        count_bins(edges, values), edges, quantiles, float(known[0]), float(known[-1]), below, above
    )


def _microaggregated(exact: np.ndarray) -> np.ndarray:
    """Sorted values, in which each rare one has become the mean of its block of five neighbours."""
    blocks = len(exact) // FEWEST_ROWS
    block = np.minimum(np.arange(len(exact)) // FEWEST_ROWS, blocks - 1)
    means = np.bincount(block, exact / np.bincount(block)[block])
    if blocks > 5:  # one huge value would show through the mean of an outer block
        means[[0, -1]] = means[[1, -2]]
    _, repeats = np.unique(exact, return_counts=True)
    return np.sort(np.where(np.repeat(repeats >= FEWEST_ROWS, repeats), exact, means[block]))


def _tail(exact: np.ndarray, known: np.ndarray) -> float:
    """About how far the rows reach below the lowest known value, judged by the spacing of the next ones."""
    if exact[0] == exact[FEWEST_ROWS - 1]:
        return 0.0
    reach = min(3 * (known[: 4 * FEWEST_ROWS][-1] - known[0]), (known[-1] - known[0]) / 2)
    return float(min(reach, known[0]) if exact[0] >= 0 else reach)


def _profile_levels(column: pd.Series, groups: np.ndarray | None) -> Levels:
    counts = column.value_counts()
    # A level that belongs to a few groups will be missing from new ones, however many rows it has.
    support = counts
    if groups is not None:
        is_repeat = pd.Index(groups * (len(counts) + 1) + column.factorize()[0]).duplicated()
        support = column[~is_repeat].value_counts().reindex(counts.index)
    # Of many levels, those seen only a few times were lucky, and would seem to fade in new rows.
    kept = counts[support >= FEWEST_ROWS * (1 if len(counts) <= 2 * _BINS else 2)].iloc[:_MOST_LEVELS]
    rest = [counts.sum() - kept.sum(), len(column) - counts.sum()]
    return Levels(np.array([*kept, *rest], np.int64), tuple(kept.index.tolist()))


def _time_clusterings(
    frame: Columns, features: tuple[FeatureProfile, ...], time: str
) -> Iterator[Clustering]:
    column = frame[time]
    period = _profile_numbers(as_numbers(column, "date" if column.dtype.kind == "M" else "number"))
    for count in _STRETCHES:
        if 0 < (width := (period.high - period.low) / count) < np.inf:
            yield _clustering(frame, features, stretches(column, width), time, width)


def _clustering(
    frame: Columns,
    features: tuple[FeatureProfile, ...],
    keys: np.ndarray,
    column: str | None,
    width: float = 0.0,
) -> Clustering:
    _, cluster, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    correlations = np.zeros((len(features), 2))
    for line, feature in zip(correlations, features, strict=True):
        bins = feature.bins(frame[feature.name])
        is_blank = bins == len(feature.values.counts) - 1
        line[:] = _intraclass_correlation(cluster, bins), _intraclass_correlation(cluster, is_blank)
    return Clustering(column, width, float(np.average(sizes, weights=sizes)), correlations)


def _intraclass_correlation(cluster: np.ndarray, bins: np.ndarray) -> float:
    """How much likelier two rows of one cluster are to share a bin than other pairs are, from 0 to 1."""

    def pairs(keys: np.ndarray) -> float:
        counts = np.bincount(keys).astype(np.float64)
        return (counts * (counts - 1)).sum()

    within, alike_within = pairs(cluster), pairs(pd.factorize(cluster * (bins.max() + 1) + bins)[0])
    across = len(bins) * (len(bins) - 1.0) - within
    if not (within and across):
        return 0.0
    chance = (pairs(bins) - alike_within) / across
    return max((alike_within / within - chance) / (1 - chance), 0.0) if chance < 1 else 0.0
