"""What `track` last logged, and where, so that a run with nothing new imports nothing heavy."""

import hashlib
import json
import uuid
from pathlib import Path

from foldwise.core.files import hash_files, write_text
from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.tracking.location import Location


def read(params: Params, location: Location) -> str | None:
    """The run's closing summary, if the store has this very run."""
    fingerprint, _, summary = (_file().read_text("utf-8") if _file().is_file() else "").partition("\n")
    return summary if fingerprint == _fingerprint(params, location) else None


def sign(params: Params, location: Location, summary: str) -> None:
    write_text(_file(), f"{_fingerprint(params, location)}\n{summary}")


def withdraw() -> None:
    _file().unlink(missing_ok=True)


def writer() -> str:
    """Tells this project's unfinished runs from those that others are logging to the same server."""
    file = paths.state() / "writer"
    if not file.is_file():
        write_text(file, uuid.uuid4().hex)
    return file.read_text()


def _fingerprint(params: Params, location: Location) -> str:
    results = [paths.FINAL / "manifest.json", paths.METRICS, paths.LEADERBOARD, paths.REPORT]
    content = [
        params.model_dump(mode="json", exclude={"tracking", "compute"}),
        [hash_files(file) for file in results],
        [str(location), location.experiment, str(location.root), _state_of(location)],
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _state_of(location: Location) -> list | None:
    """A store in a file changes when someone deletes a run or a model in it. It is then checked again."""
    if location.database is None or not location.database.is_file():
        return None
    status = location.database.stat()
    return [status.st_size, status.st_mtime_ns, location.artifacts.is_dir()]


def _file() -> Path:
    return paths.state() / "receipt"
