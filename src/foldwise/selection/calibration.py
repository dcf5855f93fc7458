"""Maps from a model's probabilities to ones that match observed rates, and the choice among them.

Work is laid out as (classes, rows), which numpy reduces quickly. A binary task has one line, the
positive class's. Sigmoid and isotonic treat many classes one against the rest, then normalise.
"""

from collections.abc import Callable

import numpy as np

from foldwise.core.metrics import weighted_mean, weights_or_ones
from foldwise.core.seeds import generator
from foldwise.core.task import CalibrationMethod, Task
from foldwise.inference.calibrator import Calibrator, as_lines, logit, sigmoid
from foldwise.selection.isotonic import fit_isotonic

# Standard errors by which a method must beat the best simpler one. A needless temperature costs almost
# nothing, while a needless isotonic map adds noise to every probability.
_EVIDENCE: dict[CalibrationMethod, float] = {"temperature": 0.25, "sigmoid": 1.0, "isotonic": 2.0}
_LEAST_SLOPE = 0.01  # keeps every map rising
_MOST_CELLS = 1_000_000
_CROSS_FITS = 5


def fit_calibrator(
    method: CalibrationMethod, task: Task, y: np.ndarray, p: np.ndarray, weight: np.ndarray | None = None
) -> Calibrator:
    rows = _usable_rows(task, weight, len(y))
    return _fit(method, task, *_prepare(task, y, p, weight, rows))


def choose_calibration(
    task: Task,
    y: np.ndarray,
    p: np.ndarray,
    weight: np.ndarray | None,
    fold_ids: np.ndarray,
    is_ordered: bool = False,
) -> tuple[CalibrationMethod, dict[CalibrationMethod, float]]:
    """The simplest method that no richer one clearly beats, and each method's cross-fitted log loss.

    If the folds are in time order, each is calibrated on those before it.
    """
    rows = _usable_rows(task, weight, len(y))
    lines, hits, weight = _prepare(task, y, p, weight, rows)
    part = np.unique(fold_ids[rows], return_inverse=True)[1] % _CROSS_FITS
    if not part.any():
        part = np.arange(len(rows)) * _CROSS_FITS // max(len(rows), 1)
    losses: dict[CalibrationMethod, np.ndarray] = {"none": _row_losses(lines, hits)}
    chosen: CalibrationMethod = "none"
    for method, evidence in _EVIDENCE.items():
        losses[method] = _cross_fitted_losses(method, task, lines, hits, weight, part, is_ordered)
        gains = losses[chosen] - losses[method]
        noise = np.sqrt(np.square(weight * (gains - weighted_mean(gains, weight))).sum())
        if (weight * gains).sum() > evidence * noise:
            chosen = method
    return chosen, {method: weighted_mean(values, weight) for method, values in losses.items()}


def _cross_fitted_losses(
    method: CalibrationMethod,
    task: Task,
    lines: np.ndarray,
    hits: np.ndarray,
    weight: np.ndarray,
    part: np.ndarray,
    is_ordered: bool,
) -> np.ndarray:
    losses = np.empty(len(weight))
    for number in np.unique(part):
        held, known = part == number, part < number if is_ordered else part != number
        fitted = _fit(method, task, lines.compress(known, 1), hits.compress(known, 1), weight[known])
        losses[held] = _row_losses(fitted.map_lines(lines.compress(held, 1)), hits.compress(held, 1))
    return losses


def _usable_rows(task: Task, weight: np.ndarray | None, count: int) -> np.ndarray:
    rows = np.flatnonzero(weights_or_ones(weight, count) > 0)
    limit = _MOST_CELLS // task.width
    return (
        rows if len(rows) <= limit else np.sort(generator("calibration").choice(rows, limit, replace=False))
    )


def _prepare(
    task: Task, y: np.ndarray, p: np.ndarray, weight: np.ndarray | None, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Probabilities and outcomes as lines, and weights that add up to the effective number of rows."""
    positive = _positive(task)
    classes = np.arange(task.width) if positive is None else np.array([positive])
    weight = weights_or_ones(weight, len(y))[rows]
    return as_lines(p[rows], positive), y[rows] == classes[:, None], weight / weighted_mean(weight, weight)


def _fit(
    method: CalibrationMethod, task: Task, lines: np.ndarray, hits: np.ndarray, weight: np.ndarray
) -> Calibrator:
    positive = _positive(task)
    if method == "none" or len(weight) == 0:
        return Calibrator("none", positive)
    if method == "isotonic":
        curves = tuple(fit_isotonic(odds, hit, weight) for odds, hit in zip(logit(lines), hits, strict=True))
        return Calibrator(method, positive, np.array([_LEAST_SLOPE / 10]), curves=curves)
    if method == "temperature" and positive is None:
        return Calibrator(method, positive, _fit_softmax(np.log(lines), hits, weight))
    fitted = [
        _fit_logistic(*line, weight, method == "sigmoid") for line in zip(logit(lines), hits, strict=True)
    ]
    return Calibrator(method, positive, *np.array(fitted).T)


def _fit_logistic(odds: np.ndarray, hit: np.ndarray, weight: np.ndarray, has_intercept: bool) -> np.ndarray:
    """Slope and intercept. A unit normal prior around no change keeps separable rows finite."""
    design = np.array([odds, np.full(len(odds), float(has_intercept))])
    weighted = design * weight
    observed = np.einsum("ij,j", weighted, hit)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        raw, away = point[0] * odds + point[1], point - (1, 0)
        p = sigmoid(raw)
        loss = np.einsum("i,i", weight, np.maximum(raw, 0) - np.log(np.maximum(p, 1 - p)))
        gradient = np.einsum("ij,j", weighted, p) - observed + away
        (aa, ab), (_, bb) = np.einsum("ij,kj", weighted * (p * (1 - p)), design) + np.eye(2)
        slope = max((ab * gradient[1] - bb * gradient[0]) / (aa * bb - ab * ab), _LEAST_SLOPE - point[0])
        step = np.array([slope, -(gradient[1] + ab * slope) / bb])
        return loss + (away * away / 2 - point * observed).sum(), step

    return _newton(objective, np.array([1.0, 0.0]))


def _fit_softmax(logs: np.ndarray, hits: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The inverse temperature, under the same prior."""
    logs = logs - logs.max(axis=0)
    own = np.einsum("ij,ij->j", logs, hits)

    def objective(slope: np.ndarray) -> tuple[float, np.ndarray]:
        mass = np.exp(slope * logs)
        total = mass.sum(axis=0)
        mass *= logs
        mean, square = mass.sum(axis=0) / total, np.einsum("ij,ij->j", mass, logs) / total
        loss = (weight * (np.log(total) - slope * own)).sum() + (slope[0] - 1) ** 2 / 2
        step = -((weight * (mean - own)).sum() + slope - 1) / ((weight * (square - mean**2)).sum() + 1)
        return loss, np.maximum(step, _LEAST_SLOPE - slope)

    return _newton(objective, np.ones(1))


def _newton(objective: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray) -> np.ndarray:
    """Minimise a convex function that returns its value and Newton step. A step that overshoots is halved."""
    value, step = objective(point)
    for _ in range(100):
        if np.abs(step).max() < 1e-3:
            return point + step
        next_value, next_step = objective(point + step)
        if next_value <= value:
            point, value, step = point + step, next_value, next_step
        else:
            step = step / 2
    return point


def _row_losses(lines: np.ndarray, hits: np.ndarray) -> np.ndarray:
    own = np.where(hits[0], lines[0], 1 - lines[0]) if len(lines) == 1 else np.einsum("ij,ij->j", lines, hits)
    return -np.log(own)


def _positive(task: Task) -> int | None:
    return task.positive if task.kind == "binary" else None
