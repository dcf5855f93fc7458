"""Fitting the steps of `features.learned` with scikit-learn."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPRegressor

from foldwise.core.params import FeatureParams
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.seeds import derive_seed, draw_by_weight, generator
from foldwise.features.rows import Rows
from foldwise.features.scaling import fit_scaler
from foldwise.inference.recipe import Transform
from foldwise.inference.steps.network import Network
from foldwise.inference.steps.unsupervised import Autoencoder, Distances, Gaussians, Unsupervised

_MOST_ROWS = 10_000
_LEAST_VARIANCE = 0.01  # or a component would collapse onto one value of a flag
_BATCH, _STEPS = 64, 800


def fit_unsupervised(
    features: np.ndarray, sources: np.ndarray, rows: Rows, params: FeatureParams
) -> Unsupervised:
    sample = features[np.ix_(sources, _sample(rows))]
    scaler = fit_scaler(sample, squash=False)
    matrix, seed = scaler.apply(sample).T.astype(np.float64), derive_seed(rows.seed, "learned")
    sizes = {fit_kmeans: params.kmeans, fit_mixture: params.mixture, fit_autoencoder: params.autoencoder}
    steps: list[Transform] = [fit(matrix, size, seed) for fit, size in sizes.items() if size]
    return Unsupervised(sources, scaler, steps)


def fit_kmeans(matrix: np.ndarray, size: int, seed: int) -> Transform:
    kmeans = KMeans(_at_most(size, matrix), max_iter=50, random_state=seed).fit(matrix)
    return Distances(kmeans.cluster_centers_[_are_common(kmeans.labels_, kmeans.n_clusters)])


def fit_mixture(matrix: np.ndarray, size: int, seed: int) -> Transform:
    mixture = GaussianMixture(
        _at_most(size, matrix), covariance_type="diag", reg_covar=_LEAST_VARIANCE, random_state=seed
    ).fit(matrix)
    kept = _are_common(mixture.predict(matrix), mixture.n_components)
    return Gaussians(mixture.weights_[kept], mixture.means_[kept], mixture.covariances_[kept])


def fit_autoencoder(matrix: np.ndarray, size: int, seed: int) -> Transform:
    wide, batch = max(2 * size, 32), min(_BATCH, len(matrix))
    network = MLPRegressor(
        hidden_layer_sizes=(wide, size, wide), activation="tanh", learning_rate_init=0.005, batch_size=batch,
        max_iter=_STEPS * batch // len(matrix), random_state=seed,
    ).fit(matrix, matrix)  # fmt: skip
    return Autoencoder(Network(network.coefs_, network.intercepts_, "tanh"))


def _at_most(size: int, matrix: np.ndarray) -> int:
    return min(size, max(len(matrix) // FEWEST_ROWS, 1))


def _are_common(labels: np.ndarray, count: int) -> np.ndarray:
    """The centre of a cluster of one is that row."""
    sizes = np.bincount(labels, minlength=count)
    return sizes >= min(FEWEST_ROWS, int(sizes.max()))


def _sample(rows: Rows) -> np.ndarray:
    """Rows are drawn by their weights, which a mixture cannot take."""
    if rows.weight is None:
        return rows.sample_positions(_MOST_ROWS)
    return draw_by_weight(rows.weight, min(len(rows), _MOST_ROWS), generator(rows.seed, "learned"))
