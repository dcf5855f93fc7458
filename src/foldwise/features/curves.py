"""Features that let a linear model bend: splines and polynomial terms."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from foldwise.core.archive import stored
from foldwise.features.rows import Rows

_PIECES = 8
_MAX_CANDIDATES = 400


@stored("splines")
@dataclass(frozen=True)
class Splines:
    """Linear splines: a ramp from 0 to 1 between each two knots, so a penalty keeps them smooth."""

    features: np.ndarray
    starts: np.ndarray  # (ramps, 1)
    widths: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        ramps = ((features[self.features] - self.starts) / self.widths).clip(0, 1)
        return np.concatenate([features, ramps - 0.5])

    def names(self, names: list[str]) -> list[str]:
        pieces = [(self.features[: at + 1] == feature).sum() for at, feature in enumerate(self.features)]
        return names + [f"{names[f]}: spline {n}" for f, n in zip(self.features, pieces, strict=True)]


@stored("monomials")
@dataclass(frozen=True)
class Monomials:
    factors: list[list[int]]
    centre: np.ndarray  # (terms, 1)
    scale: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate([features, (_products(features, self.factors) - self.centre) / self.scale])

    def names(self, names: list[str]) -> list[str]:
        return names + [
            " * ".join(names[f] + (f"^{power}" if power > 1 else "") for f, power in Counter(term).items())
            for term in self.factors
        ]


def fit_splines(features: np.ndarray, chosen: list[int]) -> Splines:
    ramps = []
    for index in chosen:
        knots = np.unique(np.quantile(features[index], np.linspace(0, 1, _PIECES + 1), method="lower"))
        if len(knots) > 2:
            ramps += [(index, start, width) for start, width in zip(knots, np.diff(knots), strict=False)]
    table = np.array(ramps, dtype=np.float32).reshape(-1, 3)
    return Splines(table[:, 0].astype(np.intp), table[:, 1:2], table[:, 2:3])


def fit_monomials(features: np.ndarray, rows: Rows, leading: list[int], degree: int, most: int) -> Monomials:
    """The `most` products of the leading features that best explain what a linear fit leaves over."""
    while comb(len(leading) + degree, degree) > _MAX_CANDIDATES:
        leading = leading[:-1]
    powers = range(2, degree + 1)
    terms = [list(term) for power in powers for term in combinations_with_replacement(sorted(leading), power)]
    products = _products(features, terms)
    centre, scale = products.mean(axis=1, keepdims=True), products.std(axis=1, keepdims=True) + 1e-6
    root = np.sqrt(rows.weights)
    kept = _forward_selection(features * root, (products - centre) / scale * root, rows.signals * root, most)
    return Monomials([terms[index] for index in kept], centre[kept], scale[kept])


def _products(features: np.ndarray, terms: list[list[int]]) -> np.ndarray:
    products = [features[term].prod(axis=0) for term in terms]
    return np.array(products, dtype=np.float32).reshape(len(terms), features.shape[1])


def _forward_selection(
    given: np.ndarray, candidates: np.ndarray, signals: np.ndarray, most: int
) -> list[int]:
    """Greedy least squares, on the covariances that are left once `given` is accounted for."""
    lines = np.concatenate([candidates, signals])
    shared = given @ lines.T
    left = lines @ lines.T - shared.T @ np.linalg.solve(given @ given.T + np.eye(len(given)), shared)
    count, kept = len(candidates), list[int]()
    for _ in range(min(most, count)):
        gains = (left[count:, :count] ** 2).sum(axis=0) / (left.diagonal()[:count] + 1)
        gains[kept] = -1
        best = int(gains.argmax())
        kept.append(best)
        left = left - np.outer(left[best], left[best]) / (left[best, best] + 1)
    return sorted(kept)
