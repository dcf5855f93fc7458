"""Coding a table's training rows."""

from dataclasses import replace

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.core.task import Task
from foldwise.features.inputs import extend_encoder, fit_encoder
from foldwise.features.rows import Rows, TrainingSet, pick
from foldwise.features.steps.custom import custom_columns
from foldwise.inference.matrix import Input, MatrixEncoder
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.splitting.plan import Plan


def make_training_set(
    table: Table, plan: Plan, task: Task, params: Params, encoder: MatrixEncoder | None = None
) -> TrainingSet:
    """It holds nothing of the test rows, so changing those reruns no search."""
    frame = table.take(plan.train)
    weight = row_weights(table, plan.train)
    counted = frame if weight is None else frame.where(weight > 0)
    scale = table.schema.scale
    if encoder is None:
        features = [column for column in table.schema.features if column.name != scale]
        encoder = fit_encoder(
            counted, features, custom_columns(params.features, table.schema), params.features
        )
    else:
        encoder = extend_encoder(MatrixEncoder([i for i in encoder.inputs if i.column != scale]), counted)
    if scale is not None:  # in units of its mean, and not held to its range
        usual = float(np.nan_to_num(counted[scale].mean(), nan=1))
        encoder = MatrixEncoder([*encoder.inputs, Input(scale, "number", unit=usual)])
    if weight is not None:
        if not all(weight[fold.train].any() and weight[fold.valid].any() for fold in plan.folds):
            raise FoldwiseError(
                "data.weight is 0 in every row of a fold. Remove the rows that have no weight."
            )
        weight = weight / weight.mean()
    groups = np.unique(plan.groups[plan.train], return_inverse=True)[1]
    y, times = encode_target(frame, table.schema), pick(plan.times, plan.train)
    rows = Rows(encoder, task, encoder.encode(frame), y, weight, groups, times, plan.gap, params.split.seed)
    return TrainingSet(
        replace(rows, has_scale=scale is not None),
        plan.folds,
        plan.group is not None,
        plan.sample_rows is not None,
    )


def row_weights(table: Table, rows: np.ndarray) -> np.ndarray | None:
    columns = table.schema.with_role("weight")
    return table.frame[columns[0].name].to_numpy(dtype=np.float64)[rows] if columns else None
