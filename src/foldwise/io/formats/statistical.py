"""The files of SAS, Stata, SPSS and Weka. Each is read whole."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import Cells, Origin, from_objects
from foldwise.io.folders import STATISTICAL
from foldwise.io.formats.textfile import TextFile
from foldwise.io.header import clean_names
from foldwise.io.limits import check_size


def read_statistical(path: Path) -> Iterator[Cells]:
    import pyreadstat

    suffix = path.suffix.lower()
    program = STATISTICAL[suffix]
    read = getattr(pyreadstat, "read_" + {".xpt": "xport", ".zsav": "sav"}.get(suffix, suffix[1:]))
    try:
        _, about = read(str(path), metadataonly=True, output_format="dict")
        check_size(path, path.stat().st_size, (about.number_rows or 0) * about.number_columns)
        columns, about = read(str(path), output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise FoldwiseError(f"{path} is not a readable {program} file ({error}). Save it again.") from error
    labels = about.variable_value_labels
    yield _as_cells(path, list(columns), [_labelled(v, labels.get(name)) for name, v in columns.items()])


def _labelled(values: Sequence[Any], labels: dict[Any, str] | None) -> Sequence[Any]:
    """Codes give way to their labels if all have one. A scale with only its ends labelled stays numbers."""
    if labels and all(value is None or value in labels for value in values):
        return [labels.get(value) for value in values]
    return values


def read_arff(file: TextFile) -> Iterator[Cells]:
    import arff

    try:
        with file.open() as text:
            table = arff.load(text)
    except arff.ArffException as error:
        raise FoldwiseError(f"{file} is not a readable ARFF file ({error}). Save it as CSV.") from error
    names = [name for name, _ in table["attributes"]]
    yield _as_cells(file, names, [[row[at] for row in table["data"]] for at in range(len(names))])


def _as_cells(file: object, names: list[str], columns: list[Sequence[Any]]) -> Cells:
    named = dict(zip(clean_names(file, names), map(from_objects, columns), strict=True))
    return Cells(named, Origin.of(file, np.arange(1, len(columns[0]) + 1)))
