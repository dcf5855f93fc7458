"""Where tasks run: on this machine's threads, or on a Dask cluster through the same calls."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from foldwise.core.cores import open_pool
from foldwise.core.errors import FoldwiseError
from foldwise.tuning.cache import FoldCache


@dataclass(frozen=True)
class Failure:
    message: str


class Executor(Protocol):
    workers: int

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run `attempt(task, workbench, *arguments)`."""

    def close(self) -> None: ...


def attempt(task: Callable[..., Any], cache: FoldCache, *arguments: Any) -> Any:
    """A learner's error fails one trial. The machine's would make the result depend on the machine."""
    try:
        return task(cache, *arguments)
    except FoldwiseError, MemoryError, OSError:
        raise
    except Exception as error:
        # XGBoost adds the time and a stack of addresses, which would differ from run to run.
        message = re.sub(r"\[\d\d:\d\d:\d\d\] ", "", str(error)).partition("Stack trace")[0]
        return Failure(f"{type(error).__name__}: {message}".strip())


class Threads:
    def __init__(self, cache: FoldCache, workers: int) -> None:
        self.workers = workers
        self._bench = cache
        self._pool = open_pool(workers)

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._pool.submit(attempt, task, self._bench, *arguments)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
