"""How long each trial's fits took. Times differ from run to run, so they are kept apart from the results."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from foldwise.tuning.cache import FoldCache
from foldwise.tuning.executors.threads import Executor, attempt


class Stopwatch:
    """An executor that times each task where it runs, so that waiting for a worker does not count."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)  # by the trial's name, over all its folds
        self._lock = threading.Lock()

    def around(self, executor: Executor) -> Executor:
        self._executor, self.workers = executor, executor.workers
        return self

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """The first argument is the trial's request."""
        request, result = arguments[0], Future[Any]()
        running = self._executor.submit(partial(_timed, task), *arguments)
        running.add_done_callback(partial(self._pass_on, f"{request.family}-{request.number}", result))
        return result

    def close(self) -> None:
        self._executor.close()

    def _pass_on(self, trial: str, result: Future[Any], done: Future[Any]) -> None:
        try:
            value, seconds = done.result()
        except BaseException as error:
            result.set_exception(error)
            return
        with self._lock:
            self.seconds[trial] += seconds
        result.set_result(value)


def _timed(task: Callable[..., Any], cache: FoldCache, *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return attempt(task, cache, *arguments), time.perf_counter() - started
