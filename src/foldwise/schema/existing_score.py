"""The column that `evaluate.baseline` names, which holds predictions that the user has already."""

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task
from foldwise.io.cells import write


def check_existing_score(cells: pd.Series, task: Task) -> None:
    is_number = cells.dtype.kind in "iufb"
    if as_labels(cells, task) is None and (task.kind == "multiclass" or not is_number):
        wanted = {"regression": "numbers", "binary": "scores or the target's labels"}
        raise FoldwiseError(
            f"params.yaml: evaluate.baseline names {cells.name!r}, which must hold "
            f"{wanted.get(task.kind, 'labels of the target')}. Name another column."
        )


def as_labels(cells: pd.Series, task: Task) -> np.ndarray | None:
    """(rows, classes) flags, NaN for a blank, if the column holds only the target's labels."""
    codes, distinct = cells.factorize()
    index = {write(label): at for at, label in enumerate(task.classes)}
    if not index or len(distinct) > task.width or any(write(each) not in index for each in distinct.tolist()):
        return None
    answers = np.vstack([np.eye(task.width), np.full(task.width, np.nan)])
    return answers[np.array([*(index[write(label)] for label in distinct.tolist()), -1])[codes]]
