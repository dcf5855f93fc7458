"""Gradients and hessians of the losses, in units that do not depend on the target's scale."""

import numpy as np
from numba import float32, int32

from foldwise.booster.kernels.workspace import CHUNK, LANES, LOGISTIC, SOFTMAX, SQUARED, TWEEDIE, Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.vectors import (
    Lanes,
    convert,
    full,
    load,
    maximum,
    minimum,
    reinterpret,
    store,
    where,
)

MAX_EXPONENT = 40.0  # Keeps products of exponentials clear of overflow, and of slow subnormal numbers.
ROUNDER = 1.5 * 2**23  # Adding it to a float32 leaves the nearest integer in the low bits.


@inline
def exp(x: Lanes) -> Lanes:
    """2^n e^r, with n whole and r small enough for a Taylor series to reach float32's precision."""
    x = minimum(maximum(x, -MAX_EXPONENT), MAX_EXPONENT)
    rounded = x * 1.4426950408889634 + ROUNDER
    n = rounded - ROUNDER
    r = x - n * 0.693359375 + n * 2.1219444005469057e-4  # log 2 in two pieces, the first product exact.
    square = r * r
    tail = r * (1 / 120) + 1 / 24 + square * (1 / 720)
    series = r + 1 + square * (r * (1 / 6) + 0.5 + square * tail)
    return series * reinterpret((reinterpret(rounded, int32) + 127) << 23, float32)


@inline
def _logistic(raw: Lanes, target: Lanes) -> tuple[Lanes, Lanes]:
    # Working from the wrong class's probability keeps confident rows precise.
    sign = 1 - 2 * convert(target, float32)
    odds_right = exp(0 - sign * convert(raw, float32))
    wrong = 1 / (1 + odds_right)
    return sign * wrong, odds_right * wrong * wrong


@inline
def _single_output(work: Workspace, start: int, stop: int) -> None:
    raws, targets, weights = work.train.raw, work.target, work.weight
    gradients, hessians, loss, quantile = work.gradients, work.hessians, work.loss, work.quantile
    per_unit, log_unit = 1 / work.target_unit, np.log(work.target_unit)
    one = full(1, float32, LANES)
    for row in range(start, stop, LANES):
        raw, target = load(raws + row, LANES), load(targets + row, LANES)
        if loss == LOGISTIC:
            gradient, hessian = _logistic(raw, target)
        elif loss == SQUARED:
            gradient, hessian = convert((raw - target) * per_unit, float32), one
        elif loss == TWEEDIE:
            score, actual = convert(raw - log_unit, float32), convert(target * per_unit, float32)
            mean, factor = exp(score), exp(score * (1 - work.power))
            gradient = (mean - actual) * factor
            hessian = (mean * (2 - work.power) + actual * (work.power - 1)) * factor
        else:
            gradient = where(raw > target, one - quantile, where(raw < target, one * -quantile, 0))
            hessian = one
        weight = load(weights + row, LANES)
        store(gradients + row, where(weight > 0, gradient * weight, 0))
        store(hessians + row, hessian * weight)


@inline
def _softmax(work: Workspace, start: int, stop: int) -> None:
    raws, gradients, hessians = work.train.raw, work.gradients, work.hessians
    classes, padded = work.outputs, work.train.padded
    # All classes step at once and their scores have one degree of freedom too many, so steps are damped.
    damping = classes / (classes - 1)
    for row in range(start, stop, LANES):
        highest = load(raws + row, LANES)
        for label in range(1, classes):
            highest = maximum(highest, load(raws + (label * padded + row), LANES))
        total = full(0, float32, LANES)
        for label in range(classes):
            place = label * padded + row
            power = exp(convert(load(raws + place, LANES) - highest, float32))
            store(gradients + place, power)
            total = total + power
        target, weight = convert(load(work.target + row, LANES), float32), load(work.weight + row, LANES)
        share = 1 / total
        for label in range(classes):
            place = label * padded + row
            probability = load(gradients + place, LANES) * share
            store(gradients + place, where(target == label, probability - 1, probability) * weight)
            store(hessians + place, probability * maximum(1 - probability, 1e-7) * (weight * damping))


@routine
def compute_gradients(work: Workspace, chunk: int) -> None:
    start = chunk * CHUNK
    stop = min(start + CHUNK, work.train.padded)
    if work.loss == SOFTMAX:
        _softmax(work, start, stop)
    else:
        _single_output(work, start, stop)
