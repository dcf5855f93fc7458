from itertools import product

import numpy as np
import pytest
from sklearn import metrics

from foldwise.core.task import Task
from foldwise.selection.ensemble import select

LOSSES = {
    "rmse": lambda y, p, w: metrics.root_mean_squared_error(y, p[:, 0], sample_weight=w),
    "mae": lambda y, p, w: metrics.mean_absolute_error(y, p[:, 0], sample_weight=w),
    "log_loss": lambda y, p, w: metrics.log_loss(y, p, sample_weight=w),
    "roc_auc": lambda y, p, w: 1 - metrics.roc_auc_score(y, p[:, 1], sample_weight=w),
}


def trials(metric, errors, seed=0, rows=1500):
    """A task, its target, and predictions whose independent errors have these sizes."""
    rng = np.random.default_rng(seed)
    signal = 2 * rng.normal(size=rows)
    guesses = [signal + error * rng.normal(size=rows) for error in errors]
    if metric in ("rmse", "mae"):
        return Task("regression", metric=metric), signal, [guess[:, None] for guess in guesses]
    y = (signal + rng.logistic(size=rows) > 0).astype(float)
    return Task("binary", (0, 1), metric=metric), y, [1 / (1 + np.exp(np.c_[g, -g])) for g in guesses]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("metric", LOSSES)
def test_it_is_as_good_as_trying_every_mix(metric, is_weighted):
    task, y, predictions = trials(metric, [1, 1.5, 2])
    weight = np.random.default_rng(1).exponential(size=len(y)) ** 3 if is_weighted else None

    def loss(shares):
        return LOSSES[metric](y, np.tensordot(shares, predictions, 1), weight)

    found = select(task, y, weight, predictions)
    mixes = [np.array(tenths) / 10 for tenths in product(range(11), repeat=3) if sum(tenths) == 10]
    assert found.sum() == pytest.approx(1) and found.min() >= 0
    assert loss(found) <= 1.01 * min(map(loss, mixes)) < 1.01 * min(map(loss, np.eye(3)))


def test_independent_errors_get_inverse_variance_weights():
    task, y, predictions = trials("rmse", [1, 1, 2], rows=20_000)
    np.testing.assert_allclose(select(task, y, None, predictions), np.array([4, 4, 1]) / 9, atol=0.04)


@pytest.mark.parametrize("metric", ["rmse", "mae", "log_loss"])
def test_copies_and_useless_trials_are_dropped(metric):
    task, y, (good, other) = trials(metric, [0.3, 0.3])
    found = select(task, y, None, [other[::-1], good, good, good])
    assert found.tolist() == [0, 1, 0, 0]


def test_rows_without_weight_have_no_say():
    task, y, (good, bad) = trials("rmse", [0.1, 5])
    is_heard = np.arange(len(y)) < 100
    predictions = [np.where(is_heard[:, None], *pair) for pair in ((bad, good), (good, bad))]
    assert select(task, y, None, predictions)[0] > 0.8
    assert select(task, y, is_heard.astype(float), predictions)[1] > 0.9


def test_on_few_rows_equal_trials_share_the_weight_that_luck_would_give_to_some():
    """The trials are equally good, so an even blend is the best, and its loss is known from the weights."""
    task, families, plain, even = Task("regression", metric="rmse"), ["booster"] * 10, [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        y, predictions = rng.normal(size=100), list(0.15 * rng.normal(size=(10, 100, 1)))
        plain.append(np.square(select(task, y, None, predictions)).sum())
        even.append(np.square(select(task, y, None, predictions, families)).sum())
    assert np.mean(even) < 0.7 * np.mean(plain)
