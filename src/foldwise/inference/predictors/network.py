"""A trained network as plain data."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from foldwise.core.archive import stored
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

    def first(self, rounds: int) -> NetworkPredictor:
        kept = bisect_right(self.rounds, rounds)
        return NetworkPredictor(self.rounds[:kept], self.networks[:kept], self.link)
