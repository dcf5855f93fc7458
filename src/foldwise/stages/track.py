"""Log the run to MLflow, unless it is there already. It runs on every `dvc repro`, so it imports little."""

import gc
import sys

from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.project.params_file import read_params
from foldwise.report.summary import closing_summary
from foldwise.tracking import receipt
from foldwise.tracking.location import Location


def run() -> None:
    params = read_params()
    key, location = receipt.results_key(params), Location.of(params.tracking)
    if not receipt.is_logged(key, location):
        gc.disable()  # collections would take a quarter of the time, most of it in importing MLflow
        try:
            _log(key, params, location)
        finally:
            gc.enable()
    print(closing_summary())


def _log(key: str, params: Params, location: Location) -> None:
    from filelock import FileLock

    from foldwise.tracking.publish import publish
    from foldwise.tracking.store import StoreError

    try:
        with FileLock(paths.state() / "tracking.lock"):  # queued experiments can finish together
            print(publish(key, params, location))
    except StoreError as error:
        print(
            f"Warning: {error}\nThe model is in {paths.FINAL}. The next `dvc repro` tries again.",
            file=sys.stderr,
        )
