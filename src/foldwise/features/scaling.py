"""Imputation with missing flags, and scaling, for learners that measure distances or add up weights."""

from dataclasses import replace

import numpy as np

from foldwise.core.seeds import generator
from foldwise.inference.steps.scaling import Scaler

_MOST_ROWS = 200_000  # that a scaler is fitted on


def fit_scaler(features: np.ndarray, squash: bool) -> Scaler:
    """With `squash`, long tails are drawn in as a logarithm would."""
    if features.shape[1] > _MOST_ROWS:
        features = features[
            :, np.sort(generator("scaler").choice(features.shape[1], _MOST_ROWS, replace=False))
        ]
    blank = np.isnan(features)
    middle = np.maximum((~blank).sum(axis=1, keepdims=True) - 1, 0) // 2
    median = np.nan_to_num(np.take_along_axis(np.sort(features, axis=1), middle, axis=1))
    tail = _typical_distance(np.where(blank, 0, np.abs(features - median))) if squash else None
    flagged = np.flatnonzero(blank.any(axis=1) & ~blank.all(axis=1))
    scaler = Scaler(median, flagged, tail, np.zeros(0), np.ones(0))
    unscaled = scaler.unscaled(features, blank)
    spread = unscaled.std(axis=1, keepdims=True, dtype=np.float64)
    # Scaling a rare flag to unit variance would let it shout down everything else.
    spread = np.where(is_flag(features)[:, None], np.ptp(unscaled, axis=1, keepdims=True) / 2, spread)
    centre = unscaled.mean(axis=1, keepdims=True, dtype=np.float64)
    scale = np.where(spread > 1e-30, spread, np.inf)  # what never varied in training stays at zero
    return replace(scaler, centre=centre.astype(np.float32), scale=scale.astype(np.float32))


def sparing(scaler: Scaler, spared: np.ndarray) -> Scaler:
    """The squashing scaler, changed to leave some features exactly as they are."""
    assert scaler.tail is not None
    is_spared, far = np.isin(np.arange(len(scaler.median)), spared)[:, None], np.float32(2**40)
    return replace(
        scaler,
        median=np.where(is_spared, 0, scaler.median),
        tail=np.where(is_spared, far, scaler.tail),  # so far out that nothing is squashed
        centre=np.where(is_spared, 0, scaler.centre),
        scale=np.where(is_spared, 1 / far, scaler.scale),
    )


def is_flag(features: np.ndarray) -> np.ndarray:
    """Which features take at most two values."""
    low, high = features.min(axis=1, keepdims=True), features.max(axis=1, keepdims=True)
    return ((features == low) | (features == high)).all(axis=1)


def _typical_distance(distances: np.ndarray) -> np.ndarray:
    """The geometric mean of the distances that are not zero, doubled."""
    away = distances > 0
    logs = np.log(np.where(away, distances, 1)).sum(axis=1, keepdims=True)
    return 2 * np.exp(logs / np.maximum(away.sum(axis=1, keepdims=True), 1)).astype(np.float32)
