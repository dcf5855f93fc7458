"""A kernel machine as plain data."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.predictors.linear import LinearPredictor
from foldwise.inference.steps.unsupervised import squared_distances

_CHUNK = 2048  # rows, which bounds the kernel matrix


def rbf_kernel(features: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    return np.exp(-gamma * squared_distances(features, centres))


@stored("kernel predictor")
@dataclass(frozen=True)
class KernelPredictor:
    """A linear model of a row's likeness to each centre."""

    centres: np.ndarray  # (centres, features)
    gamma: float
    linear: LinearPredictor
    holds_rows = True

    def predict(self, features: np.ndarray) -> np.ndarray:
        chunks = np.split(features, range(_CHUNK, len(features), _CHUNK))
        return np.concatenate([self.linear.predict(rbf_kernel(c, self.centres, self.gamma)) for c in chunks])
