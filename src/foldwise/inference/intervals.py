"""Prediction intervals, which widen for the rows that a model finds hard."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.matrix import Matrix
from foldwise.inference.quantiles import Quantiles
from foldwise.inference.trees.trees import Trees


@stored("intervals")
@dataclass(frozen=True)
class Intervals:
    coverage: float
    knots: np.ndarray  # predictions, rising
    below: np.ndarray  # at each knot, how many spreads the bound lies from the prediction
    above: np.ndarray

    def bounds(self, prediction: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, above = self.reach(prediction)
        return prediction - below * spread, prediction + above * spread

    def reach(self, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.interp(prediction, self.knots, self.below), np.interp(prediction, self.knots, self.above)


@stored("uncertainty")
@dataclass(frozen=True)
class Uncertainty:
    log_spread: Trees
    centre: float
    intervals: Intervals
    quantiles: Quantiles | None = None
    scale: int | None = None  # the line of the matrix that errors are a multiple of, as predictions are

    def columns(self, matrix: Matrix, prediction: np.ndarray) -> dict[str, np.ndarray]:
        """`lower`, `upper` and any quantiles."""
        relative = np.exp(self.log_spread.predict(spread_features(matrix, prediction - self.centre)))
        spread = (relative * matrix.scales(self.scale))[:, 0]
        lower, upper = self.intervals.bounds(prediction, spread)
        quantiles = self.quantiles.columns(prediction, spread) if self.quantiles else {}
        return {"lower": lower, "upper": upper, **quantiles}


def spread_features(matrix: Matrix, prediction: np.ndarray) -> np.ndarray:
    values = np.delete(matrix.values, list(matrix.documents), axis=0)
    return np.concatenate([prediction[None].clip(-1e30, 1e30), values], dtype=np.float32).T
