"""Imputation with missing flags, and scaling, for learners that measure distances or add up weights."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored

_FARTHEST = 1e4  # standard deviations; keeps powers of a wild value finite


@stored("scaler")
@dataclass(frozen=True)
class Scaler:
    """Each array but `flagged` is (features, 1)."""

    median: np.ndarray
    flagged: np.ndarray  # the features that had blanks
    tail: np.ndarray | None  # the distance from the median past which values are squashed
    centre: np.ndarray
    scale: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        blank = np.isnan(features)
        scaled = ((self.unscaled(features, blank) - self.centre) / self.scale).clip(-_FARTHEST, _FARTHEST)
        return np.concatenate([scaled, blank[self.flagged]], dtype=np.float32)

    def names(self, names: list[str]) -> list[str]:
        return names + [f"{names[index]} is blank" for index in self.flagged]

    def unscaled(self, features: np.ndarray, blank: np.ndarray) -> np.ndarray:
        distance = np.where(blank, 0, features - self.median)
        return distance if self.tail is None else np.arcsinh(distance / self.tail)
