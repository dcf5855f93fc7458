"""Sharing a fit between threads.

One thread grows the trees, and posts each heavy step as a task of independent parts. It and any other threads
claim parts until none are left. No result depends on which thread does which part.
"""

import numpy as np
from numba import int64

from foldwise.booster.kernels.cells import gather, measure, quantise
from foldwise.booster.kernels.compiling import inline, routine
from foldwise.booster.kernels.histograms import build_histograms, pack
from foldwise.booster.kernels.leaves import fit_leaf
from foldwise.booster.kernels.losses import compute_gradients
from foldwise.booster.kernels.memory import atomic_add, atomic_read, atomic_swap, yield_core
from foldwise.booster.kernels.routing import add_tree, partition
from foldwise.booster.kernels.splits import can_split, search_block
from foldwise.booster.kernels.workspace import DISMISSED, UNCLAIMED, UNFINISHED, Workspace

# NumPy integers, because Numba would compile `run` anew for each Python constant.
GRADIENTS, MEASURE, QUANTISE, PACK, GATHER, SEARCH, PARTITION, FIT_LEAF, ADD_TREE = np.arange(9)


@routine
def _perform(work: Workspace, part: int, thread: int) -> None:
    task = work.task
    if task == SEARCH:
        build_histograms(work, part, thread)
        for side in range(2):
            leaf = work.derived if side else work.built
            if leaf >= 0 and can_split(work, work.leaves[leaf]):
                for block in range(int64(work.sweep_starts[part]), int64(work.sweep_starts[part + 1])):
                    search_block(work, side, block)
    elif task == GATHER:
        gather(work, part)
    elif task == PARTITION:
        partition(work, part)
    elif task == FIT_LEAF:
        fit_leaf(work, part)
    elif task == GRADIENTS:
        compute_gradients(work, part)
    elif task == MEASURE:
        measure(work, part)
    elif task == QUANTISE:
        quantise(work, part)
    elif task == PACK:
        pack(work, part)
    else:
        add_tree(work, part)


@routine
def run(work: Workspace, task: int, parts: int) -> None:
    """Do a task, with any help that there is, and return when all its parts are finished."""
    work.task, work.parts = task, parts
    if work.threads == 1 or parts == 1:
        for part in range(parts):
            _perform(work, part, int64(0))
        return
    atomic_swap(work.signals + UNFINISHED, parts)
    atomic_swap(work.signals + UNCLAIMED, parts)
    while atomic_read(work.signals + UNFINISHED):
        _take_part(work, int64(0))


@inline
def assist(work: Workspace, thread: int) -> None:
    while not atomic_read(work.signals + DISMISSED):
        _take_part(work, thread)


@inline
def _take_part(work: Workspace, thread: int) -> None:
    unclaimed = work.signals + UNCLAIMED
    remaining = atomic_add(unclaimed, -1) if atomic_read(unclaimed) > 0 else 0
    if remaining > 0:
        _perform(work, work.parts - remaining, thread)
        atomic_add(work.signals + UNFINISHED, -1)
    else:
        yield_core()
