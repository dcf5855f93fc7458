"""Conformal prediction intervals, from out-of-fold errors measured in units of each row's spread.

The two tails of those errors are estimated along the prediction, which gives the bounds their shape.
One cross-fitted factor then scales the shape to the wanted coverage.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.core.metrics import weighted_mean, weights_or_ones
from foldwise.core.seeds import generator
from foldwise.inference.intervals import Intervals
from foldwise.inference.quantiles import Quantiles

_ROWS_PER_BIN = 40
_MOST_BINS = 20
_PRIOR_ROWS = 100  # how strongly a bin's tails lean on those of all rows
_LEAST_SHARE = 1e-3  # keeps both sides of a shape above zero, so that scaling can reach any row
_CROSS_FITS = 5
_MOST_ROWS = 200_000


def fit_intervals(
    y: np.ndarray, prediction: np.ndarray, spread: np.ndarray, weight: np.ndarray | None, coverage: float
) -> Intervals:
    """All arrays are (rows,). `spread` is a positive, cross-fitted estimate of each row's absolute error."""
    prediction, errors, weight = _sorted_errors(y, prediction, spread, weight)
    if not errors.any():
        return Intervals(coverage, np.zeros(1), np.zeros(1), np.zeros(1))
    shape = _fit_shape(prediction, errors, weight, coverage)
    factor = _quantile(_needed_factors(shape, prediction, errors, weight), weight, coverage)
    factor *= 1 + 1e-9  # a target that lies on a bound must not be lost to rounding
    return replace(shape, below=shape.below * factor, above=shape.above * factor)


def fit_quantiles(
    y: np.ndarray, prediction: np.ndarray, spread: np.ndarray, weight: np.ndarray | None, levels: list[float]
) -> Quantiles:
    """From the same arrays as the intervals."""
    prediction, errors, weight = _sorted_errors(y, prediction, spread, weight)
    levels = sorted(set(levels))
    knots, scaled, sizes = _along_prediction(
        prediction,
        errors,
        weight,
        lambda errors, weight: np.array([_quantile(errors, weight, at) for at in levels]),
    )
    return Quantiles(levels, knots, scaled * sizes)


def _sorted_errors(
    y: np.ndarray, prediction: np.ndarray, spread: np.ndarray, weight: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rising predictions, their errors in spreads, and weights that add up to the effective row count."""
    weight = weights_or_ones(weight, len(y))
    rows = generator("intervals").permutation(np.flatnonzero(weight > 0))[:_MOST_ROWS]
    rows = rows[np.argsort(prediction[rows], kind="stable")]
    prediction, weight = prediction[rows].astype(np.float64), weight[rows]
    return prediction, (y[rows] - prediction) / spread[rows], weight / weighted_mean(weight, weight)


def _needed_factors(
    shape: Intervals, prediction: np.ndarray, errors: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """For each row, the factor by which a shape that never saw it must grow to reach it."""
    below, above = shape.reach(prediction)
    if len(errors) >= _ROWS_PER_BIN:
        part = np.arange(len(errors)) % _CROSS_FITS
        for held in (part == number for number in range(_CROSS_FITS)):
            if errors[~held].any():
                other = _fit_shape(prediction[~held], errors[~held], weight[~held], shape.coverage)
                below[held], above[held] = other.reach(prediction[held])
    return np.maximum(errors / above, -errors / below)


def _fit_shape(prediction: np.ndarray, errors: np.ndarray, weight: np.ndarray, coverage: float) -> Intervals:
    knots, tails, sizes = _along_prediction(prediction, errors, weight, partial(_tails, coverage=coverage))
    return Intervals(coverage, knots, *np.maximum(tails, _LEAST_SHARE) * sizes)


def _along_prediction(
    prediction: np.ndarray, errors: np.ndarray, weight: np.ndarray, statistics: Callable[..., np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For bins of the rising predictions: a knot, (statistics, bins) in units of its mean error, and that."""
    bins = int(np.clip(weight.sum() // _ROWS_PER_BIN, 1, _MOST_BINS))
    edges = np.interp(np.arange(1, bins) / bins * weight.sum(), weight.cumsum(), prediction)
    starts = np.unique(np.searchsorted(prediction, edges, side="right"))  # equal predictions share a bin
    pieces = np.split(np.arange(len(errors)), starts[starts < len(errors)])
    # A bin's mean error is far steadier than its tails, so the tails lean on those of all bins, to scale.
    sizes = np.array([weighted_mean(np.abs(errors[rows]), weight[rows]) for rows in pieces])
    sizes = np.maximum(sizes, _LEAST_SHARE * sizes.max() or 1)
    scaled = errors / np.repeat(sizes, [len(rows) for rows in pieces])
    own = np.array([statistics(scaled[rows], weight[rows]) for rows in pieces])
    mass = np.array([[weight[rows].sum()] for rows in pieces])
    shrunken = (mass * own + _PRIOR_ROWS * statistics(scaled, weight)) / (mass + _PRIOR_ROWS)
    return prediction[[rows[len(rows) // 2] for rows in pieces]], shrunken.T, sizes


def _tails(errors: np.ndarray, weight: np.ndarray, coverage: float) -> np.ndarray:
    return np.maximum([_quantile(sign * errors, weight, (1 + coverage) / 2) for sign in (-1, 1)], 0)


def _quantile(values: np.ndarray, weight: np.ndarray, level: float) -> float:
    """The value that a new row stays under with this probability: the rank is level * (rows + 1)."""
    order = np.argsort(values, kind="stable")
    return float(np.interp(level * (weight.sum() + 1), weight[order].cumsum(), values[order]))
