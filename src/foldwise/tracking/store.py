"""Opening the MLflow store."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.exceptions import MlflowException

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import atomic
from foldwise.tracking.environment import QUIET, defaulting, overriding
from foldwise.tracking.location import Location, StoreError, sqlite_uri
from foldwise.tracking.relocate import relocate

# MLflow's own defaults wait for minutes before they give up on a server.
_FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "5"}
_PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
# A pool would hold the new file open, and Windows cannot delete an open file.
_NO_POOL = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}
_LOG_LEVELS = {"mlflow": logging.WARNING, "mlflow.utils.environment": logging.ERROR}  # it warns without pip
_IN_PROJECT = "foldwise.in_project"


@contextmanager
def connect(location: Location, create: bool = False) -> Iterator[MlflowClient]:
    """A client that has had an answer. Whatever fails in the store becomes a StoreError."""
    if not (create or location.may_exist):
        raise FoldwiseError(f"There is no {location} here. Run `dvc repro`, or set MLFLOW_TRACKING_URI.")
    # Without its credentials, a server's address can appear in no message and no artifact's location.
    uri = str(location) if location.is_http else location.uri
    login = dict(zip(("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"), location.login or ()))  # noqa: B905
    try:
        with defaulting(QUIET | _PATIENCE), overriding(login | {"MLFLOW_TRACKING_URI": uri}), _quiet_logs():
            if location.database and not location.database.is_file():
                _create(location.database, location.root)
            with overriding(_FIRST_CONTACT):
                client = MlflowClient(uri, uri)
                client.search_experiments(max_results=1)
            if location.is_local:
                _follow_move(client, location)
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
def _quiet_logs() -> Iterator[None]:
    before = {name: logging.getLogger(name).level for name in _LOG_LEVELS}
    for name, level in _LOG_LEVELS.items():
        logging.getLogger(name).setLevel(level)
    try:
        yield
    finally:
        for name, level in before.items():
            logging.getLogger(name).setLevel(level)


def _create(database: Path, root: Path) -> None:
    """MLflow builds a store by many migrations, and cannot open one that was killed half way."""
    for stale in database.parent.glob(f".*.partial.{database.name}*"):
        stale.unlink()
    with atomic(database) as partial:
        partial.write_bytes(empty_store(root))


@cache
def empty_store(root: Path) -> bytes:
    """The file of a new store. Its default experiment's artifacts go under the working directory."""
    with TemporaryDirectory() as folder, overriding(_NO_POOL), _quiet_logs(), chdir(root):
        file = Path(folder, "new.db")
        MlflowClient(sqlite_uri(file)).get_experiment("0")
        return file.read_bytes()


def _follow_move(client: MlflowClient, location: Location) -> None:
    ours = client.search_experiments(ViewType.ALL, filter_string=f"tags.`{_IN_PROJECT}` = 'true'")
    for old in {each.artifact_location.rpartition("/")[0] + "/" for each in ours} - {_home(location)}:
        assert location.database is not None
        # MLflow's own default experiment has a plain path. It goes first, as only ours tell of the move.
        relocate(location.database, f"{Path.from_uri(old)}{os.sep}", _home(location))
        relocate(location.database, old, _home(location))


def open_experiment(client: MlflowClient, location: Location) -> str:
    """The experiment's id."""
    if client.get_experiment_by_name(location.experiment) is None:
        folder = re.sub(r"[^\w-]", "_", location.experiment, flags=re.ASCII)[:100]
        place = _home(location) + folder if location.is_database else None
        tags = {"mlflow.experimentKind": "custom_model_development"} | (
            {_IN_PROJECT: "true"} if place else {}
        )
        client.create_experiment(location.experiment, place, tags)
    experiment = client.get_experiment_by_name(location.experiment)
    assert experiment is not None
    if experiment.lifecycle_stage != "active":
        raise MlflowException(
            f"the experiment {location.experiment!r} is deleted. Restore it, or change tracking.experiment."
        )
    _require_logged_models(client, experiment.experiment_id)
    return experiment.experiment_id


def _require_logged_models(client: MlflowClient, experiment: str) -> None:
    """An older server would take the run, and then fail on its model."""
    try:
        client.search_logged_models([experiment], max_results=1)
    except MlflowException as error:
        if error.get_http_status_code() not in (404, 405):
            raise
        raise MlflowException(
            "the server is older than MLflow 3.0, which foldwise needs. Upgrade it."
        ) from None


def _home(location: Location) -> str:
    return f"{location.artifacts.as_uri()}/"
