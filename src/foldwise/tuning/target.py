"""What a regression learner is given to predict, and the way back to the user's units."""

from dataclasses import replace

import numpy as np

from foldwise.booster.settings import LOG_LOSSES
from foldwise.core.privacy import extremes
from foldwise.core.task import Task
from foldwise.families.base import Loss
from foldwise.features.rows import Rows
from foldwise.inference.matrix import MatrixEncoder
from foldwise.inference.target import Correction, TargetScale
from foldwise.schema.related.description import KNOWN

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


def per_unit(rows: Rows) -> Rows:
    """The rows as learners see them: each target divided by its row's scale, which is no feature.

    The weights make the loss on these rates the loss in the user's units. The squared loss is the exception:
    its exact weights, the squares of the scales, would leave all but the largest series unlearnt.
    """
    if not rows.has_scale:
        return rows
    scales = rows.scales
    # A new series has only a guess for a scale, so its rate may be far off, and must teach little.
    trusted = np.where(np.isnan(rows.matrix.values[-1]), scales.min(), scales)
    weight = rows.weights * trusted ** (2 - rows.task.power)
    for known in rows.matrix.values[rows.encoder.of_column(KNOWN)] + 1.0:  # and so must a young series'
        weight = weight * (known / known.max()) ** 2
    return replace(
        rows,
        encoder=MatrixEncoder(rows.encoder.inputs[:-1]),
        matrix=replace(rows.matrix, values=rows.matrix.values[:-1]),
        y=rows.y / scales,
        weight=weight / weight.mean(),
        has_scale=False,
    )


def fitting_targets(task: Task, y: np.ndarray) -> list[str]:
    """A logarithm, or the Poisson loss, suits a target that is never negative and has a long upper tail."""
    if not task.is_regression or y.min() < 0 or task.metric in LOG_LOSSES:
        return ["plain"]
    if np.mean(((y - y.mean()) / (y.std() or 1)) ** 3) < _SKEWED:
        return ["plain"]
    return ["plain", "log", "poisson"] if training_loss(task) == "squared" else ["plain", "log"]


def fit_scale(task: Task, y: np.ndarray, target: str, weight: np.ndarray | None = None) -> TargetScale:
    if not task.is_regression:
        return TargetScale()
    if target != "plain" and y.min() < 0:
        raise ValueError(f"target: {target} needs targets of 0 or more, but the lowest is {y.min():g}")
    mean, deviation = _moments(y, weight)
    if training_loss(task, target) in LOG_LOSSES:
        return TargetScale(scale=mean or 1.0)
    if target != "log":
        return TargetScale(mean, deviation)
    shift = 0.0 if y.min() > 0 else mean / 10 or 1.0
    logs = np.log(y + shift)
    return TargetScale(*_moments(logs, weight), shift, extremes(logs)[1] + 1)


def _moments(values: np.ndarray, weight: np.ndarray | None) -> tuple[float, float]:
    """The mean, and the standard deviation or 1."""
    mean = float(np.average(values, weights=weight))
    return mean, float(np.average((values - mean) ** 2, weights=weight)) ** 0.5 or 1.0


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
