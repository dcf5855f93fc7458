"""Finding a leaf's best split, for the eight columns of a block at once.

A side with gradient G and hessian H scores G^2 / (H + l2), after L1 has shrunk G. A split's gain is its two
sides' scores less the leaf's. Everything here is in the scaled units of the histograms.
"""

from numba import float32, float64, int32, int64

from foldwise.booster.kernels.compiling import inline, routine
from foldwise.booster.kernels.histograms import histogram_of
from foldwise.booster.kernels.memory import Int32s, stack
from foldwise.booster.kernels.sampling import THRESHOLDS, below, mix, search_stream
from foldwise.booster.kernels.vectors import (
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
from foldwise.booster.kernels.workspace import ENTRY, LANES, Block, Candidate, Leaf, Workspace

HESSIANS, COUNTS = LANES, 2 * LANES
NEVER = 2**30 + 2**29  # More rows than a leaf can have.
MIN_HESSIAN = 8.0  # Less than this is rounding.
TIE = 1 + 1e-6  # Scores closer than this factor differ by rounding alone.


@inline
def can_split(work: Workspace, leaf: Leaf) -> bool:
    return leaf.count >= 2 * work.min_samples_leaf and leaf.depth < work.max_depth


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


@routine
def _scan(
    work: Workspace, leaf: Leaf, index: int, fewest: Lanes, most: Lanes, missing_right: int, best: Candidate
) -> None:
    """Try every bin whose running count lies between `fewest` and `most`, and keep the best score."""
    block = work.blocks[index]
    entries, size, channels = histogram_of(work, leaf, block), block.bins * ENTRY, work.channels
    totals = entries + (size - ENTRY)
    l1, l2 = float32(work.l1 * work.gradient_scale), int32(work.l2 * work.hessian_scale + 0.5)
    lightest = float32(max(work.min_child_weight * work.hessian_scale, MIN_HESSIAN) + l2)
    is_monotone = work.is_monotone
    is_plain = l1 == 0 and channels == 1 and not is_monotone

    # The left side is a running total less its start, and the right side is the end less the running total.
    moved = full(-missing_right, int32, LANES)
    gradient_start = load(entries, LANES) & moved
    gradient_end = load(totals, LANES) + gradient_start
    moved_hessian = load(entries + HESSIANS, LANES) & moved
    hessian_start, hessian_end = moved_hessian - l2, load(totals + HESSIANS, LANES) + moved_hessian + l2
    signs = stack(float32, LANES)
    if is_monotone:
        for lane in range(LANES):
            signs[lane] = work.monotone[work.active[index * LANES + min(lane, block.lanes - 1)]]

    first = _first_bin_reaching(entries + COUNTS, block.bins, fewest, int64(1))
    stop = _first_bin_reaching(entries + COUNTS, block.bins, most + 1, int64(LANES))
    top_scores, top_bins = full(0, float32, LANES), full(0, int32, LANES)
    codes = full(first, int32, LANES)
    for code in range(first, stop):
        entry = entries + code * ENTRY
        gradient, hessian = load(entry, LANES), load(entry + HESSIANS, LANES)
        left, right = convert(gradient - gradient_start, float32), convert(gradient_end - gradient, float32)
        left_weight = convert(hessian - hessian_start, float32)
        right_weight = convert(hessian_end - hessian, float32)
        if not is_plain:
            left, right = _shrink(left, l1), _shrink(right, l1)
        left_square, right_square = left * left, right * right
        if not is_plain:
            for channel in range(1, channels):
                offset = channel * size
                running = load(entry + offset, LANES) - (load(entries + offset, LANES) & moved)
                more_left = _shrink(convert(running, float32), l1)
                more_right = _shrink(convert(load(totals + offset, LANES) - running, float32), l1)
                left_square = left_square + more_left * more_left
                right_square = right_square + more_right * more_right
        score = (left_square * right_weight + right_square * left_weight) / (left_weight * right_weight)
        if not is_plain and is_monotone:
            left_value, left_score = _bounded(left, left_weight, leaf)
            right_value, right_score = _bounded(right, right_weight, leaf)
            score = where((right_value - left_value) * load(signs, LANES) >= 0, left_score + right_score, 0)
        count = load(entry + COUNTS, LANES)
        is_valid = (count >= fewest) & (count <= most) & (minimum(left_weight, right_weight) >= lightest)
        score = where(is_valid, score, 0)
        top_bins = where(score > top_scores, codes, top_bins)
        top_scores = maximum(score, top_scores)
        codes = codes + 1

    for lane in range(LANES):
        if top_scores[lane] > best.gain * TIE:
            best.gain, best.lane, best.bin = top_scores[lane], lane, top_bins[lane]
            best.missing_right = missing_right


@inline
def _draw_counts(work: Workspace, leaf: Leaf, block: Block, counts: Int32s, key: int) -> Lanes:
    """For each lane, the running count at a random bin among those that could split this leaf."""
    missing = load(counts, LANES)
    margin = maximum(work.min_samples_leaf - missing, 1)
    first = stop = full(0, int32, LANES)
    for code in range(block.bins):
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
            _scan(
                work,
                leaf,
                index,
                where(is_open, fewest, NEVER),
                where(is_open, most, -1),
                missing_right,
                best,
            )


@inline
def _value_and_score(work: Workspace, leaf: Leaf, gradient: int, hessian: int) -> tuple[float, float]:
    l1, weight = work.l1 * work.gradient_scale, hessian + float64(int32(work.l2 * work.hessian_scale + 0.5))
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
    entries, size = histogram_of(work, leaf, block) + best.lane, block.bins * ENTRY
    totals = entries + (size - ENTRY)
    unsplit = 0.0
    for channel in range(work.channels):
        unsplit += _value_and_score(work, leaf, int64(totals[channel * size]), int64(totals[HESSIANS]))[1]
    gain = (best.gain - unsplit) * work.hessian_scale / (work.gradient_scale * work.gradient_scale)
    if best.gain <= unsplit * TIE or gain <= work.min_gain:
        return

    entry = entries + best.bin * ENTRY
    leaf.gain, leaf.column = gain, work.active[winner * LANES + best.lane]
    leaf.bin = _middle_of_gap(entries + COUNTS, best.bin)
    leaf.missing_right = best.missing_right if entries[COUNTS] else int64(2 * entry[COUNTS] < leaf.count)
    gradient = entry[0] - entries[0] * best.missing_right
    hessian = entry[HESSIANS] - entries[HESSIANS] * best.missing_right
    left = _value_and_score(work, leaf, gradient, hessian)[0]
    right = _value_and_score(work, leaf, totals[0] - gradient, totals[HESSIANS] - hessian)[0]
    leaf.middle = (left + right) / 2
