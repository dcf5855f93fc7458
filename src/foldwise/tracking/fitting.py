"""Logging for `foldwise.fit`. MLflow is imported only if there is somewhere to log to."""

import sys
import uuid
import warnings
from pathlib import Path

from foldwise.core.params import TrackingParams
from foldwise.tracking.environment import QUIET, defaulting
from foldwise.tracking.location import Location, StoreError
from foldwise.tracking.results import RunResults


def wants_log(tracking: TrackingParams | None) -> bool:
    """Whether `log_fit` would log anything, so that a caller can skip drawing the report."""
    # No run can be active in a program that has not imported MLflow.
    return tracking is not None or ("mlflow" in sys.modules and bool(sys.modules["mlflow"].active_run()))


def log_fit(results: RunResults, tracking: TrackingParams | None = None) -> str | None:
    """Log to the experiment that `tracking` names, or else to the caller's active run. Return the run's id.

    With neither, nothing is logged. A store that fails gives a warning, so that the model is not lost.
    The caller's active run, tracking URI, environment and logging are left as they were.
    """
    if not wants_log(tracking):
        return None
    with defaulting(QUIET):
        import mlflow

        from foldwise.tracking.publish import publish, publish_into

    uri = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    try:
        if tracking is None:
            active = mlflow.active_run()
            assert active is not None
            return publish_into(
                active.info.run_id, results, Location(Path.cwd(), "", mlflow.get_tracking_uri())
            )
        location = Location.at(Path.cwd(), tracking.experiment, tracking.uri or uri)
        return publish(results, location, writer=uuid.uuid4().hex, is_current=False).run_id
    except StoreError as error:
        warnings.warn(f"The run was not logged. {error}", stacklevel=3)
        return None
