"""How many threads to run."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Literal

from threadpoolctl import threadpool_limits

THREAD_NAME = "foldwise"
_BLAS_LIMIT = threading.Lock()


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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads would fight ours for the cores. Limits that overlap would never be lifted."""
    with ExitStack() as stack:
        if _BLAS_LIMIT.acquire(blocking=False):
            stack.callback(_BLAS_LIMIT.release)
            stack.enter_context(threadpool_limits(1, "blas"))
        yield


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
