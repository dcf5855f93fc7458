"""Outlives a `dvc repro`, and puts dvc.lock back if DVC was killed while writing it.

DVC rewrites the file in place after every stage, and refuses to start from what a kill leaves of it. So no
stage of ours could mend it. An older lock is safe: DVC reruns, or restores, whatever differs from it.
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from foldwise.core.files import atomic

LOCK = Path("dvc.lock")
_POLL_SECONDS = 0.05  # far less than the next `dvc repro` takes to start


def guard_lock(dvc: int) -> None:
    """Start the guard of this DVC process. Its own session spares it DVC's signals."""
    guard = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(dvc)], start_new_session=True,
        stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
    )  # fmt: skip
    assert guard.stdin is not None
    with guard.stdin as pipe:
        pipe.write(LOCK.read_bytes() if LOCK.exists() else b"")


def is_cut_short(lock: bytes) -> bool:
    """Whether it stops within a line, or after a key that has no value yet."""
    return not lock.endswith(b"\n") or lock.rstrip().endswith(b":")


def _watch(pid: int, earlier: bytes) -> None:
    with suppress(psutil.NoSuchProcess):
        dvc = psutil.Process(pid)
        while dvc.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    if LOCK.exists() and is_cut_short(LOCK.read_bytes()):
        LOCK.unlink()  # which is enough on a full disk
        if earlier:
            with atomic(LOCK) as partial:
                partial.write_bytes(earlier)


if __name__ == "__main__":
    _watch(int(sys.argv[1]), sys.stdin.buffer.read())
