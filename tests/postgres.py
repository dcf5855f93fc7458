"""A real PostgreSQL server, for the tests that import this fixture. They are skipped if it is absent."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def postgres():
    """The URL of an empty database on 127.0.0.1. For SQLAlchemy, add `+psycopg` to its scheme."""
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    control = shutil.which("pg_ctl", path=f"{debian}{os.pathsep}{os.environ['PATH']}")
    if control is None:
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:

        def pg_ctl(*words):
            command = [control, "--pgdata", f"{folder}/data", "--silent", *words]
            subprocess.run(command, user=user, cwd=folder, check=True)

        if user:
            shutil.chown(folder, user)
        pg_ctl("initdb", "--options", "--username tester --auth trust --encoding UTF8 --locale C --no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        pg_ctl("start", "--wait", "--log", f"{folder}/log", "--options", settings)
        try:
            yield f"postgresql://tester@127.0.0.1:{port}/postgres"
        finally:
            pg_ctl("stop", "--mode", "immediate")
