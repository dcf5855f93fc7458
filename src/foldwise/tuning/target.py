"""What a regression learner is given to predict, and the way back to the user's units."""

import numpy as np

from foldwise.booster.settings import LOG_LOSSES
from foldwise.core.privacy import extremes
from foldwise.core.task import Task
from foldwise.families.base import Loss
from foldwise.inference.target import Correction, TargetScale

_LOSSES: dict[str, Loss] = {
    "mae": "absolute",
    "wape": "absolute",
    "pinball": "quantile",
    "poisson": "poisson",
    "tweedie": "tweedie",
    "gamma": "gamma",
}
_SKEWED = 0.75


def training_loss(task: Task, target: str = "plain") -> Loss:
    if not task.is_regression:
        return "log_loss"
    return _LOSSES.get(task.metric, "poisson" if target == "poisson" else "squared")


def fitting_targets(task: Task, y: np.ndarray) -> list[str]:
    """A logarithm, or the Poisson loss, suits a target that is never negative and has a long upper tail."""
    if not task.is_regression or y.min() < 0 or task.metric in LOG_LOSSES:
        return ["plain"]
    if np.mean(((y - y.mean()) / (y.std() or 1)) ** 3) < _SKEWED:
        return ["plain"]
    return ["plain", "log", "poisson"] if training_loss(task) == "squared" else ["plain", "log"]


def fit_scale(task: Task, y: np.ndarray, target: str) -> TargetScale:
    if not task.is_regression:
        return TargetScale()
    if target != "plain" and y.min() < 0:
        raise ValueError(f"target: {target} needs targets of 0 or more, but the lowest is {y.min():g}")
    if training_loss(task, target) in LOG_LOSSES:
        return TargetScale(scale=float(y.mean()) or 1.0)
    if target != "log":
        return TargetScale(float(y.mean()), float(y.std()) or 1.0)
    shift = 0.0 if y.min() > 0 else float(y.mean()) / 10 or 1.0
    logs = np.log(y + shift)
    return TargetScale(float(logs.mean()), float(logs.std()) or 1.0, shift, extremes(logs)[1] + 1)


def fit_correction(
    task: Task, target: str, y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None
) -> Correction:
    loss = training_loss(task)
    if loss in ("absolute", "quantile"):
        quantile = task.quantile if loss == "quantile" else 0.5
        offset = np.quantile(y - prediction[:, 0], quantile, weights=weight, method="inverted_cdf")
        return Correction(offset=float(offset))
    if task.is_regression and target == "log":
        predicted = np.average(prediction[:, 0], weights=weight)
        return Correction(factor=float(np.average(y, weights=weight) / predicted) if predicted > 0 else 1.0)
    return Correction()
