"""The Task that the params and the training targets describe."""

from dataclasses import replace

import numpy as np

from foldwise.booster.settings import LOG_LOSSES
from foldwise.core.errors import FoldwiseError, listing
from foldwise.core.metrics import METRICS
from foldwise.core.own_metric import inspect_metric
from foldwise.core.params import Params
from foldwise.core.task import Label, Task, TaskKind

_YES = {"true", "t", "yes", "y", "1", "positive", "pos"}
_NO = {"false", "f", "no", "n", "0", "negative", "neg"}


def make_task(kind: TaskKind, classes: tuple[Label, ...], y: np.ndarray, params: Params) -> Task:
    """`y` holds the training rows' targets, so that the test rows decide nothing."""
    y, positive, search = y[~np.isnan(y)], params.data.positive, params.search
    metric = _usual_metric(kind, y, params) if search.metric == "auto" else search.metric
    power = {"tweedie": search.power, "gamma": 2.0}.get(metric, 1.0)
    if kind != "binary" and positive != "auto":
        raise FoldwiseError(f"data.positive is for binary targets, but this task is {kind}. Set it to auto.")
    task = Task(
        kind, tuple(classes), metric=metric, quantile=search.quantile, top=params.model.top, power=power
    )
    if kind == "binary":
        index = _likely_positive(classes, y) if positive == "auto" else _find_label(positive, classes)
        task = replace(task, positive=index)
    if "." in metric:
        return replace(task, own_metric=inspect_metric(task, y))
    _check_metric(metric, kind, y)
    return task


def _usual_metric(kind: TaskKind, y: np.ndarray, params: Params) -> str:
    if kind != "regression":
        return "log_loss"
    if params.data.exposure is None or y.min() < 0:
        return "rmse"
    return "poisson" if (y == np.round(y)).all() else "tweedie"


def _check_metric(metric: str, kind: TaskKind, y: np.ndarray) -> None:
    fitting = [name for name, candidate in METRICS.items() if kind in candidate.tasks]
    if metric not in fitting:
        raise FoldwiseError(
            f"search.metric {metric!r} does not fit a {kind} task. "
            f"Choose from {listing(fitting, limit=len(fitting))}, or change data.task."
        )
    if metric in LOG_LOSSES and (y < 0).any():
        raise FoldwiseError(
            f"search.metric {metric!r} needs targets of 0 or more, but the lowest is {y.min():g}. "
            "Choose 'rmse' or 'mae'."
        )
    if metric == "gamma" and not y.all():
        raise FoldwiseError("search.metric 'gamma' needs targets above 0, but some are 0. Choose 'tweedie'.")
    if metric in (*LOG_LOSSES, "wape") and not y.any():
        raise FoldwiseError(f"search.metric {metric!r} is undefined when every target is 0. Choose 'rmse'.")


def _likely_positive(classes: tuple[Label, ...], y: np.ndarray) -> int:
    first, second = (_spelling(label) for label in classes)
    if (first in _YES) != (second in _YES):
        return int(second in _YES)
    return int((y == 1).sum() <= (y == 0).sum())


def _find_label(wanted: Label, classes: tuple[Label, ...]) -> int:
    for spell in (str, _spelling, _meaning):
        matches = [index for index, label in enumerate(classes) if spell(label) == spell(wanted)]
        if len(matches) == 1:
            return matches[0]
    raise FoldwiseError(
        f"data.positive is {str(wanted)!r}, which the target never holds. Choose from {listing(classes)}."
    )


def _spelling(label: Label) -> str:
    return str(label).strip().casefold().removesuffix(".0")


def _meaning(label: Label) -> bool | str:
    spelling = _spelling(label)
    return spelling in _YES if spelling in _YES | _NO else spelling
