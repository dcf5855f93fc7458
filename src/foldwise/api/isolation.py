"""Running the steps inside someone else's program, and leaving it as it was."""

import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import sklearn.linear_model  # noqa: F401  (loads every BLAS and OpenMP library, so that the limit holds)
from threadpoolctl import threadpool_limits

from foldwise.core.cores import THREAD_NAME, one_blas_thread


@contextmanager
def isolated() -> Iterator[None]:
    """BLAS and OpenMP get one thread, as in a stage."""
    # Some of scikit-learn's solvers draw from the global generator even when they use no random number.
    states, threads = (random.getstate(), np.random.get_state()), set(threading.enumerate())  # noqa: NPY002
    try:
        with one_blas_thread, threadpool_limits(1, "openmp"), warnings.catch_warnings():
            # Trials that converge badly are expected in a search, and their scores say so.
            warnings.filterwarnings("ignore", module="sklearn|tqdm")
            yield
            for thread in set(threading.enumerate()) - threads:
                if thread.name.startswith(THREAD_NAME):
                    thread.join()
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
