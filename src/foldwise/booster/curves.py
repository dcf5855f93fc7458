"""Learning curves, and stopping once the validation loss no longer falls."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.booster.boosting import Boosting
from foldwise.booster.settings import Settings
from foldwise.core.metrics import half_deviances
from foldwise.inference.links import inverse_link


@dataclass(frozen=True)
class Sample:
    X: Any
    y: np.ndarray
    weight: np.ndarray | None

    def take(self, rows: np.ndarray) -> Sample:
        return Sample(
            self.X.take(rows, axis=0), self.y[rows], None if self.weight is None else self.weight[rows]
        )


def row_losses(settings: Settings, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """The loss that boosting lowers: half the squared error, half the Poisson deviance, and so on."""
    if raw.shape[1] > 1:
        shifted = raw - raw.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(y)), y.astype(np.intp)]
    score = raw[:, 0]
    match settings.loss:
        case "log_loss":
            return np.log1p(np.exp(-np.abs(score))) + np.maximum(score, 0) - y * score
        case "squared":
            return (y - score) ** 2 / 2
        case "absolute":
            return np.abs(y - score)
        case "quantile":
            return (y - score) * (settings.quantile - (y < score))
    return half_deviances(y, inverse_link("log", score), settings.variance_power)


def grow_with_curves(
    boosting: Boosting, settings: Settings, train: Sample, valid: Sample, rounds: int, patience: int
) -> tuple[np.ndarray, np.ndarray]:
    """Grow until `patience` rounds bring no new low. Returns the mean losses after 0, 1, 2 ... rounds."""

    def mean_loss(sample: Sample, raw: np.ndarray) -> float:
        return float(np.average(row_losses(settings, sample.y, raw), weights=sample.weight))

    train_losses, valid_losses, best = [], [], 0
    while True:
        train_losses.append(mean_loss(train, boosting.train_raw))
        valid_losses.append(mean_loss(valid, boosting.valid_raw))
        if valid_losses[-1] < valid_losses[best]:
            best = boosting.rounds
        if boosting.rounds >= min(rounds, best + patience):
            return np.array(train_losses), np.array(valid_losses)
        boosting.grow(1)


def hold_out(sample: Sample, strata: np.ndarray, share: float, seed: int) -> tuple[Sample, Sample]:
    """Split off about this share of each stratum, but never its last row."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    is_held = np.diff(np.ceil(np.arange(len(order) + 1) * share)) > 0
    is_held[np.flatnonzero(np.diff(strata[order], append=-1))] = False
    if not is_held.any():
        raise ValueError(f"n_samples={len(order)} is too few to hold rows out: set early_stopping=False")
    return sample.take(np.sort(order[~is_held])), sample.take(np.sort(order[is_held]))
