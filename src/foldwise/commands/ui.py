"""`foldwise ui`: MLflow's UI for the project's runs, on 127.0.0.1."""

import os
import socket
import sys

from foldwise.core.errors import FoldwiseError
from foldwise.tracking.location import Location
from foldwise.tracking.store import connect, open_experiment
from foldwise.tracking.views import runs_page, save_runs_view

_HOST = "127.0.0.1"


def run(port: int) -> None:
    location = Location.here()
    with connect(location) as client:
        experiment = open_experiment(client, location)
        save_runs_view(client, experiment)
    page = runs_page(experiment)
    if location.is_http:
        print(f"The runs are on your server. Open {str(location).rstrip('/')}/{page}")
        return
    _check_port(port)
    print(
        f"Starting MLflow. In a few seconds, open http://{_HOST}:{port}/{page}\nCtrl-C stops it.", flush=True
    )
    # By default MLflow starts four workers, and a process for each kind of GenAI job. The store's address
    # stays off the command line, where other users could read a password.
    settings = {"MLFLOW_BACKEND_STORE_URI": location.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", f"--host={_HOST}", f"--port={port}", "--workers=1"]
    os.execve(sys.executable, command, os.environ | settings)


def _check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise FoldwiseError(f"Port {port} is taken or not allowed. Choose another with --port.") from error
