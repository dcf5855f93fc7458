"""How far new rows have moved from the training rows, by the population stability index (PSI).

An alarm needs a shift that is both large and beyond chance. PSI alone would cry wolf on a small batch,
and a test alone on a huge one.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.inference.profile import Profile, score_of

if TYPE_CHECKING:
    import pandas as pd

LARGE_PSI = 0.2
_FALSE_ALARM_BOUND = 1e-3  # for all columns together; the bound is loose, so the real rate is far lower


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
    """Takes typed frames batch by batch, and keeps only counts."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._expected = [*(feature.values.counts for feature in profile.features), profile.score.counts]
        self._counts = [np.zeros_like(counts) for counts in self._expected]
        self._outside = np.zeros(len(self._expected), np.int64)
        self._rows_outside = 0

    def add(self, frame: pd.DataFrame, prediction: np.ndarray) -> None:
        any_outside = np.zeros(len(frame), bool)
        for index, feature in enumerate(self._profile.features):
            counts, outside = feature.tally(frame[feature.name])
            self._record(index, counts, outside)
            if not feature.moves_on:
                any_outside |= outside
        self._record(-1, *self._profile.score.tally(score_of(prediction)))
        self._rows_outside += int(any_outside.sum())

    def result(self) -> Drift:
        features = {
            feature.name: self._shift(index, feature.moves_on)
            for index, feature in enumerate(self._profile.features)
        }
        score = self._shift(-1, moves_on=False)
        alarm = score.alarm or any(shift.alarm for shift in features.values())
        return Drift(int(self._counts[-1].sum()), self._rows_outside, alarm, score, features)

    def _record(self, index: int, counts: np.ndarray, outside: np.ndarray) -> None:
        self._counts[index] += counts
        self._outside[index] += outside.sum()

    def _shift(self, index: int, moves_on: bool) -> Shift:
        table = np.array([self._expected[index], self._counts[index]], np.float64)
        if not table.sum(axis=1).all():
            return Shift(0.0, 0, False)
        # Time passing is no fault, but its going blank is.
        judged = np.column_stack([table[:, :-1].sum(axis=1), table[:, -1]]) if moves_on else table
        alarm = _psi(judged) > LARGE_PSI and _is_beyond_chance(judged, len(self._expected))
        return Shift(_psi(table), int(self._outside[index]), alarm)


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
