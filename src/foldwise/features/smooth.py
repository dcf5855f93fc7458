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
_PENALTIES = np.logspace(-3, 2, 11)  # times the summed variance of the hinges


def fit_smoother(features: np.ndarray, sources: np.ndarray, rows: Rows) -> tuple[Smoother, np.ndarray]:
    """The transform, and what it adds to the training features, (signals, rows)."""
    learnt = rows.sample_positions(_MOST_ROWS)
    scaler, sample = fit_scaler(features[sources][:, learnt], squash=True), rows.take(learnt)
    scaled = scaler.apply(features[sources][:, learnt]).T
    directions, offsets = _draw_hinges(scaled, rows.seed)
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
    return 0.08 + 4e-6 * min(rows, _MOST_ROWS) + 1.5e-6 * rows


def _draw_hinges(scaled: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each bends where there are rows. Leaning them to the strongest features would leak the targets."""
    rng = generator(seed, "hinges")
    directions = rng.normal(size=(scaled.shape[1], _HINGES)).astype(np.float32)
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
        """The coefficients under every penalty, (penalties, hinges, signals)."""
        values, vectors = np.linalg.eigh(products[:_HINGES, :_HINGES])
        along = vectors.T @ products[:_HINGES, _HINGES:]
        return vectors @ (along / (values.clip(min=0) + penalties[:, None])[..., None])

    every = np.arange(len(rows))
    whole = moments(every)
    penalties = _PENALTIES * (np.trace(whole[:_HINGES, :_HINGES]) / len(rows) or 1)
    held_out = np.zeros((len(penalties), *rows.signals.T.shape), dtype=np.float32)
    for fold in rows.inner_folds:
        coefficients = solve(whole - moments(np.setdiff1d(every, fold.train)))
        held_out[:, fold.valid] = design[fold.valid] @ coefficients.astype(np.float32)
    best = np.argmin(((root * (held_out - rows.signals.T)) ** 2).sum(axis=(1, 2)))
    return solve(whole)[best], held_out[best]
