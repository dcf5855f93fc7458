"""Opening the MLflow store."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import atomic
from foldwise.tracking.location import ARTIFACTS, Location, sqlite_uri

# MLflow's own defaults wait for minutes before they give up on a server.
_FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "5"}
_PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
_IN_PROJECT = "foldwise.in_project"
_PATH_COLUMNS = (
    ("experiments", "artifact_location"), ("runs", "artifact_uri"), ("logged_models", "artifact_location"),
    ("model_versions", "source"), ("model_versions", "storage_location"),
)  # fmt: skip


class StoreError(FoldwiseError):
    """The store is down, or refused a request."""


@contextmanager
def connect(location: Location, create: bool = False) -> Iterator[MlflowClient]:
    """A client that has had an answer. Whatever fails in the store becomes a StoreError."""
    if location.is_local and not (create or location.database.is_file()):
        raise FoldwiseError(f"There is no {location} here. Run `dvc repro`, or set MLFLOW_TRACKING_URI.")
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("mlflow.utils.environment").setLevel(logging.ERROR)  # it warns wherever pip is absent
    # Without its credentials, a server's address can appear in no message and no artifact's location.
    uri = str(location) if location.is_http else location.uri
    login = dict(zip(("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"), location.login or ()))  # noqa: B905
    try:
        with _environment(_PATIENCE | dict(os.environ) | login | {"MLFLOW_TRACKING_URI": uri}):
            if location.is_local:
                _create(location.database)
            with _environment(_FIRST_CONTACT):
                client = MlflowClient(uri, uri)
                client.get_experiment_by_name(location.experiment)
            if location.is_local:
                _follow_move(location)
            yield client
    except (MlflowException, sqlalchemy.exc.SQLAlchemyError, sqlite3.Error, OSError, ImportError) as error:
        raise StoreError(f"MLflow at {location} failed: {location.scrub(_cause(error))[:300]}") from None


def _cause(error: BaseException) -> str:
    """A failed request is wrapped five deep, and only the innermost error is readable."""
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, ConnectionError | TimeoutError):
            return f"the server does not answer ({inner})."
        inner = inner.__cause__ or inner.__context__
    return " ".join(str(error).split())


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _create(database: Path) -> None:
    """MLflow builds a store by many migrations, and cannot open one that was killed half way."""
    if database.is_file():
        return
    for stale in database.parent.glob(f".*.partial.{database.name}*"):
        stale.unlink()
    with atomic(database) as partial:
        MlflowClient(sqlite_uri(partial)).get_experiment("0")
        with closing(sqlite3.connect(partial)) as made, made:
            made.execute("UPDATE experiments SET artifact_location = ?", [_home(database.parent) + "0"])


def _follow_move(location: Location) -> None:
    """MLflow keeps absolute paths, and has no API to change them after the project has moved."""
    home = _home(location.root)
    with closing(sqlite3.connect(location.database, timeout=20)) as database, database:
        rows = database.execute(
            "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
            "WHERE key = ?",
            [_IN_PROJECT],
        ).fetchall()
        for old in {place.rpartition("/")[0] + "/" for (place,) in rows} - {home}:
            for table, column in _PATH_COLUMNS:
                database.execute(
                    f"UPDATE {table} SET {column} = :home || substr({column}, :length + 1) "
                    f"WHERE substr({column}, 1, :length) = :old",
                    {"home": home, "old": old, "length": len(old)},
                )


def open_experiment(client: MlflowClient, location: Location) -> str:
    """The experiment's id."""
    if client.get_experiment_by_name(location.experiment) is None:
        folder = re.sub(r"[^\w-]", "_", location.experiment, flags=re.ASCII)[:100]
        place = _home(location.root) + folder if location.is_local else None
        client.create_experiment(location.experiment, place, {_IN_PROJECT: "true"} if place else None)
    experiment = client.get_experiment_by_name(location.experiment)
    assert experiment is not None
    if experiment.lifecycle_stage != "active":
        raise MlflowException(
            f"the experiment {location.experiment!r} is deleted. Restore it, or change tracking.experiment."
        )
    # The UI starts on GenAI traces. MLflow 3.19 ignores the kind, so the description links to the runs.
    tags = {
        "mlflow.experimentKind": "custom_model_development",
        "mlflow.note.content": f"[Open the training runs]({runs_page(experiment.experiment_id)})",
    }
    for name in tags.keys() - experiment.tags.keys():
        client.set_experiment_tag(experiment.experiment_id, name, tags[name])
    return experiment.experiment_id


def runs_page(experiment: str) -> str:
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning"


def _home(root: Path) -> str:
    return f"{(root / ARTIFACTS).as_uri()}/"
