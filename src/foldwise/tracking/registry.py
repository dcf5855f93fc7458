"""The registered model: one version for each distinct model, and the aliases that point at them."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.tracking.location import CHAMPION, CURRENT, Location
from foldwise.tracking.models import DIGEST
from foldwise.tracking.store import connect

_MODEL_ID = "foldwise.model_id"
_VERSIONS = "mlflow.modelVersions"  # without this tag, the UI calls a logged model "Not registered"


class Registry:
    def __init__(self, client: MlflowClient, name: str) -> None:
        self._client, self.name = client, name

    def register(self, model: LoggedModel, run: Run, digest: str) -> str:
        """The number of the version that holds the model, which is made if there is none."""
        client = self._client
        if self._entry() is None:
            client.create_registered_model(self.name)
        version = self._tagged(_MODEL_ID, model.model_id) or client.create_model_version(
            self.name, model.artifact_location, run.info.run_id, description=run.info.run_name,
            tags={DIGEST: digest, _MODEL_ID: model.model_id}, model_id=model.model_id,
        )  # fmt: skip
        others = [each for each in json.loads(model.tags.get(_VERSIONS, "[]")) if each["name"] != self.name]
        listed = json.dumps([*others, {"name": self.name, "version": int(version.version)}])
        client.set_logged_model_tags(model.model_id, {_VERSIONS: listed})
        return str(version.version)

    def holding(self, digest: str) -> ModelVersion | None:
        """The latest version that holds the saved model with this digest."""
        return self._tagged(DIGEST, digest)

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
            mlflow.artifacts.download_artifacts(
                source, dst_path=folder, tracking_uri=self._client.tracking_uri
            )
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

    def _tagged(self, tag: str, value: str) -> ModelVersion | None:
        found = self._client.search_model_versions(f"tags.`{tag}` = '{value}'")
        return max((v for v in found if v.name == self.name), key=lambda v: int(v.version), default=None)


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
