import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from foldwise.features import neighbours as neighbour_fitting
from foldwise.inference.kernels.distances import LARGEST_NORM, compare, lift, squared_distances

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def waves(rows, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(-2, 2, (rows, 3))).add_prefix("x")
    return frame, (np.sin(2 * frame.x0 + frame.x1) + noise * rng.normal(size=rows)).to_numpy()


def similarity(distances):
    return (1 + distances / (8 * 2.1 * 256)) ** -8


@pytest.fixture
def small_cells(monkeypatch):
    for name, rows in {"_WHOLE_ROWS": 200, "_CELL_ROWS": 200, "_MOST_ROWS": 900}.items():
        monkeypatch.setattr(neighbour_fitting, name, rows)


@pytest.mark.parametrize("seed", range(5))
def test_distances_are_exact_and_the_tallies_match_a_naive_version(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(1, 80), 70))
    points = np.rint(points / np.linalg.norm(points, axis=0) * rng.uniform(0, LARGEST_NORM, 70))
    new, known = points[:, :20].astype(np.float32), points[:, 20:]
    squares = squared_distances(new, lift(known))
    assert (squares == cdist(new.T, known.T, "sqeuclidean")).all()

    starts, weight = np.array([0, 13, 13, 50]), rng.random((1, 50), np.float32)
    nearest, votes = np.empty((2, 20, 3), np.float32)
    compare(squares, starts, weight, nearest, votes)
    apart = cdist(new.T, known.T)
    np.testing.assert_allclose(squares, similarity(apart), rtol=1e-5)
    pull = ((apart.min(axis=1, keepdims=True) + 8) / (apart + 8)) ** 8 * weight
    for group, part in ((0, slice(13)), (2, slice(13, 50))):
        np.testing.assert_allclose(nearest[:, group], apart[:, part].min(axis=1) + 8, rtol=1e-5)
        np.testing.assert_allclose(votes[:, group], pull[:, part].sum(axis=1), rtol=1e-4)
    assert (nearest[:, 1] > 2 * LARGEST_NORM).all() and not votes[:, 1].any()


def test_a_training_row_gets_what_kernel_ridge_says_without_it(fit, monkeypatch):
    monkeypatch.setattr(neighbour_fitting, "_RIDGES", (0.1,))
    frame, y = waves(80)
    weight = np.random.default_rng(0).uniform(0.5, 2, 80)
    fitted = fit("neighbours", frame, y, weight=weight)
    points = fitted.recipe.transforms[-1].placement.apply(frame.to_numpy(np.float32).T).T
    kernel, target = similarity(cdist(points, points)), fitted.rows.signals[0]
    for row in range(0, 80, 9):
        rest = np.arange(80) != row
        oracle = KernelRidge(0.1, kernel="precomputed").fit(kernel[rest][:, rest], target[rest], weight[rest])
        expected = oracle.predict(kernel[[row]][:, rest])[0]
        assert fitted.training["similar rows: target"][row] == pytest.approx(expected, abs=1e-3)


@pytest.mark.usefixtures("small_cells")
def test_cells_follow_a_smooth_shape_equally_well_on_training_rows_and_new_ones(fit):
    (frame, y), (new, new_y) = waves(1200), waves(1200, seed=1)
    fitted = fit("neighbours", frame, y)
    assert len(fitted.recipe.transforms[-1].cells) == 8
    for name in ("similar rows: target", "nearest rows: target"):
        on_new = np.corrcoef(fitted.apply(new)[name], new_y)[0, 1]
        assert on_new > 0.93
        assert np.corrcoef(fitted.training[name], y)[0, 1] == pytest.approx(on_new, abs=0.015)


@pytest.mark.parametrize("classes", [(), ("a", "b"), ("a", "b", "c")])
@pytest.mark.usefixtures("small_cells")
def test_noise_is_not_given_away_even_by_a_row_s_copy(fit, classes):
    correlations = []
    for seed in range(12):
        frame = pd.concat([waves(500, seed)[0]] * 2)
        y = np.tile(np.random.default_rng([seed, 1]).integers(len(classes) or 10, size=500), 2)
        fitted = fit("neighbours", frame, y, classes, np.tile(np.arange(500), 2))
        correlations.append(fitted.training.corrwith(pd.Series(y)))
    assert np.abs(np.mean(correlations, axis=0)).max() < 0.06  # about three standard errors


@pytest.mark.usefixtures("small_cells")
def test_a_row_gets_the_same_bits_alone_as_in_a_batch(fit):
    frame, y = waves(700)
    fitted = fit("neighbours", frame, np.digitize(y, [-0.5, 0.5]), ("low", "middle", "high"))
    new = pd.concat(
        [frame[:20], waves(300, seed=1)[0], frame[:3] * 1e15, frame[:1] * np.nan], ignore_index=True
    )
    together = fitted.apply(new).to_numpy()
    alone = np.vstack([fitted.apply(new[row : row + 1]) for row in range(len(new))])
    np.testing.assert_array_equal(alone, together)
    assert np.isfinite(together[:, 3:]).all()


def test_thousands_of_equal_rows_can_be_solved(fit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"flag": (rng.random(3900) < 0.02).astype(int)})
    fitted = fit("neighbours", frame, frame.flag, ("no", "yes"))
    np.testing.assert_allclose(fitted.training["similar rows: yes"], frame.flag, atol=0.05)
