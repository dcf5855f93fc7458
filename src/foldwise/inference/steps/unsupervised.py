"""Features learnt without the target: k-means distances, mixture memberships and an autoencoder's code."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link
from foldwise.inference.recipe import Transform
from foldwise.inference.steps.network import Network
from foldwise.inference.steps.scaling import Scaler


def squared_distances(matrix: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(rows, centres), for two matrices with a column for each feature."""
    matrix, centres = matrix.astype(np.float64), centres.astype(np.float64)
    squares = (matrix**2).sum(axis=1)[:, None] - 2 * matrix @ centres.T + (centres**2).sum(axis=1)
    return np.maximum(squares, 0)


@stored("k-means")
@dataclass(frozen=True)
class Distances:
    centres: np.ndarray  # (centres, features)

    def apply(self, features: np.ndarray) -> np.ndarray:
        return np.sqrt(squared_distances(features.T, self.centres)).T

    def names(self, names: list[str]) -> list[str]:
        return [f"distance to cluster {number + 1}" for number in range(len(self.centres))]


@stored("mixture")
@dataclass(frozen=True)
class Gaussians:
    """Components with diagonal covariances."""

    shares: np.ndarray
    means: np.ndarray  # (components, features)
    variances: np.ndarray

    def log_joint(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, components), up to a constant."""
        matrix, precisions = matrix.astype(np.float64), 1 / self.variances
        squares = matrix**2 @ precisions.T - 2 * matrix @ (self.means * precisions).T
        fixed = (self.means**2 * precisions + np.log(self.variances)).sum(axis=1)
        return np.log(self.shares) - (squares + fixed) / 2

    def apply(self, features: np.ndarray) -> np.ndarray:
        return inverse_link("softmax", self.log_joint(features.T)).T

    def names(self, names: list[str]) -> list[str]:
        return [f"membership of component {number + 1}" for number in range(len(self.shares))]


@stored("autoencoder")
@dataclass(frozen=True)
class Autoencoder:
    network: Network  # its second layer is the code

    def apply(self, features: np.ndarray) -> np.ndarray:
        _, code, _, rebuilt = self.network.layers(features.T)
        return np.vstack([code.T, np.sqrt(((rebuilt - features.T) ** 2).mean(axis=1))])

    def names(self, names: list[str]) -> list[str]:
        codes = [f"autoencoder code {number + 1}" for number in range(len(self.network.biases[1]))]
        return [*codes, "autoencoder error"]


@stored("learned")
@dataclass(frozen=True)
class Unsupervised:
    """Appends what the steps make from some of the features, once those are imputed and scaled."""

    sources: np.ndarray
    scaler: Scaler
    steps: list[Transform]

    def apply(self, features: np.ndarray) -> np.ndarray:
        scaled = self.scaler.apply(features[self.sources])
        return np.concatenate([features, *(step.apply(scaled) for step in self.steps)], dtype=np.float32)

    def names(self, names: list[str]) -> list[str]:
        return names + [name for step in self.steps for name in step.names([])]
