"""Sizing and allocating, once, all the memory that a fit needs."""

import numpy as np

from foldwise.booster.binning import Binned, encode_columns
from foldwise.booster.kernels.workspace import (
    BLOCK_WORDS,
    CHUNK,
    ENTRY,
    LANES,
    MAX_CHANNELS,
    MAX_RANKED,
    ON_DUTY,
    SQUARED,
    TILE,
    Block,
    Candidate,
    Leaf,
    Rows,
    Workspace,
)
from foldwise.booster.objective import Objective
from foldwise.booster.settings import Settings
from foldwise.inference.trees.memory import aligned

POOL_BYTES = 192 * 2**20


def make_workspace(
    binned: Binned, objective: Objective, settings: Settings, valid: np.ndarray, threads: int
) -> Workspace:
    work = Workspace(
        train=_rows(binned.codes, binned.rows, objective.base),
        valid=_rows(encode_columns(valid, binned.edges), len(valid), objective.base),
        threads=threads,
        signals=aligned((ON_DUTY + 1,), np.int64),
        gains=np.zeros(binned.columns),
    )
    _set_loss(work, objective, settings)
    _set_limits(work, objective, settings)
    _set_columns(work, binned, settings)
    _set_histograms(work, binned)
    _set_tree(work)
    return work


def _rows(codes: np.ndarray, count: int, base: np.ndarray) -> Rows:
    padded = codes.shape[1]
    raw = aligned((len(base), padded), np.float64)
    raw[:] = base[:, None]
    return Rows(count=count, padded=padded, chunks=-(-padded // CHUNK), codes=codes, raw=raw)


def _set_loss(work: Workspace, objective: Objective, settings: Settings) -> None:
    rows, padded = work.train.count, work.train.padded
    work.target, work.weight = aligned((padded,), np.float64), aligned((padded,), np.float32)
    work.target[:rows], work.weight[:rows] = objective.target, objective.weight
    work.has_weightless_rows = not work.weight[:rows].all()
    work.loss, work.quantile, work.target_unit = objective.loss, objective.quantile, objective.target_unit
    work.power = objective.power
    work.outputs = len(objective.base)
    work.width = work.outputs if settings.shared_trees else 1
    work.channels = min(work.width, MAX_CHANNELS)
    has_sketch = work.width > 1
    work.gradients = aligned((work.outputs + has_sketch * work.channels, padded), np.float32)
    work.hessians = aligned((work.outputs + has_sketch, padded), np.float32)


def _set_limits(work: Workspace, objective: Objective, settings: Settings) -> None:
    rows = work.train.count
    work.learning_rate = settings.learning_rate * (objective.target_unit if objective.loss == SQUARED else 1)
    work.max_step = objective.max_step
    work.min_samples_leaf = min(settings.min_samples_leaf, rows)
    work.max_leaves = min(settings.max_leaves, rows // work.min_samples_leaf)
    work.max_depth = min(settings.max_depth or rows, rows)
    work.min_child_weight = settings.min_child_weight
    work.l1 = settings.l1_regularization / objective.weight_unit
    work.l2 = settings.l2_regularization / objective.weight_unit
    work.min_gain = settings.min_gain / objective.weight_unit
    work.subsample, work.extra_trees, work.seed = settings.subsample, settings.extra_trees, settings.seed


def _set_columns(work: Workspace, binned: Binned, settings: Settings) -> None:
    if settings.monotone and len(settings.monotone) != binned.columns:
        raise ValueError(
            f"monotone has {len(settings.monotone)} signs, but there are {binned.columns} columns"
        )
    work.is_monotone = any(settings.monotone)
    if work.is_monotone and work.outputs > 1:
        raise ValueError("monotone constraints need regression or two classes: remove them")
    work.monotone = np.array(settings.monotone or np.zeros(binned.columns), np.float32)
    work.column_bins, work.usable, work.usable_count = binned.bins, binned.usable, len(binned.usable)
    work.active = np.zeros(work.usable_count, np.int32)
    work.active_signs = np.zeros(work.usable_count + LANES, np.float32)
    work.active_count = _share_of(work.usable_count, settings.colsample)
    work.turns, work.turn_count = np.zeros((0, 2), np.int32), 0
    work.split_column_count = _share_of(work.active_count, settings.max_features)
    work.block_count = -(-work.active_count // LANES)
    work.allowed = np.zeros((2, work.block_count * LANES), np.int32)
    work.allowed[:, : work.active_count] = 1
    work.blocks = Block.array(work.block_count)
    work.sweep_starts = np.zeros(work.block_count + 1, np.int32)
    work.packed = aligned((work.block_count, work.train.padded), np.int64)


def _share_of(count: int, share: float) -> int:
    return min(count, max(1, round(count * share)))


def _set_histograms(work: Workspace, binned: Binned) -> None:
    work.magnitudes = np.zeros((work.train.chunks, 2))
    work.count_mask = 2 ** work.train.count.bit_length() - 1
    work.cells = aligned((work.channels, work.train.padded, 2), np.int64)
    work.gathered = aligned(work.cells.shape, np.int64)
    work.scratch = aligned((work.threads, 2, BLOCK_WORDS), np.int64)
    # No sample of the columns needs more room than those with most bins.
    widest = binned.bins[binned.usable[: work.active_count : LANES]]
    work.slot_size = int(widest.sum()) * ENTRY * work.channels
    # Ranking pays when a leaf has far fewer rows than a block has bins.
    work.small_leaf = int(widest.sum()) // (len(widest) or 1) * MAX_RANKED // 256
    work.ranks = aligned((work.block_count, MAX_RANKED), np.int64)
    work.slot_count = min(work.max_leaves, max(POOL_BYTES // (4 * work.slot_size or 1), 3))
    work.pool = aligned((work.slot_count, work.slot_size), np.int32)
    work.free_slots = np.zeros(work.slot_count, np.int32)
    work.candidates = Candidate.array(2 * work.block_count)


def _set_tree(work: Workspace) -> None:
    work.order = np.zeros(work.train.count + TILE, np.int32)  # Sweeps look a little way ahead.
    work.spare = np.zeros(work.train.count, np.int32)
    work.left_counts = np.zeros(work.threads, np.int64)
    work.leaves = Leaf.array(work.max_leaves)
    work.steps = np.zeros((work.max_leaves, work.width))
    work.sizes, work.split_column, work.split_leaf = np.zeros((3, 0), np.int32)
    work.split_bin, work.split_missing_right = np.zeros((2, 0), np.uint8)
    work.values = np.zeros(0, np.float32)


def reserve(work: Workspace, trees: int, splits: int) -> None:
    """Make room for this many trees and splits in all."""
    lengths = dict.fromkeys(("split_column", "split_bin", "split_missing_right", "split_leaf"), splits)
    for name, length in (lengths | {"sizes": trees, "values": (splits + trees) * work.width}).items():
        old = getattr(work, name)
        if len(old) < length:
            new = np.empty(2 * length, old.dtype)
            new[: len(old)] = old
            setattr(work, name, new)
