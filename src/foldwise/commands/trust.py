"""Opening a model with the types that `--trust` names."""

import shlex
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.inference.storage import load, types_to_trust


def open_model(folder: Path, trusted: list[str]) -> Model:
    try:
        return load(folder, trusted)
    except FoldwiseError:
        # Any fault other than a lack of trust is raised again here.
        options = shlex.join(word for name in types_to_trust(folder) for word in ("--trust", name))
        raise FoldwiseError(
            f"The model holds types that are not on skops' safe list. If you trust its source, add {options}"
        ) from None
