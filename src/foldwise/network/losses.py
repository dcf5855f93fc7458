"""The losses that the network learns by: where its outputs start, and their gradients."""

from dataclasses import dataclass

import numpy as np

_LARGEST_LOG = 15  # of a mean; the target's own mean is 1


@dataclass(frozen=True)
class Objective:
    link: str  # identity, log, logit or softmax
    outputs: int = 1
    quantile: float | None = None  # with the identity link: the pinball loss, in place of squared error
    power: float = 1.0  # with the log link: Tweedie's, where 1 is Poisson and 2 is gamma

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The best constant raw scores, (outputs,)."""
        if self.link in ("logit", "softmax"):
            logs = np.log(np.bincount(y.astype(np.intp), weight, max(self.outputs, 2)) + 0.1)
            return np.diff(logs) if self.link == "logit" else logs - logs.mean()
        if self.quantile is not None:
            return np.quantile(y, [self.quantile], weights=weight, method="inverted_cdf")
        mean = np.average(y, weights=weight, keepdims=True)
        return np.log(mean + 1e-6) if self.link == "log" else mean

    def gradient(self, raw: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of each row's loss, by its raw scores, (..., outputs). `y` is (..., 1)."""
        if self.link == "logit":
            return 0.5 + 0.5 * np.tanh(raw / 2) - y
        if self.link == "softmax":
            powers = np.exp(raw - raw.max(axis=-1, keepdims=True))
            return powers / powers.sum(axis=-1, keepdims=True) - (y == np.arange(self.outputs))
        if self.link == "log":
            mean = np.exp(raw.clip(-_LARGEST_LOG, _LARGEST_LOG))
            return (mean - y) * mean ** (1 - self.power)
        return raw - y if self.quantile is None else (raw > y) - np.float32(self.quantile)
