"""Sharing a fit between threads.

One thread grows the trees, and posts each heavy step as a task of independent parts. It and any other threads
claim parts until none are left. No result depends on which thread does which part.
"""

import numpy as np
from numba import int64

from foldwise.booster.kernels.cells import gather, measure, quantise
from foldwise.booster.kernels.histograms import build_histograms, pack
from foldwise.booster.kernels.leaves import fit_leaf
from foldwise.booster.kernels.losses import compute_gradients
from foldwise.booster.kernels.routing import add_tree, partition
from foldwise.booster.kernels.splits import can_split, search_block
from foldwise.booster.kernels.workspace import ON_DUTY, UNCLAIMED, UNFINISHED, Workspace
from foldwise.inference.trees.compiling import inline, routine, spliced
from foldwise.inference.trees.memory import atomic_add, atomic_read, atomic_swap, yield_core

# NumPy integers, because Numba would compile a routine anew for each Python constant.
GRADIENTS, MEASURE, QUANTISE, PACK, GATHER, SEARCH, PARTITION, FIT_LEAF, ADD_TREE = np.arange(9)


@spliced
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
def serve(work: Workspace, thread: int) -> None:
    """Claim and do parts: thread 0 until the task is finished, and the others while they are on duty."""
    signals = work.signals
    while atomic_read(signals + (ON_DUTY if thread else UNFINISHED)):
        remaining = atomic_add(signals + UNCLAIMED, -1) if atomic_read(signals + UNCLAIMED) > 0 else 0
        if remaining > 0:
            _perform(work, work.parts - remaining, thread)
            atomic_add(signals + UNFINISHED, -1)
        else:
            yield_core()


@inline
def _post(work: Workspace, task: int, parts: int) -> None:
    work.task, work.parts = task, parts
    work.signals[UNFINISHED] = parts
    atomic_swap(work.signals + UNCLAIMED, parts)


@spliced
def run(work: Workspace, task: int, parts: int) -> None:
    """Do a task, with any help that there is."""
    _post(work, task, parts)
    serve(work, int64(0))
