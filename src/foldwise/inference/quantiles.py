"""Quantiles of a regression target, for each row."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored


@stored("quantiles")
@dataclass(frozen=True)
class Quantiles:
    levels: list[float]  # rising
    knots: np.ndarray  # predictions, rising
    # (levels, knots): how many spreads each quantile lies above the prediction. They rise with the level at
    # every knot, and so between knots, which keeps a row's quantiles from crossing.
    offsets: np.ndarray

    def columns(self, prediction: np.ndarray, spread: np.ndarray) -> dict[str, np.ndarray]:
        return {
            f"quantile_{level:g}": prediction + spread * np.interp(prediction, self.knots, offsets)
            for level, offsets in zip(self.levels, self.offsets, strict=True)
        }
