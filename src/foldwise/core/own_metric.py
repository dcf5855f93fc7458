"""A function of the user's as the metric. It is called as scikit-learn's metrics are."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from inspect import signature

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.core.own_code import resolve
from foldwise.core.seeds import draw_by_weight, generator
from foldwise.core.task import OwnMetric, Task

_PROBABILITIES = re.compile(r"p|.*(prob|score).*")
_THRESHOLDS = 30
_SIMULATED_ROWS, _SEPARATION = 5000, 1.5


def inspect_metric(task: Task, y: np.ndarray) -> OwnMetric:
    """The second argument's name says what it judges. Right answers show which way is better."""
    arguments = _arguments(_function(task))
    if len(arguments) < 2:
        raise FoldwiseError(f"search.metric {task.metric!r} must be a function of (y_true, y_pred).")
    judges_labels = not task.is_regression and not _PROBABILITIES.fullmatch(arguments[1])
    if task.is_regression:
        right, wrong = y[:, None], y[np.argsort(y)[::-1][np.argsort(np.argsort(y))], None]
    else:
        right = y.astype(np.intp) if judges_labels else np.eye(task.width)[y.astype(np.intp)]
        wrong = (right + 1) % task.width if judges_labels else np.roll(right, 1, axis=1)
    best, worst = (own_scorer(task, y, answers)(np.ones(len(y))) for answers in (right, wrong))
    if not (best < worst or best > worst):
        raise FoldwiseError(
            f"search.metric {task.metric!r} gives {best:g} for right answers and {worst:g} for wrong ones, "
            "so it cannot rank models. It gets the target's labels as they are written."
        )
    own = OwnMetric(judges_labels, best > worst)
    if judges_labels and task.kind == "binary":
        return replace(own, threshold=best_threshold(replace(task, own_metric=own), *_simulated(task, y)))
    return own


def best_threshold(task: Task, y: np.ndarray, stated: np.ndarray, weight: np.ndarray) -> float:
    """Of thresholds spread over the rows and from 0 to 1, the middle one of those that score best."""
    assert task.own_metric is not None
    steps = np.linspace(0, 1, _THRESHOLDS + 1)[1:-1]
    thresholds = np.union1d(steps, np.quantile(stated, steps))
    decided = (np.where(stated >= cut, task.positive, 1 - task.positive) for cut in thresholds)
    values = np.array([own_scorer(task, y, labels)(weight) for labels in decided])
    values *= 1 if task.own_metric.higher_is_better else -1
    tied = thresholds[values >= np.fmax.reduce(values)]
    return float(tied[len(tied) // 2]) if len(tied) else 0.5


def _simulated(task: Task, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Targets, the probabilities of a calibrated model with an ROC AUC of about 0.85, and weights.

    Trying every threshold on every trial would call the user's function a hundred times as often.
    """
    rng = generator("simulated model")
    y = rng.choice(y, _SIMULATED_ROWS)
    is_positive = y == task.positive
    prior = np.log((is_positive.sum() + 1) / ((~is_positive).sum() + 1))
    log_odds = prior + _SEPARATION * rng.normal(_SEPARATION * (is_positive - 0.5))
    return y, 1 / (1 + np.exp(-log_odds)), np.ones(len(y))


def own_scorer(task: Task, y: np.ndarray, answers: np.ndarray) -> Callable[[np.ndarray], float]:
    """`answers` are class indices, (rows,), or probabilities or values, (rows, width)."""
    function, labels = _function(task), np.array(task.classes)
    actual = y if task.is_regression else labels[y.astype(np.intp)]
    if answers.ndim == 1:
        answers = labels[answers]
    elif task.kind != "multiclass":
        answers = answers[:, 0 if task.is_regression else task.positive]
    named = task.kind == "binary" and "pos_label" in _arguments(function)
    options = {"pos_label": task.classes[task.positive]} if named else {}

    def score(weight: np.ndarray) -> float:
        rows, weighted = np.arange(len(y)), {}
        if (weight != 1).any() and "sample_weight" in _arguments(function):
            weighted = {"sample_weight": weight}
        elif (weight != 1).any():
            rows = draw_by_weight(weight, len(y), generator("own metric"))
        try:
            value = float(function(actual[rows], answers[rows], **options, **weighted))
        except Exception as error:
            raise FoldwiseError(f"search.metric {task.metric!r} failed: {error!r}") from error
        return value if math.isfinite(value) else math.nan

    return score


def _function(task: Task) -> Callable[..., float]:
    if task.own_metric and not task.own_metric.is_trusted:
        raise FoldwiseError(f"The model's metric is code. If you trust its source, add --trust {task.metric}")
    return resolve(task.metric, "search.metric")


@cache
def _arguments(function: Callable[..., float]) -> list[str]:
    return list(signature(function).parameters) if callable(function) else []
