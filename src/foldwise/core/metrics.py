"""Scores of predictions. A target is (rows,), a prediction (rows, width), a weight (rows,) or None.

A metric first does all the work that does not depend on the weights, and returns a function of them.
So a bootstrap, which only changes the weights, sorts once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from foldwise.core import ranking
from foldwise.core.own_metric import own_scorer
from foldwise.core.task import Task, TaskKind

Scorer = Callable[[np.ndarray], float]
RowLoss = Callable[[Task, np.ndarray, np.ndarray], np.ndarray]

CLASSIFICATION: tuple[TaskKind, ...] = ("binary", "multiclass")
REGRESSION: tuple[TaskKind, ...] = ("regression",)
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    higher_is_better: bool
    tasks: tuple[TaskKind, ...]
    kind: Literal["smooth", "rank", "label", "own"]  # the last: the user's, of probabilities or values
    always_reported: bool = True


METRICS = {
    metric.name: metric
    for metric in (
        Metric("log_loss", "Log loss", False, CLASSIFICATION, "smooth"),
        Metric("roc_auc", "ROC AUC", True, CLASSIFICATION, "rank"),
        Metric("average_precision", "Average precision", True, CLASSIFICATION, "rank"),
        Metric("precision_at_top", "Precision at the top", True, ("binary",), "rank", always_reported=False),
        Metric("brier", "Brier score", False, CLASSIFICATION, "smooth"),
        Metric("accuracy", "Accuracy", True, CLASSIFICATION, "label"),
        Metric("balanced_accuracy", "Balanced accuracy", True, CLASSIFICATION, "label"),
        Metric("f1", "F1", True, CLASSIFICATION, "label"),
        Metric("rmse", "RMSE", False, REGRESSION, "smooth"),
        Metric("mae", "MAE", False, REGRESSION, "smooth"),
        Metric("r2", "R²", True, REGRESSION, "smooth"),
        Metric("wape", "WAPE", False, REGRESSION, "smooth", always_reported=False),
        Metric("poisson", "Poisson deviance", False, REGRESSION, "smooth", always_reported=False),
        Metric("tweedie", "Tweedie deviance", False, REGRESSION, "smooth", always_reported=False),
        Metric("gamma", "Gamma deviance", False, REGRESSION, "smooth", always_reported=False),
        Metric("pinball", "Pinball loss", False, REGRESSION, "smooth", always_reported=False),
    )
}


def describe(name: str, task: Task) -> Metric:
    """One of ours, or the task's own."""
    if name in METRICS or task.own_metric is None:
        return METRICS[name]
    own = task.own_metric
    title = name.rpartition(".")[2]
    return Metric(name, title, own.higher_is_better, (task.kind,), "label" if own.judges_labels else "own")


def score(
    name: str,
    task: Task,
    y: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray | None = None,
    threshold: float = 0.5,
) -> float:
    """NaN where the metric is undefined. In multiclass, ROC AUC, average precision and F1 are macro."""
    if len(y) == 0:
        return math.nan
    return scorer(name, task, y, prediction, threshold)(weights_or_ones(weight, len(y)))


def scores(
    task: Task,
    y: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray | None = None,
    threshold: float = 0.5,
) -> dict[str, float]:
    values = {name: score(name, task, y, prediction, weight, threshold) for name in reported_metrics(task)}
    return {name: value for name, value in values.items() if math.isfinite(value)}


def reported_metrics(task: Task) -> list[str]:
    return [
        name
        for name, metric in METRICS.items()
        if task.kind in metric.tasks and (metric.always_reported or name == task.metric)
    ] + ([task.metric] if task.own_metric and task.own_metric.is_trusted else [])


def loss(task: Task, y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The task's metric, signed so that lower is better. A binary label metric takes its best threshold."""
    metric = describe(task.metric, task)
    if metric.kind == "label" and task.kind == "binary" and len(y) and not task.own_metric:
        cuts = ranking.cuts(y == task.positive, prediction[:, task.positive], weights_or_ones(weight, len(y)))
        return -float(np.fmax.reduce(score_cuts(metric.name, cuts)))
    threshold = task.own_metric.threshold if task.own_metric else 0.5
    value = score(metric.name, task, y, prediction, weight, threshold)
    return -value if metric.higher_is_better else value


def perfect_loss(task: Task, y: np.ndarray, weight: np.ndarray | None) -> float:
    """The loss of predictions that are all right."""
    right = y[:, None] if task.is_regression else (y[:, None] == np.arange(task.width)).astype(np.float32)
    return loss(task, y, right, weight)


def smooth_loss(task: Task, y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None = None) -> float:
    """A loss without steps, for choices that a rank or label metric would make on noise."""
    if describe(task.metric, task).kind == "smooth":
        return loss(task, y, prediction, weight)
    return score("rmse" if task.is_regression else "log_loss", task, y, prediction, weight)


def decide(task: Task, prediction: np.ndarray, threshold: float = 0.5) -> np.ndarray:
    """Class indices: the positive class from the threshold up, or the likeliest of many."""
    if task.kind != "binary":
        return prediction.argmax(axis=1)
    return np.where(prediction[:, task.positive] >= np.float64(threshold), task.positive, 1 - task.positive)


def total_bias(y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None = None) -> float:
    """How far the predictions' total lies above the targets', as a share of the targets' absolute total."""
    return _quotient(prediction[:, 0] - y, np.abs(y), weights_or_ones(weight, len(y)))


def reliability(
    task: Task, y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None = None, bins: int = 10
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For bins of about equal size: the mean stated probability, the observed rate, and the weight.

    The probability is the positive class's, or in multiclass the likeliest class's.
    """
    about = np.full(len(y), task.positive) if task.kind == "binary" else prediction.argmax(axis=1)
    stated, weight = _own_column(about, prediction), weights_or_ones(weight, len(y))
    index = np.searchsorted(np.quantile(stated, np.arange(1, bins) / bins), stated)
    mass, expected, observed = (np.bincount(index, weight * values) for values in (1, stated, y == about))
    filled = mass > 0
    return expected[filled] / mass[filled], observed[filled] / mass[filled], mass[filled]


def calibration_error(
    task: Task, y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None = None, bins: int = 10
) -> float:
    """The mean distance of the reliability curve from the diagonal."""
    stated, observed, mass = reliability(task, y, prediction, weight, bins)
    return weighted_mean(np.abs(stated - observed), mass)


def weights_or_ones(weight: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weight is None else weight


def weighted_mean(values: np.ndarray, weight: np.ndarray) -> float:
    return _divide(np.einsum("i,i", values, weight), weight.sum())  # einsum, unlike dot, has one thread


def scorer(name: str, task: Task, y: np.ndarray, prediction: np.ndarray, threshold: float = 0.5) -> Scorer:
    """The metric on these rows, as a function of their weights."""
    if name not in METRICS:
        judges_labels = describe(name, task).kind == "label"
        return own_scorer(task, y, decide(task, prediction, threshold) if judges_labels else prediction)
    if METRICS[name].kind == "rank":
        return _rank_scorer(name, task, y, prediction)
    if METRICS[name].kind == "label":
        return _label_scorer(name, task, y.astype(np.intp), decide(task, prediction, threshold))
    losses = ROW_LOSSES[name](task, y, prediction)
    if name == "rmse":
        return lambda weight: math.sqrt(weighted_mean(losses, weight))
    if name == "r2":
        return lambda weight: 1 - _quotient(losses, squared_deviations(y, weight), weight)
    if name == "wape":
        return partial(_quotient, losses, np.abs(y))
    return partial(weighted_mean, losses)


def squared_deviations(y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    shifted = y - y[weight.argmax()]  # makes a constant target exactly zero
    return np.square(shifted - weighted_mean(shifted, weight))


def score_cuts(name: str, cuts: ranking.Cuts) -> np.ndarray:
    """A binary label metric at each threshold."""
    hits, false_alarms = cuts.true_positives, cuts.false_positives
    positives, negatives = hits[-1], false_alarms[-1]
    with np.errstate(invalid="ignore", divide="ignore"):
        if name == "f1":
            return 2 * hits / (positives + hits + false_alarms)
        if name == "accuracy" or not (positives and negatives):
            return (hits + negatives - false_alarms) / (positives + negatives)
        return (hits / positives + 1 - false_alarms / negatives) / 2


def _rank_scorer(name: str, task: Task, y: np.ndarray, prediction: np.ndarray) -> Scorer:
    classes = [task.positive] if task.kind == "binary" else np.unique(y).astype(int).tolist()
    rankings = [ranking.rank(y == index, prediction[:, index]) for index in classes]
    areas: dict[str, Callable[[ranking.Ranking, np.ndarray], float]] = {
        "roc_auc": ranking.roc_auc,
        "average_precision": ranking.average_precision,
        "precision_at_top": partial(ranking.precision_at_top, share=task.top),
    }
    area = areas[name]

    def macro(weight: np.ndarray) -> float:
        defined = [value for ranked in rankings if not math.isnan(value := area(ranked, weight))]
        return _divide(sum(defined), len(defined))

    return macro


def _label_scorer(name: str, task: Task, actual: np.ndarray, decided: np.ndarray) -> Scorer:
    correct = (actual == decided).astype(np.float64)
    if name == "accuracy":
        return partial(weighted_mean, correct)
    counted = [task.positive] if name == "f1" and task.kind == "binary" else slice(None)

    def macro(weight: np.ndarray) -> float:
        hits = np.bincount(actual, weight * correct, task.width)[counted]
        chances = np.bincount(actual, weight, task.width)[counted]
        if name == "f1":
            chances = (chances + np.bincount(decided, weight, task.width)[counted]) / 2
        present = chances > 0
        return _divide((hits[present] / chances[present]).sum(), int(present.sum()))

    return macro


def _log_losses(task: Task, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(_own_column(y, prediction), SMALLEST_PROBABILITY))


def _brier_losses(task: Task, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    own = _own_column(y, prediction)
    if task.kind == "binary":
        return np.square(1 - own)
    return np.maximum(np.einsum("ij,ij->i", prediction, prediction, dtype=np.float64) + 1 - 2 * own, 0)


def _squared_errors(task: Task, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return np.square(y - prediction[:, 0])


def _absolute_errors(task: Task, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return np.abs(y - prediction[:, 0])


def half_deviances(y: np.ndarray, mean: np.ndarray, power: float) -> np.ndarray:
    """Of the Tweedie distribution, which is Poisson's at a power of 1 and the gamma at 2."""
    if power == 1:
        return y * np.log(np.where(y > 0, y / mean, 1)) - y + mean
    if power == 2:
        return np.log(mean / y) + y / mean - 1
    low, high = 1 - power, 2 - power
    return np.maximum(y**high / (low * high) - y * mean**low / low + mean**high / high, 0)


def _deviances(name: str, task: Task, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    power = {"poisson": 1, "gamma": 2}.get(name, task.power)
    if y.min() < 0 or (power == 2 and y.min() == 0):
        return np.full(len(y), np.nan)
    # A learner with no log link can predict zero or less, which should cost much but not infinitely.
    mean = np.where(prediction[:, 0] > 0, prediction[:, 0], np.float64(1e-6 * (y.mean() or 1)))
    return 2 * half_deviances(y, mean, power)


def _pinball_losses(task: Task, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    error = y - prediction[:, 0]
    return np.maximum(task.quantile * error, (task.quantile - 1) * error)


# What each row adds to a smooth metric.
ROW_LOSSES: dict[str, RowLoss] = {
    "log_loss": _log_losses,
    "brier": _brier_losses,
    "rmse": _squared_errors,
    "r2": _squared_errors,
    "mae": _absolute_errors,
    "wape": _absolute_errors,
    **{name: partial(_deviances, name) for name in ("poisson", "tweedie", "gamma")},
    "pinball": _pinball_losses,
}


def _own_column(index: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return prediction[np.arange(len(index)), index.astype(np.intp)].astype(np.float64, copy=False)


def _quotient(top: np.ndarray, bottom: np.ndarray, weight: np.ndarray) -> float:
    return _divide(weighted_mean(top, weight), weighted_mean(bottom, weight))


def _divide(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 0 else math.nan
