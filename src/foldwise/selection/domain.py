"""The values that a regression target can take, which bound its predictions and intervals."""

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS, plausible_range
from foldwise.features.rows import Rows

Bounds = tuple[float | None, float | None]
_PILE = 0.02  # of the rows, on an end of the range, shows a floor or a cap


def target_domain(rows: Rows, written: Bounds) -> Bounds:
    """A bound in `model.clip` replaces the one that the training targets suggest."""
    y, moves_on = rows.y[rows.weights > 0], rows.times is not None
    low, high = -_ceiling(-y, moves_on) + 0.0, _ceiling(y, moves_on)
    if rows.has_scale:  # a larger scale must give a larger prediction, so only the sign is bound
        low, high = 0.0 if y.min() >= 0 else -np.inf, 0.0 if y.max() <= 0 else np.inf
    elif y.min() >= 0 and 0.8 <= y.max() <= 1:  # a share
        high = min(high, 1.0)
    low = min(low, written[1] if written[1] is not None else low) if written[0] is None else written[0]
    return low, max(high, low) if written[1] is None else written[1]


def _ceiling(y: np.ndarray, moves_on: bool) -> float:
    """With time order, the highest value so far is no cap: a trend would pass it."""
    highest, plausible = float(y.max()), plausible_range(y)[1]
    at_highest = np.count_nonzero(y == highest)
    if not moves_on and at_highest >= max(FEWEST_ROWS, _PILE * len(y)):
        return highest
    return min(plausible, 0.0) if highest <= 0 else plausible
