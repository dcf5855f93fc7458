"""`foldwise promote`: the only way that the alias `champion` moves."""

from pathlib import Path

from foldwise.commands.gate import compare
from foldwise.commands.trust import open_model
from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.project import paths
from foldwise.project.params_file import read_params
from foldwise.tracking.location import CHAMPION, Location
from foldwise.tracking.registry import Registry
from foldwise.tracking.store import connect


def run(on: Path | None, version: int | None, trusted: list[str]) -> None:
    params = read_params()
    location = Location.of(params.tracking)
    with connect(location) as client:
        registry = Registry(client, location.model_name)

        def fetch(number: str) -> Model:
            with registry.download(number) as folder:
                return open_model(folder, [*trusted, params.search.metric])

        champion = registry.aliased(CHAMPION)
        chosen = _current_version(registry) if version is None else str(version)
        model = fetch(chosen)
        if version is None and champion not in (None, chosen):
            print(f"Comparing version {chosen}, the current model, with version {champion}, the champion.")
            verdict = compare(model, fetch(champion), on, params.split.time_column)
            print(verdict)
            if verdict.is_worse:
                raise FoldwiseError(
                    f"The current model is clearly worse, so version {champion} stays the champion."
                )
            if verdict.needed_rows:
                raise FoldwiseError(
                    f"{verdict.rows:,} rows cannot show that the current model is about as good, so version "
                    f"{champion} stays the champion. The comparison needs about {verdict.needed_rows:,} rows "
                    f"like these. Pass more with --on FILE, or skip it with --version {chosen}."
                )
        registry.point(CHAMPION, chosen)
    archive.save(model.schema, paths.champion())
    state = "already" if champion == chosen else "now"
    print(f"Version {chosen} is {state} the champion, models:/{registry.name}@{CHAMPION}.")
    if champion not in (None, chosen):
        print(f"To go back: foldwise promote --version {champion}")


def _current_version(registry: Registry) -> str:
    """By its content, as on a shared server someone else may have moved the alias `current`."""
    is_saved = (paths.FINAL / archive.MANIFEST).is_file()
    version = registry.holding(archive.saved_digest(paths.FINAL)) if is_saved else None
    if version is None:
        raise FoldwiseError(f"{paths.FINAL} holds no model that is in the registry. Run `dvc repro` first.")
    return str(version.version)
