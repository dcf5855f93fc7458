"""A run's model as an MLflow model. An experiment holds each distinct model once."""

import tempfile
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Run

from foldwise import __version__
from foldwise.core import archive
from foldwise.core.files import write_text
from foldwise.tracking.results import RunResults
from foldwise.tracking.signature import describe_signature

DIGEST = "foldwise.model"
_CARD = "model_card.md"


def log_model(client: MlflowClient, run: Run, results: RunResults) -> LoggedModel:
    """Each step finds what an interrupted attempt has left, and replaces what has been deleted since."""
    experiment = run.info.experiment_id
    tags = {DIGEST: results.model_digest, "holds_training_rows": str(results.model.holds_rows).lower()}
    found = client.search_logged_models([experiment], f"tags.`{DIGEST}` = '{results.model_digest}'")
    model = found[0] if found else client.create_logged_model(experiment, "model", run.info.run_id, tags)
    if model.status != "READY" or not client.list_logged_model_artifacts(model.model_id):
        _upload(client, model, results)
    if model.model_id not in [
        output.model_id for output in (run.outputs.model_outputs if run.outputs else [])
    ]:
        client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, step=0)])
    return model


def _upload(client: MlflowClient, model: LoggedModel, results: RunResults) -> None:
    about = mlflow.models.Model(run_id=model.source_run_id, model_id=model.model_id)
    with tempfile.TemporaryDirectory() as temporary:
        saved, folder = Path(temporary, "final"), Path(temporary, "model")
        archive.save(results.model, saved)
        mlflow.pyfunc.save_model(
            folder, loader_module="foldwise.tracking.pyfunc", data_path=str(saved),
            pip_requirements=[f"foldwise=={__version__}"], mlflow_model=about,
            signature=describe_signature(results.model),
        )  # fmt: skip
        if _CARD in results.artifacts:
            write_text(folder / _CARD, results.artifacts[_CARD])
        client.log_model_artifacts(model.model_id, str(folder))
    client.finalize_logged_model(model.model_id, "READY")
