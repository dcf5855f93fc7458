"""How features enter the network: directly, through an embedding, or both.

A flag enters directly. A number also has a piecewise-linear embedding (Gorishniy et al., 2022): a learned
vector at each of a few quantiles, its knots, and a mix of two vectors in between. A category has a learned
vector for each level, which is the same thing with a knot at each level's number.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS

MOST_NUMBERS = 64  # with more, embeddings would take most of the work, and overfit
_SAMPLE_ROWS = 50_000
_CACHED_ROWS = 4096


@dataclass(frozen=True)
class Inputs:
    direct: np.ndarray  # feature indices
    embedded: np.ndarray  # the numbers, then the categories
    knots: list[np.ndarray]  # for each embedded feature, rising
    numbers: int  # how many of the embedded features are numbers

    @classmethod
    def of(cls, features: np.ndarray, bins: int) -> Inputs:
        """`features` is (rows, features). Scaled ones are centred, so whole numbers from 0 up are levels."""
        sample = features[:: len(features) // _SAMPLE_ROWS + 1]
        highest = features.max(axis=0)
        is_level = (highest > 1) & (sample.min(axis=0) >= 0) & (sample % 1 == 0).all(axis=0)
        direct, categories = np.flatnonzero(~is_level), np.flatnonzero(is_level).tolist()
        knots = {index: _knots(sample[:, index], bins) for index in direct.tolist()}
        numbers = [index for index, found in knots.items() if len(found) > 2]
        numbers = numbers if len(numbers) <= MOST_NUMBERS else []
        knots |= {index: np.arange(highest[index] + 1, dtype=np.float32) for index in categories}
        embedded = numbers + categories
        return cls(direct, np.array(embedded, np.intp), [knots[index] for index in embedded], len(numbers))

    def code(self, features: np.ndarray) -> np.ndarray:
        """Row-major: the direct features, then each embedded one's position among its knots."""
        coded = np.empty((len(features), len(self.direct) + len(self.embedded)), dtype=np.float32)
        for start in range(0, len(features), _CACHED_ROWS):
            given, made = features[start : start + _CACHED_ROWS], coded[start : start + _CACHED_ROWS]
            made[:, : len(self.direct)] = given[:, self.direct]
            for at, (index, knots) in enumerate(
                zip(self.embedded, self.knots, strict=True), len(self.direct)
            ):
                made[:, at] = np.interp(given[:, index], knots, np.arange(len(knots)))
        return coded


def _knots(values: np.ndarray, bins: int) -> np.ndarray:
    """Evenly spaced quantiles. Each is the mean of several rows, so that none is one row's value."""
    last = len(values) - FEWEST_ROWS
    if not bins or last < 0:
        return values[:0]
    ordered = np.sort(values)
    firsts = np.linspace(0, last, min(bins, last // FEWEST_ROWS) + 1).astype(np.intp)
    means = ordered[firsts[:, None] + np.arange(FEWEST_ROWS)].mean(axis=1, dtype=np.float64)
    is_flag = np.isin(ordered, ordered[[0, -1]]).all()
    return values[:0] if is_flag else np.unique(means.astype(np.float32))
