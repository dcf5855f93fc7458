"""A regression's errors, its bias, and how often its intervals hold."""

import numpy as np

from foldwise.core import metrics
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.evaluation import pooling
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.results import Bands, Histogram, Regression

_BANDS, _BAND_ROWS = 20, 30
_BARS = 30


def describe_regression(part: HeldOut) -> Regression:
    y, prediction, weight = part.y, part.prediction[:, 0], part.weight
    covered = part.is_covered.astype(np.float64)
    quarters = np.array_split(np.argsort(prediction, kind="stable"), np.clip(len(y) // FEWEST_ROWS, 1, 4))
    return Regression(
        total_bias=metrics.total_bias(y, part.prediction, weight),
        coverage=metrics.weighted_mean(covered, weight),
        width=metrics.weighted_mean(np.ptp(part.bounds, axis=1), weight),
        coverage_by_quarter=[metrics.weighted_mean(covered[rows], weight[rows]) for rows in quarters],
        bands=_bands(y, prediction, weight),
        residuals=_histogram(y - prediction, weight),
    )


def _bands(y: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> Bands:
    index = pooling.range_index(prediction, int(np.clip(len(y) // _BAND_ROWS, 3, _BANDS)))
    predicted, observed = (pooling.range_means(index, values, weight) for values in (prediction, y))
    variance = pooling.range_means(index, np.square(y - prediction - (observed - predicted)[index]), weight)
    return Bands(predicted.tolist(), observed.tolist(), np.sqrt(variance).tolist())


def _histogram(residuals: np.ndarray, weight: np.ndarray) -> Histogram | None:
    """Without the outermost rows. A bar that would hold too few rows is joined to its neighbour."""
    if len(residuals) < 4 * FEWEST_ROWS:
        return None
    ordered = np.sort(residuals)
    low, high = (pooling.round_quantile(ordered, share) for share in (0.005, 0.995))
    is_inside = (low < residuals) & (residuals <= high)
    if is_inside.sum() < FEWEST_ROWS:
        return None
    inner = pooling.keep_apart(np.sort(residuals[is_inside]), np.linspace(low, high, _BARS + 1)[1:-1])
    shares = np.bincount(inner.searchsorted(residuals[is_inside]), weight[is_inside]) / weight.sum()
    return Histogram([low, *inner, high], shares.tolist())
