"""Regression intervals that widen for harder rows: a small booster learns the size of the errors."""

from dataclasses import dataclass

import numpy as np

from foldwise.booster.trees import Trees
from foldwise.core.archive import stored
from foldwise.features.coding import Coded
from foldwise.model.intervals import Intervals, fit_intervals

_MOST_ROWS = 60_000
_ROUNDS = 50


@stored("uncertainty")
@dataclass(frozen=True)
class Uncertainty:
    log_spread: Trees
    centre: float
    intervals: Intervals

    def bounds(self, coded: Coded, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spread = np.exp(self.log_spread.predict(_features(coded, prediction - self.centre))[:, 0])
        return self.intervals.bounds(prediction, spread)


def fit_uncertainty(
    coded: Coded,
    y: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray | None,
    blocks: np.ndarray,
    coverage: float,
) -> Uncertainty:
    """From out-of-fold predictions. The spreads that set the bounds are cross-fitted over the blocks too."""
    rows = np.arange(0, len(y), len(y) // _MOST_ROWS + 1)
    rows = rows if weight is None else rows[weight[rows] > 0]
    y, prediction, blocks = y[rows], prediction[rows], blocks[rows]
    weight = np.ones(len(rows)) if weight is None else weight[rows]
    centre = float(prediction.mean())
    features, errors = _features(coded.take(rows), prediction - centre), np.abs(y - prediction)
    errors += 0.05 * errors.mean() or 1e-12
    log_spread = _fit_spread(features, errors, weight)
    spread = np.full(len(y), errors.mean())
    for block in np.unique(blocks) if np.ptp(blocks) else ():
        held = blocks == block
        fitted = _fit_spread(features[~held], errors[~held], weight[~held])
        spread[held] = np.exp(fitted.predict(features[held])[:, 0])
    return Uncertainty(log_spread, centre, fit_intervals(y, prediction, spread, weight, coverage))


def _features(coded: Coded, prediction: np.ndarray) -> np.ndarray:
    values = np.delete(coded.values, list(coded.documents), axis=0)
    return np.concatenate([prediction[None].clip(-1e30, 1e30), values], dtype=np.float32).T


def _fit_spread(features: np.ndarray, errors: np.ndarray, weight: np.ndarray) -> Trees:
    # Imported here, so that predicting never loads the kernels that grow trees.
    from foldwise.booster.binning import bin_columns
    from foldwise.booster.boosting import Boosting
    from foldwise.booster.settings import Settings

    leaf = max(len(errors) // 100, 30)
    settings = Settings("poisson", learning_rate=0.08, max_leaves=6, min_samples_leaf=leaf, subsample=0.7)
    boosting = Boosting(bin_columns(np.asfortranarray(features), 32), errors, weight, settings)
    boosting.grow(_ROUNDS)
    return boosting.trees()
