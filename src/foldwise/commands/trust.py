"""Opening the model that `--model` names, with the types that `--trust` names."""

import shlex
from pathlib import Path
from typing import NamedTuple

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.inference.storage import load, types_to_trust


class Opened(NamedTuple):
    model: Model
    digest: str
    version: int | None  # in the registry, if it came from there


def open_source(source: str, trusted: list[str]) -> Opened:
    """From a folder, `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""

    def read(folder: Path, version: int | None) -> Opened:
        return Opened(open_model(folder, trusted), archive.saved_digest(folder), version)

    if not source.startswith("models:"):
        return read(Path(source), None)
    from foldwise.tracking.registry import download_model

    with download_model(source) as (folder, version):
        return read(folder, int(version))


def open_model(folder: Path, trusted: list[str]) -> Model:
    try:
        return load(folder, trusted)
    except FoldwiseError:
        # Any fault other than a lack of trust is raised again here.
        options = shlex.join(word for name in types_to_trust(folder) for word in ("--trust", name))
        raise FoldwiseError(
            f"The model holds types that are not on skops' safe list. If you trust its source, add {options}"
        ) from None
