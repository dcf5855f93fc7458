"""Reading a real MLflow store, and starting real servers on 127.0.0.1."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import requests
from mlflow import MlflowClient
from mlflow.entities import ViewType

from tests.projects import environment

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # MLflow does not notice pytest while it collects tests


class Store:
    def __init__(self, uri):
        self.uri, self.client = uri, MlflowClient(uri, uri)

    @classmethod
    def of(cls, project):
        return cls(f"sqlite:///{project.folder}/mlflow.db")

    def runs(self):
        """Oldest first, deleted ones included."""
        experiment = self.client.get_experiment_by_name("foldwise").experiment_id
        return self.client.search_runs([experiment], "", ViewType.ALL, order_by=["start_time"])

    def parents(self):
        return [run for run in self.runs() if "mlflow.parentRunId" not in run.data.tags]

    def trials(self):
        return [run for run in self.runs() if "mlflow.parentRunId" in run.data.tags]

    def versions(self):
        return sorted(int(version.version) for version in self.client.search_model_versions())

    def aliases(self):
        return {alias: int(at) for alias, at in self.client.get_registered_model("foldwise").aliases.items()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(words, folder, port, env=None):
    """Runs a command that takes --port, and yields its address once it answers."""
    address = f"http://127.0.0.1:{port}"
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [*words, "--port", str(port)], cwd=folder, env=environment(quiet | (env or {})),
            stdout=log, stderr=log, start_new_session=True,
        )  # fmt: skip
        try:
            deadline = time.monotonic() + 120
            while not _answers(address):
                assert server.poll() is None and time.monotonic() < deadline, (log.seek(0), log.read())
                time.sleep(0.2)
            yield address
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def _answers(address):
    with suppress(requests.RequestException):
        return requests.get(f"{address}/health", timeout=5).ok
    return False
