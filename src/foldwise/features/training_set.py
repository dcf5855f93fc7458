"""Coding a table's training rows."""

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task
from foldwise.features.coding import Coder
from foldwise.features.rows import Rows, TrainingSet, pick
from foldwise.table.plan import Plan
from foldwise.table.table import Table
from foldwise.table.target import encode_target


def make_training_set(table: Table, plan: Plan, task: Task, coder: Coder, seed: int) -> TrainingSet:
    """It holds nothing of the test rows, so changing those reruns no search."""
    frame = table.frame.iloc[plan.train]
    weight = row_weights(table, plan.train)
    if weight is not None:
        if not all(weight[fold.train].any() and weight[fold.valid].any() for fold in plan.folds):
            raise FoldwiseError(
                "data.weight is 0 in every row of a fold. Remove the rows that have no weight."
            )
        weight = weight / weight.mean()
    units = np.unique(plan.units[plan.train], return_inverse=True)[1]
    y, times = encode_target(frame, table.schema), pick(plan.times, plan.train)
    return TrainingSet(
        Rows(coder, task, coder.code(frame), y, weight, units, times, plan.gap, seed), plan.folds
    )


def row_weights(table: Table, rows: np.ndarray) -> np.ndarray | None:
    columns = table.schema.with_role("weight")
    return table.frame[columns[0].name].to_numpy(dtype=np.float64)[rows] if columns else None
