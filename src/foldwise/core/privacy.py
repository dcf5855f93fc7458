"""The rule for whatever is shared: a model, the report and MLflow hold statistics, never rows."""

import numpy as np

FEWEST_ROWS = 5  # that a stored level, word or statistic rests on


def extremes(values: np.ndarray) -> tuple[float, float]:
    """The means of the lowest few and of the highest few finite values, which stand in for the range."""
    finite = values[np.isfinite(values)]
    count = min(FEWEST_ROWS, len(finite) // 2)
    if count < 2:
        return -np.inf, np.inf
    ends = np.partition(finite, [count - 1, -count])
    return float(np.sort(ends[:count]).mean()), float(np.sort(ends[-count:]).mean())


def plausible_range(values: np.ndarray) -> tuple[float, float]:
    """The range, and as much again on each side, so that a trend can go on for as long as it was seen."""
    low, high = extremes(values)
    return low - (high - low), high + (high - low)
