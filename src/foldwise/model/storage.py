"""Opening a saved model."""

from os import PathLike
from pathlib import Path

from foldwise.core import archive, paths

# A saved model can hold the classes of these modules, which mark them as stored when imported.
from foldwise.families import predictors  # noqa: F401
from foldwise.features import arithmetic, categories, curves, scaling, words  # noqa: F401
from foldwise.model.model import Model


def load(folder: str | PathLike[str] = paths.FINAL) -> Model:
    """Open a saved model. No code in its files is ever run."""
    return archive.load(Path(folder), Model)
