"""The runtime: the part of foldwise that a saved model needs, copied to where foldwise is not installed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

import foldwise
from foldwise.core.files import write_text
from foldwise.inference.model import Model

PACKAGES = ("core", "io", "schema", "inference")
# What `schema.reading` imports. An ordinary model needs it only for files and CSV bodies.
CSV_LIBRARIES = ("chardet", "pydantic", "python-calamine")
_ALWAYS = ("joblib", "numpy", "pandas", "pyarrow", "threadpoolctl")


def copy_runtime(folder: Path, also: Iterable[str] = ()) -> None:
    """Make `folder` a Python package that holds `PACKAGES`, and the packages or modules named in `also`.

    The copy goes by the folder's name, so it neither hides an installed foldwise nor clashes with another
    copy. That name, in the imports, is all that differs from the source.
    """
    source, names = Path(foldwise.__file__).parent, [*PACKAGES, *also]
    own_name = re.compile(rf"\bfoldwise(?=\.({'|'.join(map(re.escape, names))})\b)")
    for name in names:
        place = source.joinpath(*name.split("."))
        for file in sorted(place.rglob("*")) if place.is_dir() else [place.with_suffix(".py")]:
            if file.suffix in (".py", ".html"):
                text = own_name.sub(folder.name, file.read_text(encoding="utf-8"))
                write_text(folder / file.relative_to(source), text)
    write_text(folder / "__init__.py", f'"""A copy of the runtime of foldwise {foldwise.__version__}."""\n')


def requirements(model: Model, also: Iterable[str] = ()) -> list[str]:
    """The libraries that this model needs to predict, and those in `also`, pinned to the installed releases.

    A fitted step or predictor that imports a further library names it in its class's `requires`.
    """
    libraries = {*_ALWAYS, *also}
    libraries.update(library for part in model.parts() for library in getattr(part, "requires", ()))
    if any(column.rules for column in model.schema.columns):
        libraries.add("pandera")
    if any(column.expression for column in model.schema.columns):
        libraries.add("duckdb")
    if model.schema.table_names:
        libraries.update(CSV_LIBRARIES)
    return [f"{library}=={version(library)}" for library in sorted(libraries)]


def without_row_hashes(model: Model) -> Model:
    """Only the promotion gate reads the hashes, and they can tell whether a given row was trained on."""
    return replace(model, seen=np.empty(0, np.uint64))
