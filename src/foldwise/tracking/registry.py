"""The registered model: one version for each distinct model, and the aliases that point at them."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from foldwise import __version__
from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.project import paths
from foldwise.tracking.location import CHAMPION, CURRENT, Location
from foldwise.tracking.store import connect

_DIGEST = "foldwise.model"


class Registry:
    def __init__(self, client: MlflowClient, name: str) -> None:
        self._client, self.name = client, name

    def register(self, run: Run) -> ModelVersion:
        """The version that holds models/final. Each step finds what an interrupted attempt has left."""
        client, digest = self._client, archive.saved_digest(paths.FINAL)
        version = self.holding(digest)
        model = (
            client.get_logged_model(version.tags["foldwise.model_id"]) if version else self._log(run, digest)
        )
        if model.status != "READY" or not client.list_logged_model_artifacts(model.model_id):
            self._upload(model)
        if not (run.outputs and run.outputs.model_outputs):
            client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, step=0)])
        if version:
            return version
        if self._entry() is None:
            client.create_registered_model(self.name)
        return client.create_model_version(
            self.name, model.artifact_location, run.info.run_id, description=run.info.run_name,
            tags={_DIGEST: digest, "foldwise.model_id": model.model_id}, model_id=model.model_id,
        )  # fmt: skip

    def holding(self, digest: str) -> ModelVersion | None:
        versions = self._client.search_model_versions(f"tags.`{_DIGEST}` = '{digest}'")
        return next((version for version in versions if version.name == self.name), None)

    def aliased(self, alias: str) -> str | None:
        """The number of the version with this alias."""
        entry = self._entry()
        return str(entry.aliases[alias]) if entry and alias in entry.aliases else None

    def point(self, alias: str, version: str) -> None:
        self._client.set_registered_model_alias(self.name, alias, version)

    @contextmanager
    def download(self, version: str) -> Iterator[Path]:
        """A temporary folder with the version's saved model."""
        source = self._client.get_model_version_download_uri(self.name, version)
        with tempfile.TemporaryDirectory() as folder:
            mlflow.artifacts.download_artifacts(source, dst_path=folder)
            manifest = next(Path(folder).rglob(archive.MANIFEST), None)
            if manifest is None:
                raise FoldwiseError(f"Version {version} of {self.name!r} holds no foldwise model.")
            yield manifest.parent

    def _entry(self) -> RegisteredModel | None:
        try:
            return self._client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def _log(self, run: Run, digest: str) -> LoggedModel:
        experiment = run.info.experiment_id
        found = self._client.search_logged_models([experiment], f"tags.`{_DIGEST}` = '{digest}'")
        if found:
            return found[0]
        return self._client.create_logged_model(experiment, "model", run.info.run_id, {_DIGEST: digest})

    def _upload(self, model: LoggedModel) -> None:
        about = mlflow.models.Model(run_id=model.source_run_id, model_id=model.model_id)
        with tempfile.TemporaryDirectory() as folder:
            mlflow.pyfunc.save_model(
                folder, loader_module="foldwise.tracking.pyfunc", data_path=str(paths.FINAL),
                pip_requirements=[f"foldwise=={__version__}"], mlflow_model=about,
            )  # fmt: skip
            self._client.log_model_artifacts(model.model_id, folder)
        self._client.finalize_logged_model(model.model_id, "READY")


@contextmanager
def download_model(uri: str) -> Iterator[tuple[Path, str]]:
    """The saved model at `models:/NAME@ALIAS` or `models:/NAME/VERSION`, and its version."""
    parts = re.fullmatch(r"models:/(?P<name>[^/]+)(?:@(?P<alias>[^/@]+)|/(?P<version>\d+))", uri)
    if parts is None:
        raise FoldwiseError(f"--model {uri} must be models:/NAME@ALIAS or models:/NAME/VERSION.")
    with connect(Location.here()) as client:
        registry = Registry(client, parts["name"])
        version = parts["version"] or registry.aliased(parts["alias"])
        if version is None:
            raise FoldwiseError(
                f"No model {registry.name!r} has the alias {parts['alias']!r}. It is named by "
                f"tracking.experiment; `dvc repro` sets @{CURRENT}, and `foldwise promote` sets @{CHAMPION}."
            )
        with registry.download(version) as folder:
            yield folder, version
