"""Held-out rows made from arrays, for testing without a model."""

import numpy as np

from foldwise.core.metrics import decide
from foldwise.core.task import Task
from foldwise.evaluation.held_out import HeldOut

BINARY, REGRESSION = Task("binary", ("no", "yes")), Task("regression", metric="rmse")


def held_out(task, y, prediction, weight=None, groups=None, times=None, threshold=0.5):
    """`prediction` may be one number a row: a value, or the probability of the second class."""
    rows = np.arange(len(y))
    if prediction.ndim == 1:
        prediction = (
            prediction[:, None] if task.is_regression else np.column_stack([1 - prediction, prediction])
        )
    weight, groups = np.ones(len(y)) if weight is None else weight, rows if groups is None else groups
    decided, bounds = decide(task, prediction, threshold), prediction[:, :1] + [-1.645, 1.645]
    y = np.asarray(y, float)
    return HeldOut(
        "test", task, threshold, 0, rows, y, weight, groups, prediction, prediction, decided, bounds, times
    )
