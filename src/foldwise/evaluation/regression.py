"""A regression's errors, its bias, and how often its intervals hold."""

import numpy as np

from foldwise.core import metrics
from foldwise.core.seeds import generator
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.plain import Record

_POINTS = 600


def describe_regression(part: HeldOut, lower: np.ndarray, upper: np.ndarray) -> Record:
    kept = part.weight > 0
    part, lower, upper = part.take(kept), lower[kept], upper[kept]
    y, prediction, weight = part.y, part.prediction[:, 0], part.weight
    order = np.argsort(prediction, kind="stable")
    covered = ((lower <= y) & (y <= upper)).astype(np.float64)

    def means(values: np.ndarray, pieces: int) -> list[float]:
        """Along the prediction, in pieces with equally many rows."""
        split = np.array_split(order, min(pieces, len(order)))
        return [metrics.weighted_mean(values[rows], weight[rows]) for rows in split]

    shown = generator(part.seed, "points").permutation(len(y))[:_POINTS]
    low, high = np.quantile(y - prediction, [0.005, 0.995])
    counts, edges = np.histogram(np.clip(y - prediction, low, high), 30, weights=weight / weight.sum())
    return {
        "total_bias": metrics.total_bias(y, part.prediction, weight),
        "coverage": metrics.weighted_mean(covered, weight),
        "width": metrics.weighted_mean(upper - lower, weight),
        "coverage_by_quarter": means(covered, 4),
        "width_by_quarter": means(upper - lower, 4),
        "deciles": {"predicted": means(prediction, 10), "observed": means(y, 10)},
        "points": {"predicted": prediction[shown], "observed": y[shown]},
        "residuals": {"edges": edges, "shares": counts},
    }
