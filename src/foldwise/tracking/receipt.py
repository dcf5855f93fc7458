"""What was last logged, and where, so that a run with nothing new never imports MLflow."""

import hashlib
import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from foldwise.core.files import hash_files, write_text
from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.tracking.location import ARTIFACTS, Location


def logged_params(params: Params) -> dict:
    """`tracking` and `compute` change no result, and their addresses may hold credentials."""
    return params.model_dump(mode="json", exclude={"tracking", "compute"})


def results_key(params: Params) -> str:
    """A name for a run. Equal params and results have an equal key, whenever and wherever they were made."""
    files = [paths.FINAL / "manifest.json", paths.METRICS, paths.LEADERBOARD]
    return _hash([logged_params(params), *map(hash_files, files)])


def expected(key: str, location: Location) -> str:
    return _hash([key, hash_files(paths.REPORT), str(location), location.experiment, str(location.root)])


def read() -> str:
    return _file().read_text() if _file().is_file() else ""


def write(text: str) -> None:
    write_text(_file(), text)


def is_logged(key: str, location: Location) -> bool:
    receipt, _, run_id = read().partition(" ")
    return receipt == expected(key, location) and (not location.is_local or _store_holds(location, run_id))


def writer() -> str:
    """Tells this project's unfinished runs from those that others are logging to the same server."""
    file = paths.state() / "writer"
    if not file.is_file():
        write_text(file, uuid.uuid4().hex)
    return file.read_text()


def _store_holds(location: Location, run_id: str) -> bool:
    """The store may have been deleted, and `mlflow ui` may since have made an empty one."""
    try:
        with closing(sqlite3.connect(f"{location.database.as_uri()}?mode=ro", uri=True)) as database:
            found = database.execute("SELECT 1 FROM runs WHERE run_uuid = ?", [run_id]).fetchone()
    except sqlite3.Error:
        return False
    return bool(found) and (location.root / ARTIFACTS).is_dir()


def _file() -> Path:
    return paths.state() / "receipt"


def _hash(content: list) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]
