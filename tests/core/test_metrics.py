import math
from typing import get_args

import numpy as np
import pytest
from sklearn import metrics as sk

from foldwise.core import metrics
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import MetricName, Params
from foldwise.core.task import Task
from foldwise.workflow.task import make_task

BINARY = Task("binary", ("a", "b"))
REGRESSION = Task("regression", metric="rmse")


def classified(count, rows=300, tied=True):
    rng = np.random.default_rng(count)
    y = rng.integers(count, size=rows)
    mass = (rng.integers(1, 6, (rows, count)) if tied else 5 * rng.random((rows, count))) + 2 * np.eye(count)[
        y
    ]
    return y.astype(float), mass / mass.sum(axis=1, keepdims=True), rng.integers(0, 4, rows) / 2


def test_every_metric_of_the_params_exists():
    assert set(metrics.METRICS) == set(get_args(MetricName))


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_binary_scores_match_scikit_learn(positive, tied, weighted):
    y, p, weight = classified(2, tied=tied)
    weight = weight if weighted else None
    yes, stated = y == positive, p[:, positive]
    assert metrics.scores(Task("binary", ("a", "b"), positive), y, p, weight, 0.4) == pytest.approx(
        {
            "log_loss": sk.log_loss(y, p, sample_weight=weight),
            "roc_auc": sk.roc_auc_score(yes, stated, sample_weight=weight),
            "average_precision": sk.average_precision_score(yes, stated, sample_weight=weight),
            "brier": sk.brier_score_loss(yes, stated, sample_weight=weight),
            "accuracy": sk.accuracy_score(yes, stated >= 0.4, sample_weight=weight),
            "balanced_accuracy": sk.balanced_accuracy_score(yes, stated >= 0.4, sample_weight=weight),
            "f1": sk.f1_score(yes, stated >= 0.4, sample_weight=weight),
        }
    )


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("absent", [None, 2])
def test_multiclass_scores_match_scikit_learn(absent):
    y, p, weight = classified(4)
    y, p, weight = y[y != absent], p[y != absent], weight[y != absent]
    present = np.unique(y).astype(int)
    hot, decided = y[:, None] == present, p.argmax(axis=1)
    assert metrics.scores(Task("multiclass", (0, 1, 2, 3)), y, p, weight) == pytest.approx(
        {
            "log_loss": sk.log_loss(y, p, sample_weight=weight, labels=range(4)),
            "roc_auc": sk.roc_auc_score(hot, p[:, present], sample_weight=weight),
            "average_precision": sk.average_precision_score(hot, p[:, present], sample_weight=weight),
            "brier": sk.brier_score_loss(y, p, sample_weight=weight, labels=range(4)),
            "accuracy": sk.accuracy_score(y, decided, sample_weight=weight),
            "balanced_accuracy": sk.balanced_accuracy_score(y, decided, sample_weight=weight),
            "f1": sk.f1_score(y, decided, sample_weight=weight, average="macro"),
        }
    )


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e9)])
def test_regression_scores_match_scikit_learn(scale, offset):
    rng = np.random.default_rng(0)
    y, guess = rng.poisson(2, 200) * scale + offset, rng.gamma(2, size=200) * scale + offset
    weight = rng.random(200)
    expected = {
        "rmse": sk.root_mean_squared_error(y, guess, sample_weight=weight),
        "mae": sk.mean_absolute_error(y, guess, sample_weight=weight),
        "r2": sk.r2_score(y, guess, sample_weight=weight),
        "wape": (weight * abs(y - guess)).sum() / (weight * y).sum(),
        "poisson": sk.mean_poisson_deviance(y, guess, sample_weight=weight),
        "pinball": sk.mean_pinball_loss(y, guess, sample_weight=weight, alpha=0.8),
    }
    task = Task("regression", metric="pinball", quantile=0.8)
    for name, value in expected.items():
        assert metrics.score(name, task, y, guess[:, None], weight) == pytest.approx(value, rel=1e-6, abs=0)
    assert list(metrics.scores(task, y, guess[:, None])) == ["rmse", "mae", "r2", "pinball"]


@pytest.mark.parametrize(("name", "power"), [("tweedie", 1.2), ("tweedie", 1.9), ("gamma", 2)])
def test_deviances_match_scikit_learn(name, power):
    y, guess, weight = np.random.default_rng(0).gamma(2, size=(3, 200))
    y = y * (name == "gamma" or y > 1)
    found = metrics.score(name, Task("regression", metric=name, power=power), y, guess[:, None], weight)
    assert found == pytest.approx(sk.mean_tweedie_deviance(y, guess, sample_weight=weight, power=power))


def params(positive="auto", metric="auto"):
    data = {"path": "table.csv", "target": "y", "positive": positive}
    return Params(data=data, search={"metric": metric}, families={"linear": {}})


def test_undefined_scores_are_left_out():
    p = np.array([[1, 0], [0.5, 0.5]], np.float32)
    assert "roc_auc" not in metrics.scores(BINARY, np.ones(2), p)
    assert math.isfinite(metrics.score("log_loss", BINARY, np.ones(2), p))
    assert metrics.scores(BINARY, np.arange(2.0), p, np.zeros(2)) == {}
    assert metrics.scores(BINARY, np.empty(0), p[:0]) == {}
    assert "r2" not in metrics.scores(REGRESSION, np.full(3, 0.1), np.zeros((3, 1)))


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1"])
def test_a_label_loss_is_taken_at_the_best_threshold(name):
    y, p, weight = classified(2)
    task = Task("binary", ("a", "b"), 0, name)
    best = max(metrics.score(name, task, y, p, weight, cut) for cut in [*np.unique(p[:, 0]), 2])
    assert metrics.loss(task, y, p, weight) == pytest.approx(-best)
    assert metrics.smooth_loss(task, y, p) == pytest.approx(sk.log_loss(y, p))


def test_lower_loss_is_better_for_every_metric():
    y, p, _ = classified(2)
    for name, metric in metrics.METRICS.items():
        task = Task(metric.tasks[0], () if "regression" in metric.tasks else (0, 1), metric=name)
        good, shift = p[:, -task.width :], int(name == "gamma")  # which takes no target of 0
        assert metrics.loss(task, y + shift, good + shift) < metrics.loss(
            task, y + shift, 1 - good + shift
        ), name


def test_calibration_error_and_bias_measure_a_known_gap():
    y, p = np.tile([0.0, 1], 50), np.tile([0.2, 0.8], (100, 1))
    assert metrics.calibration_error(BINARY, y, p) == pytest.approx(0.3)
    assert metrics.calibration_error(BINARY, y, p, 1 + 3 * y) == pytest.approx(0)
    assert metrics.total_bias(y, p[:, 1:]) == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("classes", "asked", "expected"),
    [
        ((False, True), "auto", 1),
        (("No", "Yes"), "auto", 1),
        ((-1, 1), "auto", 1),
        (("bad", "good"), "auto", 0),
        (("bad", "good"), "good", 1),
        ((0, 1), "0", 0),
        ((False, True), "no", 0),
        (("no", "yes"), True, 1),
    ],
)
def test_positive_class(classes, asked, expected):
    assert make_task("binary", classes, np.array([0, 1, 1, np.nan]), params(asked)).positive == expected


@pytest.mark.parametrize(
    ("kind", "classes", "keys", "message"),
    [
        ("binary", ("a", "b"), {"positive": "c"}, "data.positive is 'c'.*'a', 'b'"),
        ("binary", ("a", "b"), {"metric": "rmse"}, "does not fit a binary task"),
        ("regression", (), {"metric": "poisson"}, "lowest is -1"),
        ("regression", (), {"positive": 1}, "for binary targets"),
    ],
)
def test_params_that_do_not_fit_the_target_are_refused(kind, classes, keys, message):
    with pytest.raises(FoldwiseError, match=message):
        make_task(kind, classes, np.array([-1.0, 1]), params(**keys))
