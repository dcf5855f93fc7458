"""Maps from a model's probabilities to ones that match observed rates."""

from dataclasses import dataclass, field

import numpy as np

from foldwise.core.stored import stored
from foldwise.core.task import CalibrationMethod
from foldwise.inference.links import softmax

FLOOR = 1e-7  # the least probability; 1 - FLOOR is below 1 in float32 too


@stored("calibrator")
@dataclass(frozen=True)
class Calibrator:
    method: CalibrationMethod
    positive: int | None = None  # None in multiclass
    slope: np.ndarray = field(default_factory=lambda: np.ones(1))
    intercept: np.ndarray = field(default_factory=lambda: np.zeros(1))
    curves: tuple[np.ndarray, ...] = ()  # isotonic: for each class, (2, knots) of log odds in and out

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """Float64 (rows, classes). In a binary task the order of the rows never changes."""
        lines = self.map_lines(as_lines(probabilities, self.positive))
        if self.positive is not None:
            lines = np.concatenate([1 - lines, lines] if self.positive else [lines, 1 - lines])
        return lines.T.astype(np.float64, order="C", copy=False)

    def map_lines(self, lines: np.ndarray) -> np.ndarray:
        if self.method == "temperature" and self.positive is None:
            lines = softmax(self.slope * np.log(lines), axis=0)
        elif self.method == "isotonic":
            odds = logit(lines)
            steps = np.stack([np.interp(line, *curve) for line, curve in zip(odds, self.curves, strict=True)])
            lines = sigmoid(steps + self.slope * odds)
        elif self.method != "none":
            lines = sigmoid(self.slope[:, None] * logit(lines) + self.intercept[:, None])
        else:
            return lines
        return floored(lines)


def as_lines(probabilities: np.ndarray, positive: int | None) -> np.ndarray:
    lines = probabilities.T if positive is None else probabilities.T[positive : positive + 1]
    return floored(lines.astype(np.float64, order="C", copy=False).clip(0, 1))


def floored(lines: np.ndarray) -> np.ndarray:
    """Mix in a little of the uniform distribution, which unlike clipping keeps the rows' order."""
    if len(lines) == 1:
        return lines * (1 - 2 * FLOOR) + FLOOR
    lines = lines + 1e-300  # a row of zeros becomes uniform
    return lines * ((1 - len(lines) * FLOOR) / lines.sum(axis=0)) + FLOOR


def logit(p: np.ndarray) -> np.ndarray:
    return np.log(p / (1 - p))


def sigmoid(raw: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(raw, -700)))
