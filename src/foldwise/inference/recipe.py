"""A Recipe: feature steps, fitted on one fold's training rows.

Steps work on (features, rows) float32 arrays, whose transpose is the column-major matrix that learners take.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.matrix import Input, Matrix


class Encoder(Protocol):
    """Makes features from the coded inputs."""

    def apply(self, matrix: Matrix) -> np.ndarray: ...

    def names(self, inputs: list[Input]) -> list[str]: ...


class Transform(Protocol):
    """Rewrites or extends the features made so far."""

    def apply(self, features: np.ndarray) -> np.ndarray: ...

    def names(self, names: list[str]) -> list[str]: ...


Encoded = tuple[Encoder, np.ndarray]  # with its training features, out of fold where it learnt from targets


@stored("recipe")
@dataclass(frozen=True)
class Recipe:
    key: str  # recipes of one run with the same key are equal, so their features are made once
    encoders: list[Encoder]
    transforms: list[Transform]
    scale: int | None = None  # the line of the matrix that predictions are a multiple of

    def apply(self, matrix: Matrix) -> np.ndarray:
        """A (rows, features) column-major matrix of finite or missing values."""
        features = np.concatenate([encoder.apply(matrix) for encoder in self.encoders], dtype=np.float32)
        for transform in self.transforms:
            features = transform.apply(features)
        return features.astype(np.float32, order="C", copy=False).T

    def names(self, inputs: list[Input]) -> list[str]:
        names = [name for encoder in self.encoders for name in encoder.names(inputs)]
        for transform in self.transforms:
            names = transform.names(names)
        return names


@stored("copy")
@dataclass(frozen=True)
class Copy:
    """Inputs as they are."""

    inputs: np.ndarray

    def apply(self, matrix: Matrix) -> np.ndarray:
        return matrix.values[self.inputs]

    def names(self, inputs: list[Input]) -> list[str]:
        return [inputs[index].name for index in self.inputs]


@stored("keep")
@dataclass(frozen=True)
class Keep:
    """Some of the features."""

    features: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return features[self.features]

    def names(self, names: list[str]) -> list[str]:
        return [names[index] for index in self.features]
