"""Putting the finished run and its model in MLflow."""

from pathlib import Path

from foldwise.core.params import Params
from foldwise.tracking import receipt
from foldwise.tracking.location import CURRENT, Location
from foldwise.tracking.registry import Registry
from foldwise.tracking.runs import RunLog
from foldwise.tracking.store import connect, open_experiment


def publish(key: str, params: Params, location: Location) -> str:
    """A sentence on what is now in the store. The caller holds the project's lock."""
    is_temporary = Path.cwd().resolve() != location.root
    earlier = receipt.read()
    receipt.write("")  # so that a kill from here on is cleared up, whatever results come next
    with connect(location, create=True) as client:
        log = RunLog(client, open_experiment(client, location), receipt.writer())
        registry = Registry(client, location.model_name)
        log.close_abandoned()
        try:
            run = log.log(key, params)
            version = registry.register(run).version
            log.finish(run)
        except KeyboardInterrupt:
            log.close_abandoned()
            raise
        if not is_temporary:
            registry.point(CURRENT, version)
    receipt.write(earlier if is_temporary else f"{receipt.expected(key, location)} {run.info.run_id}")
    model = f"version {version} of {registry.name!r}" + ("" if is_temporary else f" (@{CURRENT})")
    return f"MLflow at {location} has the run {run.info.run_name!r}, and its model as {model}."
