"""Logging from memory, as `foldwise.fit` does."""

import logging
import os
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace

import mlflow
import pytest

from foldwise.core.params import TrackingParams
from foldwise.project.params_file import read_params
from foldwise.stages.run_results import gather_results
from foldwise.tracking.fitting import log_fit
from tests.projects import Project, make_frame
from tests.tracking.stores import Store, free_port


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project = Project.bare(
        tmp_path_factory.mktemp("fitted"), make_frame(), {"families": {"linear": {"trials": 2}}}
    )
    with chdir(project.run("report").folder):
        return replace(gather_results(read_params()), tags={}, step_seconds={"split": 2, "tune-linear": 60.5})


@pytest.fixture
def theirs(tmp_path, monkeypatch):
    """The caller's own store, chosen as MLflow's documentation says."""
    monkeypatch.chdir(tmp_path)
    store = Store(f"sqlite:///{tmp_path}/theirs.db")
    mlflow.set_tracking_uri(store.uri)
    yield store
    mlflow.set_tracking_uri(None)


def callers_state():
    levels = [logging.getLogger(name).level for name in ("", "mlflow", "mlflow.utils.environment")]
    active = mlflow.active_run()
    return {*os.environ.items(), *enumerate(levels), mlflow.get_tracking_uri(), active and active.info.run_id}


def test_an_active_run_gets_the_fit_and_stays_the_callers(results, theirs, tmp_path):
    with mlflow.start_run(run_name="mine", tags={"task": "homework"}) as active:
        before = callers_state()
        first, second = log_fit(results), log_fit(results)
        assert callers_state() == before
        run = theirs.client.get_run(first)
        assert (first, run.info.status, run.info.run_name) == (active.info.run_id, "RUNNING", "mine")

        elsewhere = log_fit(results, TrackingParams(uri="sqlite:///other.db"))
        assert callers_state() == before
    assert run.data.tags["task"] == "homework" and run.data.params["split.folds"] == "5"
    assert run.data.metrics["test_log_loss"] == results.metrics["test"]["log_loss"]
    children = theirs.client.search_runs(["0"], f"tags.`mlflow.parentRunId` = '{first}'")
    assert {child.data.tags.get("trial", child.info.run_id) for child in children} == {
        "linear-0",
        "linear-1",
        second,
    }
    assert {child.info.status for child in children} == {"FINISHED"}
    assert not theirs.versions() and run.outputs.model_outputs

    other = Store(f"sqlite:///{tmp_path}/other.db")
    (run,) = other.parents()
    assert run.info.run_id == elsewhere and run.info.end_time - run.info.start_time == 62_500
    assert other.versions() == [1] and other.aliases() == {}
    assert {file.name for file in tmp_path.iterdir()} == {"theirs.db", "other.db", "mlruns"}


def test_a_server_that_is_down_costs_a_warning_and_not_the_model(results):
    with pytest.warns(UserWarning, match="does not answer"):
        assert log_fit(results, TrackingParams(uri=f"http://127.0.0.1:{free_port()}")) is None


def test_with_nowhere_to_log_nothing_is_imported_or_set():
    script = """
import os, sys
before = dict(os.environ)
from foldwise.tracking.fitting import log_fit
assert log_fit(None) is None and "mlflow" not in sys.modules
assert not [name for name in os.environ.keys() - before.keys() if "MLFLOW" in name]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
