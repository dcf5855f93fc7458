"""The values of a finished tree's leaves."""

import numpy as np
from numba import float64, int64

from foldwise.booster.kernels.sampling import below
from foldwise.booster.kernels.workspace import QUANTILE, Leaf, Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.memory import Float64s, retype

ROUNDING = 1e-6  # Gradients are float32: a sum this small beside their sizes is not worth a step.


@inline
def _newton_step(work: Workspace, leaf: Leaf, output: int) -> float:
    rows, offset = work.order + leaf.start, output * work.train.padded
    gradients, hessians = work.gradients + offset, work.hessians + offset
    gradient, magnitude, hessian = 0.0, 0.0, 0.0
    for index in range(leaf.count):
        value = float64(gradients[rows[index]])
        gradient += value
        magnitude += abs(value)
        hessian += hessians[rows[index]]
    leaf.weight = hessian
    if hessian == 0 or abs(gradient) <= magnitude * ROUNDING:
        return 0.0
    # A shared tree's splits vouch only for the mean hessian, so each class is held to the minimum here.
    step = (min(max(gradient, -work.l1), work.l1) - gradient) / (
        max(hessian, work.min_child_weight) + work.l2
    )
    return min(max(step, -work.max_step), work.max_step)


@inline
def _move_below(
    values: Float64s, weights: Float64s, start: int, stop: int, limit: float
) -> tuple[int, float]:
    """Bring the values under `limit` to the front. Returns where they end, and their weight."""
    end, total = start, 0.0
    for index in range(start, stop):
        value, weight = values[index], weights[index]
        values[index], weights[index] = values[end], weights[end]
        values[end], weights[end] = value, weight
        end += value < limit
        total += weight * (value < limit)
    return end, total


@inline
def _weighted_quantile(values: Float64s, weights: Float64s, count: int, wanted: float) -> float:
    """Quickselect for the value with `wanted` weight below it: midway, if that falls between two values."""
    start, stop, slack = int64(0), count, wanted * 1e-9
    lower, upper = -np.inf, np.inf
    while start < stop:
        pivot = values[start + below(start, stop, stop - start)]
        end, weight = _move_below(values, weights, start, stop, pivot)
        if weight >= wanted - slack:
            stop, upper = end, pivot
            continue
        start, tied = _move_below(values, weights, end, stop, np.nextafter(pivot, np.inf))
        wanted -= weight + tied
        lower = pivot
        if wanted < -slack:
            return pivot
        if wanted <= slack:
            break
    for index in range(start, stop):
        upper = min(upper, values[index])
    return lower if upper == np.inf else (lower + upper) / 2


@inline
def _quantile_step(work: Workspace, leaf: Leaf) -> float:
    residuals = retype(work.gathered, float64) + 2 * leaf.start
    weights, total = residuals + leaf.count, 0.0
    for index in range(leaf.count):
        row = work.order[leaf.start + index]
        residuals[index], weights[index] = work.target[row] - work.train.raw[row], work.weight[row]
        total += weights[index]
    leaf.weight = total
    return _weighted_quantile(residuals, weights, leaf.count, total * work.quantile) if total else 0.0


@routine
def fit_leaf(work: Workspace, index: int) -> None:
    leaf = work.leaves[index]
    if work.loss == QUANTILE:
        work.steps[index] = _quantile_step(work, leaf)
    else:
        for output in range(work.width):
            work.steps[index * work.width + output] = _newton_step(work, leaf, work.output + output)


@routine
def enforce_monotone(work: Workspace) -> None:
    """Clip the steps so that each constrained split has one side wholly above the other.

    The bounds used while growing cannot serve: a quantile's steps are not in the units of its gradients.
    """
    leaves, steps = work.leaves, work.steps
    columns, sources = work.split_column + work.first_split, work.split_leaf + work.first_split
    for index in range(work.leaf_count):
        leaves[index].gain = steps[index]
    for split in range(work.leaf_count - 2, -1, -1):  # Undo the splits, with `gain` holding mean steps.
        left, right = leaves[sources[split]], leaves[split + 1]
        right.middle = (left.gain + right.gain) / 2
        left.weight += right.weight
        left.gain += (right.gain - left.gain) * right.weight / left.weight
    leaves[0].low, leaves[0].high = -np.inf, np.inf
    for split in range(work.leaf_count - 1):
        left, right = leaves[sources[split]], leaves[split + 1]
        divide_bounds(left, right, min(max(right.middle, left.low), left.high), work.monotone[columns[split]])
    for index in range(work.leaf_count):
        steps[index] = min(max(steps[index], leaves[index].low), leaves[index].high)


@inline
def divide_bounds(left: Leaf, right: Leaf, middle: float, sign: float) -> None:
    """Share out the parent's bounds, which `left` holds."""
    right.low, right.high = left.low, left.high
    if sign > 0:
        left.high = right.low = middle
    elif sign < 0:
        left.low = right.high = middle
