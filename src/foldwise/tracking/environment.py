"""MLflow takes many settings from environment variables alone, so we set them while we use it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# MLflow reads some of these when it is imported.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@contextmanager
def overriding(settings: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables, and put back what was there afterwards."""
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def defaulting(settings: Mapping[str, str]) -> Iterator[None]:
    """As `overriding`, but a variable that the user has set keeps its value."""
    with overriding({name: value for name, value in settings.items() if name not in os.environ}):
        yield
