"""Scores by the values of the user's columns, and the segments where the model does worst."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from foldwise.core import metrics
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.seeds import generator
from foldwise.evaluation.baselines import constant_score
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.results import ScoresBy, ValueScores, Weakest, WeakSegment
from foldwise.evaluation.sampling import Sample
from foldwise.evaluation.segments.cutting import OTHERS, Segments, by_range, by_value, cut
from foldwise.evaluation.segments.rates import describe_segment, row_metric
from foldwise.schema.columns import Column

MOST_VALUES = 300
_FEW_NUMBERS = 30
_FEWEST_WEAK_ROWS = 30
_MOST_ROWS, _MOST_CELLS = 100_000, 3_000_000
_FALSE_ALARMS = 0.01  # for one segment of all the columns, so about once in twenty tables over five
_SHOWN = 6


def scores_by(cells: pd.Series, parts: list[HeldOut]) -> ScoresBy:
    """Every metric for each value of a column, on each part of the rows."""
    held = _cut_to_score_by(cells.iloc[np.concatenate([part.rows for part in parts])])
    values = {name: ValueScores(name, {}, {}, {}) for name in [*held.names, OTHERS]}
    start = 0
    for part in parts:
        segments = held.take(np.arange(start, start := start + len(part)))
        for name, rows in zip(segments.names, segments.members(), strict=True):
            getattr(values[name], part.name).update(_scores(part.take(rows)), rows=len(rows))
            values[name].segments[part.name] = describe_segment(part, rows, name)
    return ScoresBy(str(cells.name), [value for value in values.values() if value.segments])


def weakest_segments(
    frame: pd.DataFrame, columns: list[Column], cv: HeldOut, constant: np.ndarray
) -> Weakest:
    """Out of fold, so that acting on them does not spend the test rows. At most one for each column."""
    name = row_metric(cv.task)
    columns = [column for column in columns if column.kind != "text"]
    most = min(_MOST_ROWS, max(_MOST_CELLS // max(len(columns), 1), 2000))
    rng = generator(cv.seed, "segments")
    cv = cv.take(np.sort(rng.permutation(len(cv))[:most]))
    frame, losses = frame.iloc[cv.rows], metrics.ROW_LOSSES[name](cv.task, cv.y, cv.prediction)
    excess = losses - metrics.weighted_mean(losses, cv.weight)
    bundle, _ = Sample.of(cv.weight, cv.groups, cv.times).bundles(rng)
    suspects = []
    for column in columns:
        segments = cut(frame[column.name])
        chances = _chances(segments, excess, cv.weight, bundle)
        if chances.min(initial=1) < _FALSE_ALARMS / len(columns):
            suspects.append((chances.min(), column.name, segments, int(chances.argmin())))
    weak = []
    for _, title, segments, at in sorted(suspects, key=lambda suspect: suspect[0])[:_SHOWN]:
        rows = np.flatnonzero(segments.of_row == at)
        part, segment = cv.take(rows), describe_segment(cv, rows, segments.names[at])
        baseline = constant_score(part, constant, name)
        weak.append(WeakSegment(**vars(segment), column=title, score=part.score(name), baseline=baseline))
    return Weakest(name, cv.score(name), sorted(weak, key=lambda segment: -segment.score))


def _cut_to_score_by(cells: pd.Series) -> Segments:
    """A date counts by month. A number counts by tenths, unless it is a code such as a store's."""
    if cells.dtype.kind == "M":
        return by_value(cells.dt.to_period("M"), MOST_VALUES)
    if cells.dtype.kind in "iuf" and len(sizes := cells.value_counts()) > _FEW_NUMBERS:
        is_mostly_rare = sizes[sizes < FEWEST_ROWS].sum() > sizes.sum() / 2
        if is_mostly_rare or (cells.dropna() % 1).any():
            return by_range(cells, 10)
    return by_value(cells, MOST_VALUES)


def _scores(part: HeldOut) -> dict[str, float]:
    """Most rank and label metrics rest on the rarest class's rows, so they need enough of those."""
    task = part.task
    sizes = np.array([len(part)]) if task.is_regression else np.bincount(part.y.astype(int), None, task.width)
    scores = {
        name: part.score(name)
        for name in metrics.reported_metrics(task)
        if sizes.min() >= FEWEST_ROWS or name == "accuracy" or metrics.describe(name, task).kind == "smooth"
    }
    return {name: score for name, score in scores.items() if np.isfinite(score)}


def _chances(segments: Segments, excess: np.ndarray, weight: np.ndarray, bundle: np.ndarray) -> np.ndarray:
    """For each segment, the p-value of its mean excess loss, by a t-test between the bundles of rows."""
    shape = (len(segments.names) + 1, int(bundle.max()) + 1)
    cell = (segments.of_row + 1) * shape[1] + bundle
    totals, masses = (
        np.bincount(cell, values, shape[0] * shape[1]).reshape(shape)[1:]
        for values in (weight * excess, weight)
    )
    total, count = totals.sum(axis=1), np.count_nonzero(masses, axis=1)
    squares = np.square(totals - masses * (total / masses.sum(axis=1))[:, None]).sum(axis=1)
    freedom = np.maximum(count - 1, 1)
    chances = stdtr(freedom, -total / (np.sqrt(squares * count / freedom) + 1e-150))
    sizes = np.bincount(segments.of_row + 1, minlength=shape[0])[1:]
    return np.where((sizes >= _FEWEST_WEAK_ROWS) & (count > 1), chances, 1)
