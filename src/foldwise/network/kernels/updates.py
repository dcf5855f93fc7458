"""One step of gradient descent, in a form that covers all the optimizers."""

from typing import Any

import numpy as np
from numba import float32, int64

from foldwise.inference.trees.compiling import kernel

_LINE = float32[::1]
_EPSILON = float32(1e-8)
_FLOOR = float32(1e-15)  # keeps the moments of a dead unit above the subnormal numbers, which are slow


@kernel(_LINE, _LINE, _LINE, _LINE, int64[::1], _LINE, _LINE, float32, float32, float32)
def descend(
    values: Any, gradients: Any, means: Any, squares: Any, bounds: Any, rates: Any, kept: Any,
    momentum: Any, memory: Any, intake: Any,
) -> None:  # fmt: skip
    """Move `values` against the running mean of their gradients, over the root of their running squares.

    The values between each two `bounds` have a rate of their own, and a share that weight decay leaves.
    """
    for part in range(len(rates)):
        first, last, rate, share = bounds[part], bounds[part + 1], rates[part], kept[part]
        value, gradient = values[first:last], gradients[first:last]
        mean, square = means[first:last], squares[first:last]
        for at in range(len(value)):
            latest = gradient[at] + _FLOOR
            mean[at] = latest + momentum * (mean[at] - latest)
            square[at] = memory * square[at] + intake * latest * latest
            value[at] = share * value[at] - rate * mean[at] / (np.sqrt(square[at]) + _EPSILON)
