"""The stages of one `dvc repro` share two worker processes, so that each library is imported once.

DVC starts a command for every stage. That command hands its stage, and its own input and output, to a worker
and waits. One worker runs `check`, `report` and `track`, and gets ready for those two while the other runs
the stages between. A worker ends with DVC, and at once if the command that waits for it is killed.
"""

import hashlib
import json
import os
import select
import socket
import stat
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from foldwise.core.errors import FoldwiseError

_BOOKKEEPING = ("check", "report", "track")
_STREAMS = (0, 1, 2)
_PER_STAGE = ("DVC_STAGE", "_")  # the variables that differ from stage to stage
_MOST_BYTES = 700_000_000  # a worker that holds more makes way for a new one
_POLL_SECONDS = 0.05


def running_repro() -> psutil.Process | None:
    """The `dvc repro` or `dvc exp run` that this command is a stage of."""
    with suppress(psutil.Error):  # another user's process, or one that has just ended
        process: psutil.Process | None = psutil.Process()
        while process := process and process.parent():
            words = [Path(word).stem for word in process.cmdline()]
            if "dvc" in words[:3] and ("repro" in words or "exp" in words):
                return process
    return None


def delegate(dvc: int, stage: list[str]) -> int | None:
    """Have a worker run the stage, and return its exit status. None where there can be no worker."""
    try:
        is_bookkeeping = stage[0] in _BOOKKEEPING
        connection = _ask(dvc, "bookkeeping" if is_bookkeeping else "work", stage)
    except OSError, AttributeError:  # no private folder for the socket, or no such sockets, as on Windows
        return None
    if not is_bookkeeping:
        with suppress(OSError):
            _ask(dvc, "bookkeeping", []).close()
    with connection, suppress(ConnectionError):
        try:
            status = connection.recv(1)
        except KeyboardInterrupt:  # Ctrl-C has reached the worker too, which gets a moment to tidy up
            if not (select.select([connection], [], [], 1)[0] and (status := connection.recv(1))):
                raise
        if status:
            return status[0]
    raise FoldwiseError(f"The process of the stage {stage[0]} was killed, perhaps for lack of memory.")


def _ask(dvc: int, role: str, stage: list[str]) -> socket.socket:
    """With no stage, the worker only gets ready for its own."""
    address, connection = _address(dvc, role), socket.socket(socket.AF_UNIX)
    if connection.connect_ex(str(address)):
        address.unlink(missing_ok=True)
        with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
            subprocess.Popen(
                [sys.executable, "-P", "-m", "foldwise", "worker", str(listener.fileno()), str(dvc)],
                pass_fds=[listener.fileno()],
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            )  # fmt: skip
            connection.connect(str(address))
    socket.send_fds(connection, [json.dumps(stage).encode()], _STREAMS if stage else [])
    return connection


def _address(dvc: int, role: str) -> Path:
    """A stage that dvc.yaml gives other variables, or another folder, gets another worker."""
    folder = Path(os.environ.get("TMPDIR", "/tmp"), f"foldwise-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    if (folder.lstat().st_uid, folder.lstat().st_mode) != (os.getuid(), stat.S_IFDIR | 0o700):
        raise PermissionError(folder)
    variables = sorted(item for item in os.environ.items() if item[0] not in _PER_STAGE)
    identity = repr([dvc, role, Path.cwd(), sys.executable, variables])
    return folder / hashlib.sha256(identity.encode()).hexdigest()[:16]


def serve(descriptor: int, dvc: int, run: Callable[[list[str]], int], prepare: Callable[[], None]) -> None:
    """Run stages until one fails, or leaves threads or much memory behind."""
    listener, waiting = socket.socket(fileno=descriptor), list[socket.socket]()
    address, status, is_prepared = Path(listener.getsockname()), 0, False
    threading.Thread(target=_watch, args=(dvc, waiting, address), daemon=True).start()
    try:
        while True:
            connection, _ = listener.accept()
            message, streams, _, _ = socket.recv_fds(connection, 4096, len(_STREAMS))
            if stage := json.loads(message):
                waiting.append(connection)
                _redirect(streams)
                status = run(stage)
                _redirect([os.open(os.devnull, os.O_RDWR) for _ in _STREAMS])
                waiting.clear()
                if status or _is_cluttered():
                    break
                connection.send(bytes([status]))
            elif not is_prepared:
                is_prepared = True
                with suppress(Exception):  # the stage will meet the same fault, and report it
                    prepare()
            connection.close()
    finally:
        address.unlink(missing_ok=True)  # before the answer, so that the next stage starts a new worker
    connection.send(bytes([status]))


def _redirect(streams: list[int]) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    for number, stream in zip(_STREAMS, streams, strict=True):
        os.dup2(stream, number)
        os.close(stream)


def _is_cluttered() -> bool:
    """Trials that a search abandoned would go on taking cores from the next stage."""
    threads = [each for each in threading.enumerate() if not each.daemon and each.name != "MainThread"]
    for thread in threads:
        thread.join(_POLL_SECONDS)
    return any(each.is_alive() for each in threads) or psutil.Process().memory_info().rss > _MOST_BYTES


def _watch(dvc: int, waiting: list[socket.socket], address: Path) -> None:
    """A command sends nothing after its stage, so its connection can be read only once it has gone."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(dvc)
        while process.status() != psutil.STATUS_ZOMBIE:
            watched = waiting.copy()
            with suppress(OSError, ValueError):  # closed meanwhile
                if select.select(watched, [], [], _POLL_SECONDS)[0] and watched == waiting:
                    break
    address.unlink(missing_ok=True)
    os._exit(0)
