"""Standing in for row weights, where a learner takes none."""

import numpy as np


def draw_by_weight(weight: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Positions, in order. Each row is drawn as often as its weight asks, to within one."""
    totals = np.cumsum(weight)
    return totals.searchsorted((np.arange(size) + rng.random()) * totals[-1] / size, side="right")
