"""The network that the `mlp` family of foldwise 0.1.0 saved. Today's is in perceptrons.py."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link
from foldwise.inference.steps.network import Network


@stored("network predictor")
@dataclass(frozen=True)
class NetworkPredictor:
    """The network as it stood at each checkpoint of its training. The last one predicts."""

    rounds: list[int]
    networks: list[Network]
    link: str

    def predict(self, features: np.ndarray) -> np.ndarray:
        return inverse_link(self.link, self.networks[-1].layers(features)[-1])
