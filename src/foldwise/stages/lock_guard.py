"""Outlives a `dvc repro`, and mends DVC's lock files if it was killed while writing one.

DVC rewrites them in place around every stage, and refuses to start from what a kill leaves of them. So no
stage of ours could mend them. An older dvc.lock is safe: DVC reruns, or restores, whatever differs from it.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from foldwise.core.files import atomic

LOCK = Path("dvc.lock")
_IN_USE = Path(os.environ.get("DVC_ROOT", ""), ".dvc/tmp/rwlock")  # the files that running stages hold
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
    if _stays_empty(_IN_USE):
        _IN_USE.unlink()


def _stays_empty(file: Path) -> bool:
    """Another DVC process may be writing it just now."""
    for _ in range(3):
        if not file.exists() or file.stat().st_size:
            return False
        time.sleep(_POLL_SECONDS)
    return not file.stat().st_size


if __name__ == "__main__":
    _watch(int(sys.argv[1]), sys.stdin.buffer.read())
