"""A linear model as plain data."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link


@stored("linear predictor")
@dataclass(frozen=True)
class LinearPredictor:
    coefficients: np.ndarray  # (features, outputs)
    intercept: np.ndarray
    link: str

    def predict(self, features: np.ndarray) -> np.ndarray:
        return inverse_link(self.link, features.astype(np.float64) @ self.coefficients + self.intercept)
