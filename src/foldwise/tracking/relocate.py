"""Pointing a project's store at the project's new folder, after it was moved or copied.

MLflow keeps absolute paths and has no API to change them. This is the only module that knows its tables.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
from mlflow.exceptions import MlflowException

_KNOWN_RELEASE = "3."
PATH_COLUMNS = (
    ("experiments", "artifact_location"), ("runs", "artifact_uri"), ("logged_models", "artifact_location"),
    ("model_versions", "source"), ("model_versions", "storage_location"),
)  # fmt: skip


def relocate(database: Path, old: str, new: str) -> None:
    """Replace the start of every path that begins with `old`, in one transaction."""
    if not mlflow.__version__.startswith(_KNOWN_RELEASE):
        raise MlflowException(
            f"the project has moved from {old}, and foldwise can follow a move only with MLflow "
            f"{_KNOWN_RELEASE}x, not {mlflow.__version__}. Move it back, or upgrade foldwise."
        )
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        for table, column in PATH_COLUMNS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, :length + 1) "
                f"WHERE substr({column}, 1, :length) = :old",
                {"new": new, "old": old, "length": len(old)},
            )
