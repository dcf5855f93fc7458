"""Fitting the smooth estimate: a ridge regression on random features, which stands in for a kernel machine.

Each random feature is a hinge along a random direction, so the model stores no row. A training row gets the
estimate of a ridge that never saw its inner fold, as a new row would.
"""

import numpy as np

from foldwise.core.seeds import generator
from foldwise.features.rows import Rows
from foldwise.features.scaling import fit_scaler
from foldwise.inference.steps.network import Network
from foldwise.inference.steps.smooth import Smoother

_HINGES = 320
_MOST_ROWS = 40_000  # that the ridge learns from
_PENALTIES = np.logspace(-4, 2, 13)  # times the summed variance of the hinges


def fit_smoother(
    features: np.ndarray, sources: np.ndarray, gains: np.ndarray, rows: Rows
) -> tuple[Smoother, np.ndarray]:
    """The transform, and what it adds to the training features, (signals, rows)."""
    learnt = rows.sample_positions(_MOST_ROWS)
    scaler, sample = fit_scaler(features[sources][:, learnt], squash=True), rows.take(learnt)
    scaled = scaler.apply(features[sources][:, learnt]).T
    shares = gains[sources] if gains[sources].any() else np.ones(len(sources))
    directions, offsets = _draw_hinges(scaled, np.append(shares, shares[scaler.flagged] / 2), rows.seed)
    hinges = np.maximum(scaled @ directions + offsets, 0)
    centre = hinges.mean(axis=0)
    coefficients, held_out = _fit_ridge(hinges - centre, sample)

    network = Network([directions, coefficients], [offsets, -centre @ coefficients], "relu")
    smoother = Smoother(sources, scaler, network, rows.signal_names)
    added, others = np.empty(rows.signals.shape, np.float32), np.setdiff1d(np.arange(len(rows)), learnt)
    added[:, learnt], added[:, others] = held_out.T, smoother.apply(features[:, others])[len(features) :]
    return smoother, added


def smoother_work(rows: int) -> float:
    """About the seconds that a fit takes."""
    return 0.02 + 4e-6 * min(rows, _MOST_ROWS) + 1.5e-6 * rows


def _draw_hinges(scaled: np.ndarray, gains: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Directions lean to the features with the most gain. Each hinge bends where there are rows."""
    rng = generator(seed, "hinges")
    directions = (rng.normal(size=(len(gains), _HINGES)) * gains[:, None] ** 0.25).astype(np.float32)
    spread = (scaled @ directions).std(axis=0)
    return directions / np.where(spread > 1e-6, spread, np.inf), rng.normal(size=_HINGES).astype(np.float32)


def _fit_ridge(design: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, (hinges, signals), and each row's estimate out of fold, (rows, signals)."""
    root = np.sqrt(rows.weights, dtype=np.float32)[:, None]
    weighted = root * np.hstack([design, rows.signals.T], dtype=np.float32)

    def moments(among: np.ndarray) -> np.ndarray:
        """The products of the hinges with each other, and then with the signals."""
        part = weighted[among]
        return (part.T @ part).astype(np.float64)

    def solve(products: np.ndarray) -> np.ndarray:
        return np.linalg.solve(
            products[:_HINGES, :_HINGES] + penalty * np.eye(_HINGES), products[:_HINGES, _HINGES:]
        )

    every = np.arange(len(rows))
    whole = moments(every)
    penalty, held_out = _choose_penalty(whole, len(rows)), np.zeros(rows.signals.T.shape)
    for fold in rows.inner_folds:
        held_out[fold.valid] = design[fold.valid] @ solve(whole - moments(np.setdiff1d(every, fold.train)))
    return solve(whole), held_out


def _choose_penalty(products: np.ndarray, rows: int) -> float:
    """By generalised cross-validation (Golub, Heath and Wahba, 1979)."""
    values, vectors = np.linalg.eigh(products[:_HINGES, :_HINGES])
    values = values.clip(min=1e-6 * values.max() + 1e-12)  # below that, they are float32's rounding
    penalties = _PENALTIES * values.sum() / rows
    kept = values / (values + penalties[:, None])
    along = ((vectors.T @ products[:_HINGES, _HINGES:]) ** 2).sum(axis=1) / values
    errors = (np.trace(products[_HINGES:, _HINGES:]) - (kept * (2 - kept)) @ along).clip(min=1e-9)
    # Counting each parameter as more than one guards against the criterion's habit of fitting too closely.
    return float(penalties[np.argmin(errors / np.maximum(rows - 1.2 * kept.sum(axis=1), 1e-9) ** 2)])
