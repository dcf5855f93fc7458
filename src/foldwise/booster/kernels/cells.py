"""Each row's gradient, hessian and count as a cell of two integers, which one vector addition sums.

The first word is the gradient. The second is the hessian, with the count in its low bits. They are scaled so
that no sum passes 2^62, and integer sums do not depend on their order.
"""

from numba import float32, float64, int64

from foldwise.booster.kernels.sampling import SKETCH, mix, stream
from foldwise.booster.kernels.workspace import CHUNK, LANES, TILE, Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.memory import Float32s
from foldwise.inference.trees.vectors import (
    Lanes,
    convert,
    full,
    interleave,
    load,
    maximum,
    reinterpret,
    store,
)

HIGH_WORD_RANGE = 2.0**30
ROUNDER = 1.5 * 2**52  # Adding it to a float64 leaves the nearest integer in the low bits.


@inline
def _sources(work: Workspace) -> tuple[Float32s, Float32s]:
    """The gradients and hessians that this tree's splits are chosen on."""
    offset = (work.output if work.width == 1 else work.outputs) * work.train.padded
    return work.gradients + offset, work.hessians + offset


@inline
def _sketch(work: Workspace, start: int, stop: int) -> None:
    """Project the classes' gradients onto a few random directions, which preserves gains on average."""
    classes, channels, padded = work.outputs, work.channels, work.train.padded
    gradients, hessians, key = work.gradients, work.hessians, stream(work, SKETCH)
    sketch, mean_hessian = _sources(work)
    size = channels**-0.5
    for row in range(start, stop, TILE):
        for channel in range(channels):
            total = full(0, float32, TILE)
            for label in range(classes):
                share = size if (mix(key, label) >> channel) & 1 else -size
                if channels == classes:
                    share = float64(label == channel)
                total = total + load(gradients + (label * padded + row), TILE) * share
            store(sketch + (channel * padded + row), total)
        total = full(0, float32, TILE)
        for label in range(classes):
            total = total + load(hessians + (label * padded + row), TILE)
        store(mean_hessian + row, total * (1 / classes))


@inline
def _absolute_sum(values: Float32s, start: int, stop: int) -> float:
    sums = full(0, float32, LANES)
    for row in range(start, stop, LANES):
        value = load(values + row, LANES)
        sums = sums + maximum(value, 0 - value)
    total = 0.0
    for lane in range(LANES):
        total += sums[lane]
    return total


@routine
def measure(work: Workspace, chunk: int) -> None:
    padded = work.train.padded
    start, stop = chunk * CHUNK, min((chunk + 1) * CHUNK, padded)
    if work.width > 1:
        _sketch(work, start, stop)
    gradients, hessians = _sources(work)
    largest = 0.0
    for channel in range(work.channels):
        largest = max(largest, _absolute_sum(gradients + channel * padded, start, stop))
    work.magnitudes[2 * chunk] = largest
    work.magnitudes[2 * chunk + 1] = _absolute_sum(hessians, start, stop)


@inline
def set_scales(work: Workspace) -> None:
    """The scales take true sums to the high halves of the cells' words, which is all that a scan reads."""
    gradient, hessian = 1e-30, 1e-30 + work.l2
    for chunk in range(work.train.chunks):
        gradient += work.magnitudes[2 * chunk]
        hessian += work.magnitudes[2 * chunk + 1]
    work.gradient_scale = HIGH_WORD_RANGE / gradient
    work.hessian_scale = HIGH_WORD_RANGE / hessian


@inline
def _fixed_point(values: Lanes, scale: float) -> Lanes:
    rounded = convert(values, float64) * (scale * 2.0**20) + ROUNDER
    return (reinterpret(rounded, int64) - reinterpret(full(ROUNDER, float64, 4), int64)) << 12


@routine
def quantise(work: Workspace, chunk: int) -> None:
    padded, hessian_bits = work.train.padded, ~work.count_mask
    gradient_scale, hessian_scale = work.gradient_scale, work.hessian_scale
    gradients, hessians = _sources(work)
    for channel in range(work.channels):
        source, cells = gradients + channel * padded, work.cells + 2 * channel * padded
        for row in range(chunk * CHUNK, min((chunk + 1) * CHUNK, padded), 4):
            gradient = _fixed_point(load(source + row, 4), gradient_scale)
            hessian = _fixed_point(load(hessians + row, 4), hessian_scale)
            store(cells + 2 * row, interleave(gradient, (hessian & hessian_bits) | 1))


@routine
def gather(work: Workspace, chunk: int) -> None:
    """Line up the built leaf's cells, which every sweep then reads in order."""
    leaf = work.leaves[work.built]
    rows, stop = work.order + leaf.start, min((chunk + 1) * CHUNK, leaf.count)
    for channel in range(work.channels):
        offset = 2 * channel * work.train.padded
        cells, gathered = work.cells + offset, work.gathered + offset
        for index in range(chunk * CHUNK, stop):
            store(gathered + 2 * index, load(cells + 2 * rows[index], 2))
