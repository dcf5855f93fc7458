"""Histograms, built for blocks of eight columns.

Cells are summed in a small scratch area that stays in the cache. One pass then clears it, stores the running
totals over the bins, and takes them from the parent's, which leaves the sibling's.
"""

from numba import int32, int64

from foldwise.booster.kernels.ranks import bins_in_use, is_ranked, rank_block, ranks_of
from foldwise.booster.kernels.sampling import TREE_COLUMNS, choose, stream
from foldwise.booster.kernels.workspace import BLOCK_WORDS, CHUNK, ENTRY, LANES, Block, Leaf, Workspace
from foldwise.inference.trees.compiling import inline, routine
from foldwise.inference.trees.memory import Int32s, Int64s, prefetch
from foldwise.inference.trees.vectors import Lanes, convert, evens, full, load, odds, reinterpret, store

BIN_WORDS = 2 * LANES
LOOKAHEAD = 24
CACHED_BINS = 320  # Two blocks share a sweep if their cells fit the fastest cache together.


@routine
def arrange_blocks(work: Workspace) -> None:
    """Choose this tree's columns, and group them into blocks and sweeps."""
    if work.turn_count:
        turn = work.turns + 2 * (work.tree * work.width // work.outputs % work.turn_count)
        for index in range(work.usable_count):
            work.active[index] = (work.usable[index] == turn[0]) | (work.usable[index] == turn[1])
    else:
        choose(stream(work, TREE_COLUMNS), work.active_count, work.usable_count, work.active)
    count = 0
    for index in range(work.usable_count):
        is_chosen = work.active[index]
        work.active[count] = work.usable[index]
        work.active_signs[count] = work.monotone[work.usable[index]]
        count += is_chosen
    offset, sweeps, room = 0, 0, 0
    for index in range(work.block_count):
        block = work.blocks[index]
        block.lanes = min(LANES, count - index * LANES)
        block.bins = work.column_bins[work.active[index * LANES]]
        block.offset = offset
        offset += block.bins * ENTRY * work.channels
        if room > 0 and (block.bins <= room or block.lanes <= 2):
            room = 0
        else:
            work.sweep_starts[sweeps] = index
            sweeps += 1
            room = CACHED_BINS - block.bins
    work.sweep_starts[sweeps] = work.block_count
    work.sweep_count = sweeps


@routine
def pack(work: Workspace, chunk: int) -> None:
    """Put the codes of each block into one word for each row."""
    codes, padded = work.train.codes, work.train.padded
    for index in range(work.block_count):
        columns, packed = work.active + index * LANES, work.packed + index * padded
        last = work.blocks[index].lanes - 1
        for row in range(chunk * CHUNK, min((chunk + 1) * CHUNK, padded), 32):
            words = full(0, int64, 32)
            for lane in range(last, -1, -1):
                words = (words << 8) | convert(load(codes + (columns[lane] * padded + row), 32), int64)
            store(packed + row, words)


@inline
def _add_pair(scratch: Int64s, word: int, lane: int, cell: Lanes) -> None:
    """Add a cell for two lanes. Lanes lie in the order that `evens` and `odds` undo."""
    first = scratch + (((word >> 8 * lane) & 255) * BIN_WORDS + (lane & 3) * 4 + (lane >> 2) * 2)
    store(first, load(first, 2) + cell)
    second = scratch + (((word >> 8 * lane + 8) & 255) * BIN_WORDS + (lane & 3) * 4 + (lane >> 2) * 2 + 4)
    store(second, load(second, 2) + cell)


@inline
def _add_row(scratch: Int64s, word: int, lanes: int, cell: Lanes) -> None:
    """With an odd number of lanes, the next is filled too: its codes are all 0, so it offers no split."""
    _add_pair(scratch, word, 0, cell)
    if lanes > 2:
        _add_pair(scratch, word, 2, cell)
        if lanes > 4:
            _add_pair(scratch, word, 4, cell)
            if lanes > 6:
                _add_pair(scratch, word, 6, cell)


@inline
def _sweep(work: Workspace, first: int, last: int, leaf: Leaf, cells: Int64s, scratch: Int64s) -> None:
    """Sum the leaf's cells for one block, or for two neighbours at once."""
    rows, count, lanes = work.order + leaf.start, leaf.count, work.blocks[last].lanes
    words, last_words = work.packed + first * work.train.padded, work.packed + last * work.train.padded
    if is_ranked(work):
        for block in range(first, last + 1):
            ranks, sums = ranks_of(work, block), scratch + (block - first) * BLOCK_WORDS
            for index in range(count):
                _add_row(sums, ranks[index], work.blocks[block].lanes, load(cells + 2 * index, 2))
    elif last > first:
        for index in range(count):
            row, cell, ahead = rows[index], load(cells + 2 * index, 2), rows[index + LOOKAHEAD]
            prefetch(words + ahead)
            prefetch(last_words + ahead)
            word, last_word = words[row], last_words[row]
            _add_row(scratch, word, int64(LANES), cell)
            _add_row(scratch + BLOCK_WORDS, last_word, lanes, cell)
    else:
        for index in range(count):
            prefetch(words + rows[index + LOOKAHEAD])
            _add_row(scratch, words[rows[index]], lanes, load(cells + 2 * index, 2))


@inline
def _drain(cells: Int64s, totals: Lanes) -> Lanes:
    totals = totals + load(cells, 4)
    store(cells, full(0, int64, 4))
    return totals


@inline
def _cumulate(
    scratch: Int64s, bins: int, count_mask: int, built: Int32s, parent: Int32s, subtract: bool
) -> None:
    a = b = c = d = full(1 << 31, int64, 4)  # So that dropping the low halves rounds to the nearest.
    for code in range(bins):
        cells = scratch + code * BIN_WORDS
        a, b, c, d = _drain(cells, a), _drain(cells + 4, b), _drain(cells + 8, c), _drain(cells + 12, d)
        p, q, r, s = (
            reinterpret(a, int32),
            reinterpret(b, int32),
            reinterpret(c, int32),
            reinterpret(d, int32),
        )
        high, next_high = odds(p, q), odds(r, s)
        gradient, hessian = evens(high, next_high), odds(high, next_high)
        count = odds(evens(p, q), evens(r, s)) & count_mask
        entry = built + code * ENTRY
        store(entry, gradient)
        store(entry + LANES, hessian)
        store(entry + 2 * LANES, count)
        if subtract:
            entry = parent + code * ENTRY
            store(entry, load(entry, LANES) - gradient)
            store(entry + LANES, load(entry + LANES, LANES) - hessian)
            store(entry + 2 * LANES, load(entry + 2 * LANES, LANES) - count)


@inline
def histogram_of(work: Workspace, leaf: Leaf, block: Block) -> Int32s:
    """Running totals, (channels, bins, ENTRY)."""
    return work.pool + (leaf.slot * work.slot_size + block.offset)


@routine
def build_histograms(work: Workspace, sweep: int, thread: int) -> None:
    """The built leaf's histograms for one sweep. The derived leaf's slot holds the parent's until now."""
    first, last = int64(work.sweep_starts[sweep]), work.sweep_starts[sweep + 1] - 1
    leaf, subtract = work.leaves[work.built], work.derived >= 0
    sibling = work.leaves[work.derived if subtract else work.built]
    cells = work.cells if leaf.count == work.train.count else work.gathered
    scratch = work.scratch + thread * 2 * BLOCK_WORDS
    if is_ranked(work):
        for index in range(first, last + 1):
            rank_block(work, leaf, index)
    for channel in range(work.channels):
        _sweep(work, first, last, leaf, cells + 2 * channel * work.train.padded, scratch)
        for index in range(first, last + 1):
            block, sums = work.blocks[index], scratch + (index - first) * BLOCK_WORDS
            built, parent = histogram_of(work, leaf, block), histogram_of(work, sibling, block)
            bins = bins_in_use(work, block)
            offset = channel * bins * ENTRY
            _cumulate(sums, bins, work.count_mask, built + offset, parent + offset, subtract)
