"""The way back from what a regression learner predicts to the user's units."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored


@stored("target scale")
@dataclass(frozen=True)
class TargetScale:
    centre: float = 0.0
    scale: float = 1.0
    log_shift: float | None = None  # the learner predicts log(target + log_shift)
    log_ceiling: float = 0.0  # keeps an extrapolated logarithm from exploding

    def apply(self, y: np.ndarray) -> np.ndarray:
        return ((y if self.log_shift is None else np.log(y + self.log_shift)) - self.centre) / self.scale

    def undo(self, prediction: np.ndarray) -> np.ndarray:
        value = prediction * self.scale + self.centre
        return value if self.log_shift is None else np.exp(value.clip(max=self.log_ceiling)) - self.log_shift


@stored("correction")
@dataclass(frozen=True)
class Correction:
    """Removes the bias that a trial's out-of-fold predictions show, such as a log target's."""

    factor: float = 1.0
    offset: float = 0.0

    def apply(self, prediction: np.ndarray) -> np.ndarray:
        return prediction * self.factor + self.offset
