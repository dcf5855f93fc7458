"""How many threads to run."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Literal

from threadpoolctl import ThreadpoolController, threadpool_limits

THREAD_NAME = "foldwise"


def count_cores(cores: int | Literal["auto"] = "auto") -> int:
    return _usable_cores() if cores == "auto" else cores


@cache
def _usable_cores() -> int:
    """joblib knows a container's CPU limit, and Python its own PYTHON_CPU_COUNT. Both know the affinity."""
    from joblib import cpu_count

    return min(cpu_count(), os.process_cpu_count() or 1)


def open_pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, THREAD_NAME, _limit_openmp)


def _limit_openmp() -> None:
    """OpenMP's limit holds for one thread alone. The command sets it for all, in the environment."""
    if os.environ.get("OMP_NUM_THREADS") != "1" and "sklearn" in sys.modules:
        threadpool_limits(1, "openmp")


class _BlasLimit:
    """BLAS's threads would fight ours for the cores, and a sum that it splits depends on their number.

    The limit holds for the whole process, so it is lifted only when the last of its users has left.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            blas = ThreadpoolController().select(user_api="blas")
            if any(library["num_threads"] > 1 for library in blas.info()):  # one may have been loaded since
                self._limits.enter_context(blas.limit(limits=1))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


one_blas_thread = _BlasLimit()


def side_by_side[T, R](
    work: Callable[[T], R], items: Iterable[T], cores: int | Literal["auto"] = "auto"
) -> list[R]:
    """`map` on threads."""
    items = list(items)
    if len(items) == 1:
        return [work(items[0])]
    pool = open_pool(count_cores(cores))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for nothing
