"""Opening what A or B names: a saved model, a registered model, a git revision or an MLflow run."""

import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from mlflow.entities import Run
from ruamel.yaml import YAML

from foldwise.commands.trust import open_model
from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.project import paths
from foldwise.project.params_file import read_params
from foldwise.tracking import lookup
from foldwise.tracking.location import Location, StoreError
from foldwise.tracking.records import flatten_params
from foldwise.tracking.registry import download_model
from foldwise.tracking.store import connect

_KINDS = "a model's folder, models:/NAME@ALIAS, a git revision, or an MLflow run's id or name"


@dataclass(frozen=True)
class Candidate:
    """A model, with as much as is known of how it was made. Each dict is empty if nothing is."""

    name: str  # as the user wrote it
    model: Model
    digest: str
    params: dict[str, str] = field(default_factory=dict)  # by dotted key
    data: dict[str, str] = field(default_factory=dict)  # the table's hash, by its kind
    code: dict[str, str] = field(default_factory=dict)  # the commit, a hash of the source, and versions


def open_candidate(name: str, trusted: list[str]) -> Candidate:
    if name.startswith("models:"):
        with download_model(name) as (folder, _):
            candidate = _saved(name, folder, trusted)
    elif (found := _model_folder(Path(name))) is not None:
        candidate = _saved(name, found, trusted)
    elif not name.startswith("runs:") and (commit := _commit(name)):
        candidate = _at_revision(name, commit, trusted)
    else:
        return _from_run(name, trusted)
    return _with_history(candidate)


def _saved(name: str, folder: Path, trusted: list[str]) -> Candidate:
    return Candidate(name, open_model(folder, trusted), archive.saved_digest(folder))


def _model_folder(path: Path) -> Path | None:
    """The folder itself, or the model of a project or of a downloaded MLflow model."""
    places = (path, path / paths.FINAL, path / "data/final")
    return next((folder for folder in places if (folder / archive.MANIFEST).is_file()), None)


def _commit(name: str) -> str | None:
    """DVC also knows the names of its experiments."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo
    from dvc.scm import resolve_rev

    try:
        with Repo() as repository:
            return resolve_rev(repository.scm, name)
    except DvcException:
        return None


def _at_revision(name: str, commit: str, trusted: list[str]) -> Candidate:
    """The model that the revision's dvc.lock names, from DVC's cache or remote."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    files = DVCFileSystem(rev=commit)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        try:
            for file in ("dvc.lock", "dvc.yaml", paths.PARAMS.name):
                files.get_file(file, str(folder / file))
            files.get(paths.FINAL.as_posix(), str(folder / "final"), recursive=True)
            archive.saved_digest(folder / "final")
        except (OSError, DvcException) as error:
            raise FoldwiseError(
                f"The revision {name} has no model that DVC can find. Its commit must hold the dvc.lock of a "
                "finished `dvc repro`, and the model must be in DVC's cache or remote."
            ) from error
        params = read_params(folder / paths.PARAMS)
        inputs = YAML(typ="safe").load(folder / "dvc.lock")["stages"].get("ingest", {}).get("deps", [])
        hashes = {Path(each["path"]): each["md5"] for each in inputs}
        data = {"MD5": hashes[table]} if (table := Path(params.data.path)) in hashes else {}
        candidate = _saved(name, folder / "final", trusted)
    return replace(candidate, params=flatten_params(params), data=data, code={"commit": commit})


def _from_run(name: str, trusted: list[str]) -> Candidate:
    location = Location.here()
    unknown = FoldwiseError(f"Nothing here is called {name!r}. Give {_KINDS}.")
    if not location.may_exist:
        raise unknown
    with connect(location) as client, tempfile.TemporaryDirectory() as temporary:
        wanted = name.removeprefix("runs:/").partition("/")[0] if name.startswith("runs:/") else name
        if (run := lookup.find_run(client, location.experiment, wanted)) is None:
            raise unknown
        lookup.download_model_of(client, run, Path(temporary))
        folder = next(Path(temporary).rglob(archive.MANIFEST)).parent
        return _described_by(run, _saved(name, folder, trusted))


def _with_history(candidate: Candidate) -> Candidate:
    """A saved model knows little of how it was made, but the store may hold the run that made it."""
    location = Location.here()
    if not location.may_exist:
        return candidate
    try:
        with connect(location) as client:
            run = lookup.run_of_model(client, location.experiment, candidate.digest)
    except StoreError as error:
        print(f"Warning: {error}", file=sys.stderr)
        return candidate
    return candidate if run is None else _described_by(run, candidate)


def _described_by(run: Run, candidate: Candidate) -> Candidate:
    """What a revision says of itself stands, as the same model may have come from an earlier run."""
    tags = run.data.tags
    code = {tag: value for tag, value in tags.items() if tag.startswith(("version.", "source."))}
    names = {"mlflow.source.git.commit": "commit"}
    if "commit" not in candidate.code:
        names["uncommitted_changes"] = "uncommitted changes"
    code |= {title: tags[tag] for tag, title in names.items() if tag in tags}
    return replace(
        candidate,
        params=candidate.params or run.data.params,
        data={"SHA-256": tags["data.sha256"]} | candidate.data,
        code=code | candidate.code,
    )
