import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from benchmarks.studies import DISTORTIONS, calibration_outcome, classes, softmax
from foldwise.core import archive
from foldwise.core.task import Task
from foldwise.inference.calibrator import Calibrator
from foldwise.selection.calibration import choose_calibration, fit_calibrator

METHODS = ["none", "temperature", "sigmoid", "isotonic"]


def distorted(distortion, count=2, rows=5000):
    task, y, p, _ = classes(np.random.default_rng(0), rows, count)
    return task, y, DISTORTIONS[distortion](p)


@pytest.mark.parametrize("count", [2, 4])
def test_temperature_minimises_the_weighted_log_loss(count):
    task, y, p = distorted("under-confident", count)
    weight = 1 + 3 * (y == p.argmax(axis=1)).astype(float)
    best = minimize_scalar(lambda t: log_loss(y, softmax(t * np.log(p)), sample_weight=weight), bounds=(0, 9))
    assert fit_calibrator("temperature", task, y, p, weight).slope[0] == pytest.approx(best.x, rel=0.02)


def test_sigmoid_is_logistic_regression_on_the_log_odds():
    task, y, p = distorted("biased to one class")
    odds = np.log(p[:, 1:] / p[:, :1])
    expected = LogisticRegression().fit(odds, y).predict_proba(odds)
    assert fit_calibrator("sigmoid", task, y, p).apply(p) == pytest.approx(expected, abs=0.002)


def test_isotonic_follows_scikit_learn():
    task, y, p = distorted("bent", rows=20_000)
    expected = IsotonicRegression().fit_transform(p[:, 1], y)
    assert abs(fit_calibrator("isotonic", task, y, p).apply(p)[:, 1] - expected).mean() < 0.01


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("outcome", ["separable", "reversed", "constant"])
def test_binary_maps_rise_and_never_reach_certainty(method, positive, outcome):
    stated = np.linspace(0, 1, 12, dtype=np.float32)
    y = {"separable": stated > 0.5, "reversed": stated < 0.5, "constant": stated > 2}[outcome].astype(float)
    fitted = fit_calibrator(
        method, Task("binary", (0, 1), positive), y, np.column_stack([1 - stated, stated])
    )
    grid = np.linspace(0, 1, 1001)
    result = fitted.apply(np.column_stack([1 - grid, grid]))
    assert (np.diff(result[:, 1]) > 0).all()
    assert result.min() > 0 and result.astype(np.float32).max() < 1
    assert result.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
def test_multiclass_survives_absent_classes_and_saving(method, tmp_path):
    task, y, p = Task("multiclass", tuple(range(5))), np.arange(12.0) % 3, np.eye(5)[np.arange(12) % 4]
    archive.save(fit_calibrator(method, task, y, p), tmp_path)
    result = archive.load(tmp_path, Calibrator).apply(p)
    assert result.min() > 0 and result.max() < 1
    assert result.sum(axis=1) == pytest.approx(1)


def test_rows_without_weight_and_the_weights_scale_change_nothing():
    task, y, p = distorted("bent", rows=600)
    weight, folds = np.repeat([1e-6, 0], 300), np.arange(600) % 5
    _, losses = choose_calibration(task, y[:300], p[:300], None, folds[:300])
    assert choose_calibration(task, y, p, weight, folds)[1] == pytest.approx(losses)


@pytest.mark.parametrize("folds", [np.zeros(12), np.arange(12)])
def test_a_tiny_table_gets_finite_losses(folds):
    task, y, p = distorted("calibrated", rows=12)
    _, losses = choose_calibration(task, y, p, None, folds)
    assert list(losses) == METHODS and np.isfinite(list(losses.values())).all()


@pytest.mark.parametrize(
    ("distortion", "count", "method"),
    [
        ("calibrated", 2, "none"),
        ("calibrated", 4, "none"),
        ("slightly over-confident", 2, "temperature"),
        ("under-confident", 4, "temperature"),
        ("biased to one class", 2, "sigmoid"),
        ("bent", 2, "isotonic"),
    ],
)
def test_the_choice_fits_the_fault(distortion, count, method):
    chosen, before, after = calibration_outcome(distortion, count, rows=3000, runs=20)
    assert chosen[method] >= 14
    assert after < before / 5 + 0.001
