"""A smooth estimate of the target, as a feature for trees, which can only make steps."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.steps.network import Network
from foldwise.inference.steps.scaling import Scaler

_CHUNK = 256  # rows whose hidden layer stays in the processor's cache


@stored("smoother")
@dataclass(frozen=True)
class Smoother:
    """Adds the outputs of a network with one hidden layer, which sees the scaled `sources`."""

    sources: np.ndarray  # feature indices
    scaler: Scaler
    network: Network
    signals: list[str]  # what each output estimates

    def apply(self, features: np.ndarray) -> np.ndarray:
        scaled = self.scaler.apply(features[self.sources]).T
        chunks = np.split(scaled, range(_CHUNK, len(scaled), _CHUNK))
        estimates = np.concatenate([self.network.layers(chunk)[-1] for chunk in chunks])
        return np.concatenate([features, estimates.T], dtype=np.float32)

    def names(self, names: list[str]) -> list[str]:
        return names + [f"smooth estimate of {signal}" for signal in self.signals]
