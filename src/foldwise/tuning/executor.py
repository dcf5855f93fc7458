"""Where tasks run: on this machine's threads, or on a Dask cluster through the same calls."""

import re
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

from foldwise.core.cores import count_cores
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import ComputeParams
from foldwise.tuning.workbench import Workbench


@dataclass(frozen=True)
class Failure:
    message: str


class Executor(Protocol):
    workers: int

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run `attempt(task, workbench, *arguments)`."""

    def close(self) -> None: ...


def attempt(task: Callable[..., Any], bench: Workbench, *arguments: Any) -> Any:
    """A learner's error fails one trial. The machine's would make the result depend on the machine."""
    try:
        return task(bench, *arguments)
    except FoldwiseError, MemoryError, OSError:
        raise
    except Exception as error:
        # XGBoost adds the time and a stack of addresses, which would differ from run to run.
        message = re.sub(r"\[\d\d:\d\d:\d\d\] ", "", str(error)).partition("Stack trace")[0]
        return Failure(f"{type(error).__name__}: {message}".strip())


class Threads:
    def __init__(self, bench: Workbench, workers: int) -> None:
        self.workers = workers
        self._bench = bench
        self._pool = ThreadPoolExecutor(workers)

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._pool.submit(attempt, task, self._bench, *arguments)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def open_executor(bench: Workbench, compute: ComputeParams) -> Executor:
    # Trials that converge badly are expected in a search, and their scores say so.
    warnings.filterwarnings("ignore", module="sklearn")
    if compute.cluster:
        from foldwise.tuning.cluster import Cluster

        return Cluster(bench, compute.cluster)
    return Threads(bench, count_cores(compute.cores))
