"""A loss and its checked targets: where boosting starts, and the units that it works in."""

from dataclasses import dataclass

import numpy as np

from foldwise.booster.kernels.workspace import LOGISTIC, QUANTILE, SOFTMAX, SQUARED, TWEEDIE
from foldwise.booster.settings import LOG_LOSSES, Settings, require_integer

MAX_TARGET = 1e36  # Leaves hold float32.
MAX_LOG_STEP = 10.0  # Newton steps on a log scale overshoot wildly where the hessian is tiny.
ABSENT_SHARE = 1e-3  # A class with no rows starts as if it had this much of one.


@dataclass(frozen=True, eq=False)
class Objective:
    loss: int
    target: np.ndarray
    weight: np.ndarray  # With a mean of 1 over the rows that have any.
    weight_unit: float
    base: np.ndarray
    target_unit: float = 1.0
    max_step: float = np.inf
    quantile: float = 0.5
    power: float = 1.0


def make_objective(
    rows: int, y: np.ndarray, weight: np.ndarray | None, settings: Settings, n_classes: int
) -> Objective:
    y = checked_vector("y", y, rows)
    weight, unit = _relative_weights(weight, rows)
    if settings.loss == "log_loss":
        base = _class_base(y, weight, n_classes)
        return Objective(
            LOGISTIC if n_classes == 2 else SOFTMAX, y, weight, unit, base, max_step=MAX_LOG_STEP
        )
    _refuse(np.abs(y) > MAX_TARGET, "y", y, f"must be within {MAX_TARGET:g} of zero: rescale it")
    mean = float(np.average(y, weights=weight))
    if settings.loss == "squared":
        spread = float(np.sqrt(np.average((y - mean) ** 2, weights=weight))) or 1.0
        return Objective(SQUARED, y, weight, unit, np.array([mean]), spread)
    if settings.loss in LOG_LOSSES:
        name, power = settings.loss.capitalize(), settings.variance_power
        _refuse(y < 0, "y", y, f"must not be negative for the {name} loss")
        _refuse((y == 0) & (power == 2), "y", y, "must be positive for the gamma loss")
        if mean == 0:
            raise ValueError(f"y is 0 in every row, but the {name} loss needs a positive value")
        return Objective(TWEEDIE, y, weight, unit, np.log([mean]), mean, MAX_LOG_STEP, power=power)
    quantile = settings.quantile if settings.loss == "quantile" else 0.5
    base = np.quantile(y, [quantile], weights=weight, method="inverted_cdf")
    return Objective(QUANTILE, y, weight, unit, base, quantile=quantile)


def checked_vector(name: str, values: np.ndarray, rows: int) -> np.ndarray:
    values = np.asarray(values, np.float64)
    if values.shape != (rows,):
        raise ValueError(f"{name} has shape {values.shape}, but must have one value for each of {rows} rows")
    _refuse(~np.isfinite(values), name, values, "must be finite, and not NaN")
    return values


def checked_weights(weight: np.ndarray, rows: int) -> np.ndarray:
    weight = checked_vector("sample_weight", weight, rows)
    _refuse(weight < 0, "sample_weight", weight, "must not be negative")
    if not weight.any():
        raise ValueError("Every sample weight is zero, but at least one must be positive")
    return weight


def _relative_weights(weight: np.ndarray | None, rows: int) -> tuple[np.ndarray, float]:
    if weight is None:
        return np.broadcast_to(1.0, rows), 1.0
    weight = checked_weights(weight, rows)
    unit = float((weight / np.count_nonzero(weight)).sum())
    return weight / unit, unit


def _class_base(y: np.ndarray, weight: np.ndarray, n_classes: int) -> np.ndarray:
    require_integer("n_classes", n_classes, 2)
    _refuse(
        (y < 0) | (y >= n_classes) | (y != np.floor(y)), "y", y, f"must be a class index below {n_classes}"
    )
    totals = np.bincount(y.astype(np.intp), weight, n_classes)
    logs = np.log(np.where(totals > 0, totals, ABSENT_SHARE) / totals.sum())
    return np.diff(logs) if n_classes == 2 else logs


def _refuse(is_wrong: np.ndarray, name: str, values: np.ndarray, rule: str) -> None:
    if is_wrong.any():
        row = is_wrong.argmax()
        raise ValueError(f"{name} is {values[row]:g} in row {row}, but {rule}")
