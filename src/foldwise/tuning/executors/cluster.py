"""Running tasks on an existing Dask cluster. It needs the `dask` extra.

The training rows travel as a worker plugin: the scheduler hands them to each worker once, also to one that
joins or restarts later. A task then carries only its hyperparameters.
"""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from foldwise.core.errors import FoldwiseError, import_extra
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.executors.installation import describe_installation, differences
from foldwise.tuning.executors.threads import attempt

if TYPE_CHECKING:
    import distributed
else:
    distributed = import_extra("distributed", "dask")

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 15
_RECOUNT_SECONDS = 1  # workers may join at any time
_PLUGIN = "foldwise-"
_FIX = "Install the same Python, foldwise and libraries on every machine, and restart its workers."


class Cluster:
    def __init__(self, fold_cache: FoldCache, address: str) -> None:
        self._about = f"params.yaml: compute.cluster is {address!r}"
        # It would log a traceback for each loss of the scheduler, which we report in a line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._client = self._connect(address)
        self._name = _PLUGIN + self._client.id
        try:
            self.workers = self._count_threads()
            self._check_pythons()
            self._check_installations()
            self._forget_abandoned_data()
            self._client.register_plugin(_Data(fold_cache), self._name)
        except BaseException:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)
        self._queue, self._running = ThreadPoolExecutor(1), set[Future[Any]]()

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        result: Future[Any] = Future()
        # As bytes, since Dask would search the arguments for tasks of its own.
        self._queue.submit(self._send, pickle.dumps((task, arguments)), result)
        return result

    def close(self) -> None:
        self._queue.shutdown(wait=False, cancel_futures=True)
        if self._client.status == "running":
            with suppress(OSError):
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _connect(self, address: str) -> distributed.Client:
        try:
            return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FoldwiseError(
                f"{self._about}, but no Dask scheduler answers there ({error}). Start one with "
                "`dask scheduler`, or set compute.cluster to null."
            ) from error

    def _count_threads(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise FoldwiseError(f"{self._about}, which has no workers. Start `dask worker`.") from error
        return sum(self._client.nthreads().values())

    def _check_pythons(self) -> None:
        """This comes first, as code sent from another Python can crash the process that receives it."""
        versions: Any = self._client.get_versions()
        machines = {f"worker {address}": about for address, about in sorted(versions["workers"].items())}
        for name, about in ({"scheduler": versions["scheduler"]} | machines).items():
            theirs, ours = _python(about), _python(versions["client"])
            if theirs != ours:
                raise FoldwiseError(
                    f"The Dask {name} has Python {theirs} where this machine has {ours}. {_FIX}"
                )

    def _check_installations(self) -> None:
        def describe() -> dict[str, str]:  # nested, so that Dask sends its code, and any worker can run it
            try:
                return import_module("foldwise.tuning.executors.installation").describe_installation()
            except ImportError:
                return {}

        for worker, theirs in sorted(self._client.run(describe).items()):
            _require_alike(worker, theirs, describe_installation())

    def _forget_abandoned_data(self) -> None:
        """A run that was killed could not take its rows back."""

        def abandoned(dask_scheduler: Any) -> list[str]:
            ours = [name for name in dask_scheduler.worker_plugins if name.startswith(_PLUGIN)]
            return [name for name in ours if name.removeprefix(_PLUGIN) not in dask_scheduler.clients]

        for name in self._client.run_on_scheduler(abandoned):
            with suppress(ValueError):  # another run may be tidying too
                self._client.unregister_worker_plugin(name)

    def _send(self, call: bytes, result: Future[Any]) -> None:
        """Once a thread is free. Sent sooner, it could wait behind a long task beside an idle worker."""
        try:
            while len(self._running) >= max(sum(self._client.nthreads().values()), 1):
                self._running = wait(self._running, _RECOUNT_SECONDS, FIRST_COMPLETED).not_done
            running = self._executor.submit(_run, self._name, call)
        except Exception as error:  # a client that has lost its scheduler fails in several ways
            result.set_exception(self._lost(error))
        else:
            self._running.add(running)
            running.add_done_callback(partial(self._pass_on, result))

    def _pass_on(self, result: Future[Any], done: Future[Any]) -> None:
        try:
            result.set_result(done.result())
        except distributed.KilledWorker:
            advice = "They may be short of memory: see their logs. Finished trials are kept."
            result.set_exception(
                FoldwiseError(f"{self._about}, where a trial killed several workers. {advice}")
            )
        except CancelledError as error:
            result.set_exception(self._lost(error))
        except BaseException as error:
            result.set_exception(error)

    def _lost(self, cause: BaseException) -> FoldwiseError:
        advice = "Run again: finished trials are kept."
        return FoldwiseError(f"{self._about}, which stopped answering ({type(cause).__name__}). {advice}")


class _Data(distributed.WorkerPlugin):
    def __init__(self, fold_cache: FoldCache) -> None:
        self.installation = describe_installation()
        self.fold_cache = fold_cache  # still empty of features, which each worker makes for itself

    def setup(self, worker: Any) -> None:
        warnings.filterwarnings("ignore", module="sklearn")


def _run(plugin: str, call: bytes) -> Any:
    worker = distributed.get_worker()
    data: Any = worker.plugins[plugin]
    _require_alike(worker.address, describe_installation(), data.installation)  # it may have joined late
    _use_one_thread(threading.get_ident())
    task, arguments = pickle.loads(call)
    return attempt(task, data.fold_cache, *arguments)


@cache
def _use_one_thread(thread: int) -> None:
    """A sum that a library splits among threads depends on their number. OpenMP's limit is per thread."""
    import_module("sklearn.linear_model")  # loads every BLAS and OpenMP library, so that the limit holds
    threadpool_limits(1)


def _python(about: dict[str, Any]) -> str:
    """Such as 3.14. Patch releases share their bytecode."""
    return ".".join(about["packages"]["python"].split(".")[:2])


def _require_alike(worker: str, theirs: dict[str, str], ours: dict[str, str]) -> None:
    if found := differences(theirs, ours):
        raise FoldwiseError(f"The Dask worker {worker} has {found}. {_FIX}")
