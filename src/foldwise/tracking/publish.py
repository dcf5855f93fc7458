"""Putting a finished run and its model in MLflow."""

import uuid
from typing import NamedTuple

from mlflow import MlflowClient

from foldwise.tracking.location import CURRENT, Location
from foldwise.tracking.models import log_model, rehearse
from foldwise.tracking.registry import Registry
from foldwise.tracking.results import RunResults
from foldwise.tracking.runs import RunLog
from foldwise.tracking.store import connect, empty_store, open_experiment
from foldwise.tracking.views import save_runs_view


class Published(NamedTuple):
    run_id: str
    run_name: str
    version: str


def publish(results: RunResults, location: Location, writer: str, is_current: bool) -> Published:
    """Log a run, unless the store has it, and register its model.

    `writer` names whoever is logging. Each writer logs one run at a time, so its unfinished runs are closed.
    """
    with connect(location, create=True) as client:
        log = RunLog(client, open_experiment(client, location), writer)
        registry = Registry(client, location.model_name)
        log.close_abandoned()
        try:
            run = log.log(results)
            version = registry.register(log_model(client, run, results), run, results.model_digest)
            log.finish(run, results)
        except KeyboardInterrupt:
            log.close_abandoned()
            raise
        save_runs_view(client, run.info.experiment_id)
        if is_current:
            registry.point(CURRENT, version)
    return Published(run.info.run_id, run.info.run_name, version)


def prepare(location: Location) -> None:
    """Start MLflow, which takes seconds. Nothing is written, and no server is asked."""
    if not location.may_exist:
        empty_store(location.root)
    elif location.database:
        MlflowClient(location.uri, location.uri)
    rehearse()


def publish_into(run_id: str, results: RunResults, location: Location) -> str:
    """Log to a run that someone else started and will end. Return the id of the run that has the results."""
    with connect(location) as client:
        host = client.get_run(run_id)
        log = RunLog(client, host.info.experiment_id, writer=uuid.uuid4().hex)
        try:
            run = log.log_into(host, results)
            log_model(client, run, results)
            if run is not host:
                log.finish(run, results)
        finally:
            log.close_abandoned()
    return run.info.run_id
