"""Regression intervals that widen for harder rows: a small booster learns the size of the errors."""

import numpy as np

from foldwise.core.metrics import weights_or_ones
from foldwise.core.params import ModelParams
from foldwise.inference.intervals import Uncertainty, spread_features
from foldwise.inference.matrix import Matrix
from foldwise.inference.trees.trees import Trees
from foldwise.selection.intervals import fit_intervals, fit_quantiles

_MOST_ROWS = 60_000
_ROUNDS = 50


def fit_uncertainty(
    matrix: Matrix,
    y: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray | None,
    blocks: np.ndarray,
    params: ModelParams,
    scale: int | None = None,
) -> tuple[Uncertainty, np.ndarray]:
    """From out-of-fold predictions. It also gives each row's spread, as the other blocks estimate it."""
    weight = weights_or_ones(weight, len(y))
    weighty = np.flatnonzero(weight > 0)
    rows = weighty[:: len(weighty) // _MOST_ROWS + 1]
    centre = float(prediction[rows].mean())
    scales = np.ravel(matrix.scales(scale)).clip(min=1e-12)
    features, errors = spread_features(matrix, prediction - centre), np.abs(y - prediction) / scales
    errors += 0.05 * errors[rows].mean() or 1e-12
    spread = np.full(len(y), errors[rows].mean())
    for block in np.unique(blocks):
        if len(others := rows[blocks[rows] != block]):
            fitted = _fit_spread(features[others], errors[others], weight[others])
            spread[blocks == block] = np.exp(fitted.predict(features[blocks == block])[:, 0])
    log_spread = _fit_spread(features[rows], errors[rows], weight[rows])
    spread *= scales
    intervals = fit_intervals(y, prediction, spread, weight, params.interval)
    quantiles = fit_quantiles(y, prediction, spread, weight, params.quantiles) if params.quantiles else None
    return Uncertainty(log_spread, centre, intervals, quantiles, scale), spread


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
