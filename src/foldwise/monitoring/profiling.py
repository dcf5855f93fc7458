"""Summarising the training rows as a Profile."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.seeds import generator
from foldwise.core.task import ColumnKind
from foldwise.schema.columns import Column

if TYPE_CHECKING:
    import pandas as pd
from foldwise.inference.profile import (
    FeatureProfile,
    Levels,
    Numbers,
    Profile,
    as_numbers,
    count_bins,
    score_of,
)

_BINS = 10
_QUANTILES = 32
_MOST_LEVELS = 50
_MOST_ROWS = 100_000


def profile_columns(
    frame: pd.DataFrame, columns: list[Column], prediction: np.ndarray, time: str | None = None
) -> Profile:
    """`prediction` may be of other rows than the frame's: best are rows that the model never saw."""
    features = []
    for column in columns:
        series = frame[column.name]
        is_numeric = column.kind in ("number", "date")
        values = (
            _profile_numbers(as_numbers(series, column.kind))
            if is_numeric
            else _profile_levels(series, column.kind)
        )
        features.append(
            FeatureProfile(column.name, column.kind, values, column.kind == "date" or column.name == time)
        )
    scores = score_of(prediction)
    if prediction.shape[1] > 2:
        edges = np.arange(prediction.shape[1] - 1.0)
        return Profile(tuple(features), Numbers(count_bins(edges, scores), edges, low=0, high=len(edges)))
    return Profile(tuple(features), _profile_numbers(scores))


def _profile_numbers(values: np.ndarray) -> Numbers:
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return Numbers(np.array([0, len(values)]))
    low, high = float(known.min()), float(known.max())
    if len(known) > _MOST_ROWS:
        known = generator("profile").choice(known, _MOST_ROWS)
    known = np.sort(known)
    edges = np.unique(known[np.arange(1, _BINS) * len(known) // _BINS])
    # A common value gets a bin to itself, or a column of mostly ones would have a single bin.
    ties = np.searchsorted(known, edges, side="right") - np.searchsorted(known, edges)
    edges = np.union1d(edges, np.nextafter(edges[ties > max(len(known) / _BINS, 1)], -np.inf))
    quantiles = known[((np.arange(_QUANTILES) + 0.5) * len(known) / _QUANTILES).astype(np.intp)]
    return Numbers(count_bins(edges, values), edges, quantiles, low, high)


def _profile_levels(column: pd.Series, kind: ColumnKind) -> Levels:
    counts = column.value_counts()
    # Of many levels, those seen only a few times were lucky, and would seem to fade in new rows.
    least = 1 if kind == "boolean" else 3 if len(counts) <= 2 * _BINS else 10
    kept = counts[counts >= least].iloc[:_MOST_LEVELS]
    rest = [counts.sum() - kept.sum(), len(column) - counts.sum()]
    return Levels(np.array([*kept, *rest], np.int64), tuple(kept.index.tolist()))
