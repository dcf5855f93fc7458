"""A feed-forward network as plain data, for the `mlp` family and the autoencoder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda sums: np.maximum(sums, 0),
    "sigmoid": lambda sums: 0.5 + 0.5 * np.tanh(sums / 2),
    "silu": lambda sums: sums * (0.5 + 0.5 * np.tanh(sums / 2)),
    "tanh": np.tanh,
}


@stored("network")
@dataclass(frozen=True)
class Network:
    weights: list[np.ndarray]  # (inputs, units) for each layer
    biases: list[np.ndarray]
    activation: str  # of every layer but the last

    def layers(self, matrix: np.ndarray) -> list[np.ndarray]:
        """Each layer's output, (rows, units), for a (rows, features) matrix."""
        outputs = [matrix.astype(np.float64, copy=False)]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            sums = outputs[-1] @ weights.astype(np.float64, copy=False) + biases
            outputs.append(ACTIVATIONS[self.activation](sums) if len(outputs) < len(self.weights) else sums)
        return outputs[1:]
