"""Features that let a linear model bend: splines and polynomial terms."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from foldwise.features.rows import Rows
from foldwise.inference.steps.splines import Monomials, Splines, products_of

_PIECES = 8
_MAX_CANDIDATES = 400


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
    products = products_of(features, terms)
    centre, scale = products.mean(axis=1, keepdims=True), products.std(axis=1, keepdims=True) + 1e-6
    root = np.sqrt(rows.weights)
    kept = _forward_selection(features * root, (products - centre) / scale * root, rows.signals * root, most)
    return Monomials([terms[index] for index in kept], centre[kept], scale[kept])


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
