"""A run's model as an MLflow model. An experiment holds each distinct model once."""

import tempfile
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric, Run

from foldwise.core import archive
from foldwise.core.files import write_text
from foldwise.export.runtime import CSV_LIBRARIES, copy_runtime, requirements
from foldwise.tracking.environment import overriding
from foldwise.tracking.records import describe_run
from foldwise.tracking.results import RunResults
from foldwise.tracking.signature import describe_signature

DIGEST = "foldwise.model"
_CARD = "model_card.md"
_LOADER = "tracking.pyfunc"
_OWN_REQUIREMENTS = {
    "MLFLOW_UV_AUTO_DETECT": "false"
}  # MLflow would add a uv.lock from the working directory

LIBRARIES = (*CSV_LIBRARIES, "numba")  # without Numba, trees predict in NumPy, and far more slowly


def log_model(client: MlflowClient, run: Run, results: RunResults) -> LoggedModel:
    """Each step finds what an interrupted attempt has left, and replaces what has been deleted since."""
    experiment = run.info.experiment_id
    tags = {DIGEST: results.model_digest, "holds_training_rows": str(results.model.holds_rows).lower()}
    found = client.search_logged_models([experiment], f"tags.`{DIGEST}` = '{results.model_digest}'")
    model = found[0] if found else client.create_logged_model(experiment, "model", run.info.run_id, tags)
    if model.status != "READY" or not client.list_logged_model_artifacts(model.model_id):
        _upload(client, model, results)
    outputs = run.outputs.model_outputs if run.outputs else []
    if all(output.model_id != model.model_id for output in outputs):
        scores = describe_run(results).metrics
        points = [Metric(key, value, run.info.start_time, 0, model.model_id) for key, value, _ in scores]
        client.log_batch(run.info.run_id, points, synchronous=True)  # so that the model's page shows them
        client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, step=0)])
    return model


def rehearse() -> None:
    """The first model that MLflow saves in a process takes it a second, to index the installed packages."""
    with tempfile.TemporaryDirectory() as folder, overriding(_OWN_REQUIREMENTS):
        mlflow.pyfunc.save_model(Path(folder, "model"), loader_module=_LOADER, pip_requirements=["numpy"])


def _upload(client: MlflowClient, model: LoggedModel, results: RunResults) -> None:
    """The model carries a copy of the code that predicts, so it loads where foldwise is not installed."""
    signature = describe_signature(results.model)  # with no input example, which would be a row
    about = mlflow.models.Model(run_id=model.source_run_id, model_id=model.model_id, signature=signature)
    with tempfile.TemporaryDirectory() as temporary, overriding(_OWN_REQUIREMENTS):
        saved, folder = Path(temporary, "final"), Path(temporary, "model")
        # Under a name of its own, as two models may be loaded in one process.
        code = Path(temporary, f"foldwise_{results.model_digest[:12]}")
        archive.save(results.model, saved)
        copy_runtime(code, also=[_LOADER])
        mlflow.pyfunc.save_model(
            folder, loader_module=f"{code.name}.{_LOADER}", data_path=str(saved), code_paths=[str(code)],
            pip_requirements=requirements(results.model, also=LIBRARIES), mlflow_model=about,
        )  # fmt: skip
        if _CARD in results.artifacts:
            write_text(folder / _CARD, results.artifacts[_CARD])
        client.log_model_artifacts(model.model_id, str(folder))
    client.finalize_logged_model(model.model_id, "READY")
