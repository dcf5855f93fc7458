"""Finding a logged run by what a user calls it, or by its model."""

import re
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run

from foldwise.core.errors import FoldwiseError, listing
from foldwise.tracking.models import DIGEST
from foldwise.tracking.records import RESULTS_KEY

_SHORTEST_ID = 6
_MOST_RUNS = 50_000


def find_run(client: MlflowClient, experiment_name: str, name: str) -> Run | None:
    """By its name, its DVC experiment's name, the start of its id, or the hash that ends its name."""

    def is_called(run: Run) -> bool:
        tags = run.data.tags
        is_start = len(name) >= _SHORTEST_ID and any(
            each.startswith(name) for each in (run.info.run_id, tags[RESULTS_KEY])
        )
        return is_start or name in (run.info.run_name, tags.get("dvc.experiment"))

    experiment = client.get_experiment_by_name(experiment_name)
    if re.fullmatch("[0-9a-f]{32}", name):  # a whole id may be in any experiment
        experiments = [each.experiment_id for each in client.search_experiments()]
        runs = client.search_runs(experiments, f"attributes.run_id = '{name}' and tags.`{RESULTS_KEY}` != ''")
    elif experiment is not None:
        runs = client.search_runs(
            [experiment.experiment_id], f"tags.`{RESULTS_KEY}` != ''", max_results=_MOST_RUNS
        )
    else:
        return None
    found = list(filter(is_called, runs))
    if len(found) > 1:
        raise FoldwiseError(
            f"Several runs are called {name!r}. Use an id: {listing(r.info.run_id for r in found)}."
        )
    return found[0] if found else None


def run_of_model(client: MlflowClient, experiment_name: str, digest: str) -> Run | None:
    """The run that first made the saved model with this digest."""
    experiment = client.get_experiment_by_name(experiment_name)
    if experiment is None:
        return None
    models = client.search_logged_models([experiment.experiment_id], f"tags.`{DIGEST}` = '{digest}'")
    if not models:
        return None
    # A search, unlike `get_run`, passes over a run that has been deleted.
    runs = client.search_runs([experiment.experiment_id], f"attributes.run_id = '{models[0].source_run_id}'")
    return runs[0] if runs else None


def download_model_of(client: MlflowClient, run: Run, folder: Path) -> None:
    outputs = client.get_run(run.info.run_id).outputs
    if not (outputs and outputs.model_outputs):
        raise FoldwiseError(f"The run {run.info.run_name!r} has no model. It may have been interrupted.")
    # A model that was deleted and logged again is the last of them.
    model = client.get_logged_model(outputs.model_outputs[-1].model_id)
    mlflow.artifacts.download_artifacts(
        model.artifact_location, dst_path=str(folder), tracking_uri=client.tracking_uri
    )
