"""Finding a leaf's best split, for the eight columns of a block at once.

A side with gradient G and hessian H scores G^2 / (H + l2), after L1 has shrunk G. A split's gain is its two
sides' scores less the leaf's. Everything here is in the scaled units of the histograms.
"""

import numpy as np
from numba import float32, float64, int32, int64

from foldwise.booster.kernels.histograms import histogram_of
from foldwise.booster.kernels.ranks import bin_of_rank, bins_in_use, is_ranked
from foldwise.booster.kernels.sampling import THRESHOLDS, below, mix, search_stream
from foldwise.booster.kernels.workspace import ENTRY, LANES, Block, Candidate, Leaf, Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.memory import Int32s, stack
from foldwise.inference.trees.vectors import (
    Lanes,
    convert,
    count_true,
    full,
    load,
    maximum,
    minimum,
    store,
    where,
)

HESSIANS, COUNTS = LANES, 2 * LANES
NEVER = 2**30 + 2**29  # More rows than a leaf can have.
MIN_HESSIAN = 8.0  # Less than this is rounding.
TIE = 1 + 1e-6  # Scores closer than this factor differ by rounding alone.


@inline
def can_split(work: Workspace, leaf: Leaf) -> bool:
    return leaf.count >= 2 * work.min_samples_leaf and leaf.depth < work.max_depth


@inline
def _penalties(work: Workspace) -> tuple[float, int]:
    return work.l1 * work.gradient_scale, int(work.l2 * work.hessian_scale + 0.5)


@inline
def _shrink(gradient: Lanes, l1: float) -> Lanes:
    return gradient - minimum(maximum(gradient, -l1), l1)


@inline
def _bounded(gradient: Lanes, hessian: Lanes, leaf: Leaf) -> tuple[Lanes, Lanes]:
    """The best value within the leaf's bounds, and its score."""
    value = minimum(maximum((0 - gradient) / hessian, leaf.low), leaf.high)
    return value, 0 - value * (2 * gradient + hessian * value)


@inline
def _first_bin_reaching(counts: Int32s, bins: int, needed: Lanes, lanes: int) -> int:
    """The first bin at which this many lanes have the rows that they need, or else the last bin."""
    first = 0
    while bins > 1:
        half = bins >> 1
        first += half * (count_true(load(counts + (first + half - 1) * ENTRY, LANES) >= needed) < lanes)
        bins -= half
    return first


@inline
def _sides(entries: Int32s, bins: int, code: int, moved: Lanes, extra: int) -> tuple[Lanes, Lanes]:
    """The sums on each side of a bin, each plus `extra`. The mask `moved` takes missing values right."""
    running, missing = load(entries + code * ENTRY, LANES), load(entries, LANES) & moved
    end = load(entries + (bins - 1) * ENTRY, LANES) + missing + extra
    return convert(running - (missing - extra), float32), convert(end - running, float32)


@inline
def _score(left_square: Lanes, left_weight: Lanes, right_square: Lanes, right_weight: Lanes) -> Lanes:
    return (left_square * right_weight + right_square * left_weight) / (left_weight * right_weight)


@inline
def _scan(
    work: Workspace, leaf: Leaf, index: int, fewest: Lanes, most: Lanes, moved: Lanes, is_plain: bool
) -> tuple[Lanes, Lanes]:
    """Each lane's best score and bin, among those whose running count is from `fewest` to `most`."""
    block = work.blocks[index]
    entries, bins = histogram_of(work, leaf, block), bins_in_use(work, block)
    l1, l2 = _penalties(work)
    lightest = float32(max(work.min_child_weight * work.hessian_scale, MIN_HESSIAN) + l2)
    first = _first_bin_reaching(entries + COUNTS, bins, fewest, int64(1))
    stop = _first_bin_reaching(entries + COUNTS, bins, most + 1, int64(LANES))
    top_scores, top_bins, codes = full(0, float32, LANES), full(0, int32, LANES), full(first, int32, LANES)
    for code in range(first, stop):
        left_weight, right_weight = _sides(entries + HESSIANS, bins, code, moved, l2)
        left, right = _sides(entries, bins, code, moved, int64(0))
        if is_plain:
            score = _score(left * left, left_weight, right * right, right_weight)
        elif work.is_monotone:
            left_value, left_score = _bounded(_shrink(left, l1), left_weight, leaf)
            right_value, right_score = _bounded(_shrink(right, l1), right_weight, leaf)
            rise = (right_value - left_value) * load(work.active_signs + index * LANES, LANES)
            score = where(rise >= 0, left_score + right_score, 0)
        else:
            left, right = _shrink(left, l1), _shrink(right, l1)
            left_square, right_square = left * left, right * right
            for channel in range(1, work.channels):
                left, right = _sides(entries + channel * bins * ENTRY, bins, code, moved, int64(0))
                left, right = _shrink(left, l1), _shrink(right, l1)
                left_square, right_square = left_square + left * left, right_square + right * right
            score = _score(left_square, left_weight, right_square, right_weight)
        count = load(entries + (code * ENTRY + COUNTS), LANES)
        is_valid = (count >= fewest) & (count <= most) & (minimum(left_weight, right_weight) >= lightest)
        score = where(is_valid, score, 0)
        top_bins = where(score > top_scores, codes, top_bins)
        top_scores, codes = maximum(score, top_scores), codes + 1
    return top_scores, top_bins


@routine
def _improve(
    best: Candidate, work: Workspace, leaf: Leaf, index: int, fewest: Lanes, most: Lanes, missing_right: int
) -> None:
    moved = full(-missing_right, int32, LANES)
    # Two calls with constants, so that the usual case gets a loop of its own with no branches.
    if work.l1 == 0 and work.channels == 1 and not work.is_monotone:
        scores, bins = _scan(work, leaf, index, fewest, most, moved, np.True_)
    else:
        scores, bins = _scan(work, leaf, index, fewest, most, moved, np.False_)
    for lane in range(LANES):
        if scores[lane] > best.gain * TIE:
            best.gain, best.lane, best.bin = scores[lane], lane, bins[lane]
            best.missing_right = missing_right


@inline
def _draw_counts(work: Workspace, leaf: Leaf, block: Block, counts: Int32s, key: int) -> Lanes:
    """For each lane, the running count at a random bin among those that could split this leaf."""
    missing = load(counts, LANES)
    margin = maximum(work.min_samples_leaf - missing, 1)
    first = stop = full(0, int32, LANES)
    for code in range(bins_in_use(work, block)):
        count = load(counts + code * ENTRY, LANES)
        first = where(count < missing + margin, first + 1, first)
        stop = where(count <= leaf.count - margin, stop + 1, stop)
    drawn = stack(int32, LANES)
    store(drawn, missing)
    for lane in range(block.lanes):
        if stop[lane] > first[lane]:
            drawn[lane] = counts[(first[lane] + below(key, lane, stop[lane] - first[lane])) * ENTRY + lane]
    return load(drawn, LANES)


@routine
def search_block(work: Workspace, side: int, index: int) -> None:
    """Find a block's candidate for the built leaf (side 0) or the derived one (side 1)."""
    leaf, block = work.leaves[work.derived if side else work.built], work.blocks[index]
    best = work.candidates[side * work.block_count + index]
    best.gain = 0.0
    counts = histogram_of(work, leaf, block) + COUNTS
    low, high = full(0, int32, LANES), full(leaf.count - 1, int32, LANES)
    if work.extra_trees:
        key = mix(search_stream(work, THRESHOLDS, side), index)
        low = _draw_counts(work, leaf, block, counts, key)
        high = minimum(low, high)
    is_allowed = load(work.allowed + (side * work.block_count + index) * LANES, LANES) > 0
    missing = load(counts, LANES)
    for missing_right in range(2):
        moved = missing * missing_right
        fewest = maximum(low, moved + work.min_samples_leaf)
        most = minimum(high, moved + (leaf.count - work.min_samples_leaf))
        is_open = is_allowed & (fewest <= most) & (missing >= missing_right) & (missing < leaf.count)
        if count_true(is_open):
            fewest, most = where(is_open, fewest, NEVER), where(is_open, most, -1)
            _improve(best, work, leaf, index, fewest, most, missing_right)


@inline
def _value_and_score(work: Workspace, leaf: Leaf, gradient: int, hessian: int) -> tuple[float, float]:
    l1, l2 = _penalties(work)
    weight = hessian + l2
    shrunk = gradient - min(max(float64(gradient), -l1), l1)
    value = min(max(-shrunk / weight, leaf.low), leaf.high)
    return value, -value * (2 * shrunk + weight * value)


@inline
def _middle_of_gap(counts: Int32s, code: int) -> int:
    """Bins that hold none of the leaf's rows all split it alike, and the middle one is the safest."""
    count, first, last = counts[code * ENTRY], code, code
    if count == counts[0]:
        return 0
    while counts[(first - 1) * ENTRY] == count:
        first -= 1
    while counts[(last + 1) * ENTRY] == count:
        last += 1
    return (first + last) >> 1


@routine
def adopt_best_split(work: Workspace, side: int) -> None:
    """Give the leaf the best of its blocks' candidates, if that gains enough."""
    leaf = work.leaves[work.derived if side else work.built]
    candidates, winner = work.candidates[side * work.block_count], 0
    for index in range(1, work.block_count):
        if candidates[index].gain > candidates[winner].gain * TIE:
            winner = index
    best, block = candidates[winner], work.blocks[winner]
    if best.gain == 0:
        return
    entries, size = histogram_of(work, leaf, block) + best.lane, bins_in_use(work, block) * ENTRY
    totals = entries + (size - ENTRY)
    unsplit = 0.0
    for channel in range(work.channels):
        unsplit += _value_and_score(work, leaf, int64(totals[channel * size]), int64(totals[HESSIANS]))[1]
    gain = (best.gain - unsplit) * work.hessian_scale / (work.gradient_scale * work.gradient_scale)
    if best.gain <= unsplit * TIE or gain <= work.min_gain:
        return

    entry = entries + best.bin * ENTRY
    leaf.gain, leaf.column = gain, work.active[winner * LANES + best.lane]
    if is_ranked(work):
        leaf.bin = bin_of_rank(work, leaf, int64(winner), best.lane, best.bin)
    else:
        leaf.bin = _middle_of_gap(entries + COUNTS, best.bin)
    leaf.missing_right = best.missing_right if entries[COUNTS] else int64(2 * entry[COUNTS] < leaf.count)
    gradient = entry[0] - entries[0] * best.missing_right
    hessian = entry[HESSIANS] - entries[HESSIANS] * best.missing_right
    left = _value_and_score(work, leaf, gradient, hessian)[0]
    right = _value_and_score(work, leaf, totals[0] - gradient, totals[HESSIANS] - hessian)[0]
    leaf.middle = (left + right) / 2
