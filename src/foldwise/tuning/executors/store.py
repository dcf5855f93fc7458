"""Finished tasks, kept by content outside DVC's outputs. It only ever saves time, and is safe to delete."""

import shutil
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.tuning.executors.threads import Executor, Failure

MAX_BYTES = 2_000_000_000


class TrialStore:
    """An executor that runs only what it has not kept. `context` names the data, the recipes and the code."""

    def __init__(self, folder: Path, context: Any) -> None:
        self.reused: list[Future[Any]] = []
        self._folder, self._context = folder, archive.digest(context)

    def around(self, executor: Executor) -> Executor:
        self._executor, self.workers = executor, executor.workers
        return self

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        entry = self._folder / archive.digest([self._context, task.__name__, *arguments])
        kept: Future[Any] = Future()
        with suppress(FoldwiseError, OSError):
            result = archive.load(entry, object)
            entry.touch()
            kept.set_result(result)
            self.reused.append(kept)
            return kept
        self._executor.submit(task, *arguments).add_done_callback(lambda done: _keep(done, entry, kept))
        return kept

    def close(self) -> None:
        """Forget the entries used longest ago, down to the limit."""
        self._executor.close()
        total = 0
        with suppress(OSError):  # another run may be pruning too
            for entry in sorted(self._folder.iterdir(), key=lambda entry: -entry.stat().st_mtime):
                total += sum(file.stat().st_size for file in entry.iterdir())
                if total > MAX_BYTES:
                    shutil.rmtree(entry)


def _keep(done: Future[Any], entry: Path, kept: Future[Any]) -> None:
    try:
        result = done.result()
        if not isinstance(result, Failure):
            with suppress(OSError):
                archive.save(result, entry)
    except BaseException as error:
        kept.set_exception(error)
    else:
        kept.set_result(result)
