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

# Standard errors by which a method must beat the best simpler one. A needless temperature costs almost
# nothing, while a needless isotonic map adds noise to every probability.
_EVIDENCE: dict[CalibrationMethod, float] = {"temperature": 0.25, "sigmoid": 1.0, "isotonic": 2.0}
_LEAST_SLOPE = 0.01  # keeps every map rising
_MOST_CELLS = 1_000_000
_CROSS_FITS = 5
_ISOTONIC_BINS = 256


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
        curves = tuple(_fit_isotonic(odds, hit, weight) for odds, hit in zip(logit(lines), hits, strict=True))
        return Calibrator(method, positive, np.array([_LEAST_SLOPE / 10]), curves=curves)
    if method == "temperature" and positive is None:
        return Calibrator(method, positive, _fit_softmax(np.log(lines), hits, weight))
    fitted = [
        _fit_logistic(*line, weight, method == "sigmoid") for line in zip(logit(lines), hits, strict=True)
    ]
    return Calibrator(method, positive, *np.array(fitted).T)


def _fit_logistic(odds: np.ndarray, hit: np.ndarray, weight: np.ndarray, has_intercept: bool) -> np.ndarray:
    """Slope and intercept."""
    design = np.array([odds, np.full(len(odds), float(has_intercept))])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        raw = point @ design
        return weight @ (np.logaddexp(0, raw) - hit * raw), design @ (weight * (sigmoid(raw) - hit))

    return _minimise(loss, np.array([1.0, 0.0]))


def _fit_softmax(logs: np.ndarray, hits: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The inverse temperature."""
    logs = logs - logs.max(axis=0)
    own = np.einsum("ij,ij->j", logs, hits)

    def loss(slope: np.ndarray) -> tuple[float, np.ndarray]:
        mass = np.exp(slope * logs)
        total = mass.sum(axis=0)
        return weight @ (np.log(total) - slope * own), weight @ (
            np.einsum("ij,ij->j", mass, logs) / total - own
        )

    return _minimise(loss, np.ones(1))


def _minimise(loss: Callable[[np.ndarray], tuple[float, np.ndarray]], unchanged: np.ndarray) -> np.ndarray:
    """`loss` gives its gradient too. A unit normal prior around no change keeps separable rows finite."""
    from scipy.optimize import minimize  # slow to import, and regression never comes here

    def with_prior(point: np.ndarray) -> tuple[float, np.ndarray]:
        (value, gradient), away = loss(point), point - unchanged
        return value + away @ away / 2, gradient + away

    bounds = [(_LEAST_SLOPE, None), (None, None)][: len(unchanged)]
    return minimize(
        with_prior, unchanged, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}
    ).x


def _fit_isotonic(odds: np.ndarray, hit: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Knots as (2, knots), at the centres of the pools. Joining them gives slopes in place of steps."""
    from scipy.optimize import isotonic_regression

    def pooled(bins: np.ndarray) -> np.ndarray:
        starts = isotonic_regression(bins[1] / bins[0], weights=bins[0]).blocks[:-1]
        return np.add.reduceat(bins, starts, axis=1)

    index = ((odds - odds.min()) * (_ISOTONIC_BINS / (np.ptp(odds) or 1))).astype(np.intp)
    bins = np.array([np.bincount(index, values) for values in (weight, weight * hit, weight * odds)])
    pools = pooled(bins[:, bins[0] > 0])
    # Half a row of each outcome keeps a pure pool from claiming certainty.
    pools[1] = pools[0] * (pools[1] + 0.5) / (pools[0] + 1)
    mass, hits, moment = pooled(pools)
    return np.array([moment / mass, np.log(hits / (mass - hits))])


def _row_losses(lines: np.ndarray, hits: np.ndarray) -> np.ndarray:
    own = np.where(hits[0], lines[0], 1 - lines[0]) if len(lines) == 1 else np.einsum("ij,ij->j", lines, hits)
    return -np.log(own)


def _positive(task: Task) -> int | None:
    return task.positive if task.kind == "binary" else None
