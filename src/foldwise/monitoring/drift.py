"""How far new rows have moved from the training rows, by the population stability index (PSI).

An alarm needs a shift that is both large and beyond chance. PSI alone would cry wolf on a small batch,
and a test alone on a huge one. Rows of one split group or one stretch of time resemble each other, so
the test counts them as fewer rows, by Kish's design effect.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.inference.profile import Clustering, Numbers, Profile, as_numbers, score_of, stretches

if TYPE_CHECKING:
    import pandas as pd

LARGE_PSI = 0.2
_FALSE_ALARM_BOUND = 1e-3  # for all columns together; the bound is loose, so the real rate is far lower
_MOST_CLUSTERS = 100_000  # that are counted; the first ones stand for the rest


@dataclass(frozen=True)
class Shift:
    psi: float
    outside_range: int  # rows beyond the training range, or with a level that training never held
    alarm: bool


@dataclass(frozen=True)
class Drift:
    rows: int
    outside_range: int  # rows with any feature outside its range, leaving aside those that move on
    alarm: bool
    score: Shift
    features: dict[str, Shift]


class DriftMeter:
    """Takes typed frames batch by batch, and keeps only counts. Its last column is the score."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._expected = [*(feature.values.counts for feature in profile.features), profile.score.counts]
        self._counts = [np.zeros_like(counts) for counts in self._expected]
        self._outside = np.zeros(len(self._expected), np.int64)
        self._far = np.zeros(len(self._expected), np.int64)
        self._rows_outside = 0
        self._cluster_sizes: list[Counter] = [Counter() for _ in profile.clusterings]

    def add(self, frame: pd.DataFrame, prediction: np.ndarray) -> None:
        any_outside = np.zeros(len(frame), bool)
        for index, feature in enumerate(self._profile.features):
            counts, outside = feature.tally(frame[feature.name])
            self._record(index, counts, outside)
            if not feature.moves_on:
                any_outside |= outside
                if isinstance(feature.values, Numbers):
                    numbers = as_numbers(frame[feature.name], feature.kind)
                    self._far[index] += feature.values.is_outside(numbers, widths=1).sum()
        self._record(-1, *self._profile.score.tally(score_of(prediction)))
        self._rows_outside += int(any_outside.sum())
        for clustering, sizes in zip(self._profile.clusterings, self._cluster_sizes, strict=True):
            if clustering.column in frame and len(sizes) < _MOST_CLUSTERS:
                keys = frame[clustering.column].dropna()
                sizes.update((stretches(keys, clustering.width) if clustering.width else keys).tolist())

    def result(self) -> Drift:
        rows, features = int(self._counts[-1].sum()), self._profile.features
        effects = np.ones((len(features), 2, 2))
        for clustering, sizes in zip(self._profile.clusterings, self._cluster_sizes, strict=True):
            effects = np.maximum(effects, _design_effects(clustering, sizes, rows))
        shifts = {
            feature.name: self._shift(index, feature.moves_on, effects[index])
            for index, feature in enumerate(features)
        }
        # The score can be as clustered as any feature that it is made from.
        steady = effects[[not feature.moves_on for feature in features]]
        score = self._shift(-1, False, steady.max(axis=0, initial=1))
        alarm = score.alarm or any(shift.alarm for shift in shifts.values())
        return Drift(rows, self._rows_outside, alarm, score, shifts)

    def _record(self, index: int, counts: np.ndarray, outside: np.ndarray) -> None:
        self._counts[index] += counts
        self._outside[index] += outside.sum()

    def _shift(self, index: int, moves_on: bool, effects: np.ndarray) -> Shift:
        table = np.array([self._expected[index], self._counts[index]], np.float64)
        if not table.sum(axis=1).all():
            return Shift(0.0, 0, False)
        # Neither the passing of time nor an unusual group explains cells that go blank or far out of range.
        far = np.array([0, self._far[index]])
        faults = np.column_stack([table[:, :-1].sum(axis=1) - far, far, table[:, -1]])
        alarm = self._alarms(faults, effects[1]) or (not moves_on and self._alarms(table, effects[0]))
        return Shift(_psi(table), int(self._outside[index]), alarm)

    def _alarms(self, table: np.ndarray, effects: np.ndarray) -> bool:
        return _psi(table) > LARGE_PSI and _is_beyond_chance(table / effects[:, None], len(self._expected))


def _design_effects(clustering: Clustering, new_sizes: Counter, rows: int) -> np.ndarray:
    """How many rows are worth one independent row, as (features, value or blank, training or new rows).

    New rows that do not say which cluster they belong to are taken to cluster as the training rows did.
    """
    sizes = np.fromiter(new_sizes.values(), np.float64)
    new_size = np.average(sizes, weights=sizes) if len(sizes) else min(clustering.size, rows)
    return 1 + clustering.correlations[:, :, None] * (np.array([clustering.size, new_size]) - 1)


def _psi(table: np.ndarray) -> float:
    """From (2, bins) counts. An empty bin counts as half a row, or as the other side's share if less."""
    table = table[:, table.any(axis=0)]
    rows = table.sum(axis=1, keepdims=True)
    shares = table / rows
    old, new = np.where(table > 0, shares, np.minimum(0.5 / rows, shares[::-1]))
    return float(((new - old) * np.log(new / old)).sum())


def _is_beyond_chance(table: np.ndarray, tests: int) -> bool:
    """A two-sample G-test, against the Laurent-Massart bound on the tail of a chi-square."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    seen = table > 0
    statistic = 2 * (table[seen] * np.log(table[seen] / expected[seen])).sum()
    freedom, surprise = seen.any(axis=0).sum() - 1, math.log(tests / _FALSE_ALARM_BOUND)
    return bool(statistic > freedom + 2 * math.sqrt(freedom * surprise) + 2 * surprise)
