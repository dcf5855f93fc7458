"""The backward pass and the optimizers, against numerical gradients and textbook formulas."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from foldwise.network.inputs import Inputs
from foldwise.network.losses import Objective
from foldwise.network.optimizers import RULES, Optimizer
from foldwise.network.perceptron import Dropout, Perceptron

MEMBERS, BATCH, UNITS = 2, 24, 6


def make_features(rows=120):
    """Two numbers, a flag and a category's ranks."""
    rng = np.random.default_rng(0)
    columns = [
        rng.normal(size=rows),
        rng.choice([-1, 1], rows),
        rng.integers(0, 5, rows),
        rng.normal(size=rows),
    ]
    return np.column_stack(columns).astype(np.float32)


def make_network(activation, outputs, bins=4):
    features, rng = make_features(), np.random.default_rng(1)
    inputs = Inputs.of(features, bins)
    network = Perceptron(inputs, [UNITS, UNITS, outputs], activation, MEMBERS, BATCH)
    values = network.new_parameters()
    values.flat[:] = rng.normal(size=len(values.flat)) / 2
    return network, values, inputs.code(features), rng.integers(len(features), size=(MEMBERS, BATCH))


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("activation", ["relu", "sigmoid", "silu"])
def test_every_parameter_has_its_numerical_gradient(activation, outputs):
    network, values, coded, rows = make_network(activation, outputs)
    rng = np.random.default_rng(2)
    masks = ((rng.random(100 + UNITS) > 0.25) / 0.75).astype(np.float32)
    dropout = Dropout(masks, rng.integers(100, size=(2, MEMBERS, BATCH)))
    errors = rng.normal(size=(MEMBERS, BATCH, outputs)).astype(np.float32)

    def loss(change):
        moved = network.new_parameters()
        moved.flat[:] = values.flat + change
        return np.sum(network.forward(moved, coded, rows, dropout) * errors, dtype=np.float64)

    step = 1e-3 if activation == "relu" else 2e-2  # a larger step would often cross a hinge
    numerical = np.array([loss(change) - loss(-change) for change in step * np.eye(len(values.flat))]) / (
        2 * step
    )
    gradients = network.new_parameters()
    network.forward(values, coded, rows, dropout)
    network.backward(values, coded, rows, errors, gradients)

    assert all(np.abs(part).max() > 0.01 for part in (gradients.rises, gradients.levels, gradients.scales))
    is_close = np.isclose(gradients.flat, numerical, rtol=0.01, atol=3e-3)
    assert is_close.mean() >= (0.98 if activation == "relu" else 1)


@pytest.mark.parametrize("bins", [0, 4])
@pytest.mark.parametrize("activation", ["relu", "sigmoid", "silu"])
def test_the_frozen_network_gives_the_scores_of_the_compiled_one(activation, bins):
    network, values, coded, rows = make_network(activation, 3, bins)
    frozen = network.frozen(values).raw_scores(make_features())
    expected = np.take_along_axis(frozen, rows[..., None], axis=1)
    np.testing.assert_allclose(network.forward(values, coded, rows), expected, atol=5e-3)


@pytest.mark.parametrize(
    ("objective", "loss"),
    [
        (Objective("identity"), lambda f, y: (f - y) ** 2 / 2),
        (Objective("identity", quantile=0.8), lambda f, y: np.maximum(0.8 * (y - f), 0.2 * (f - y))),
        (Objective("logit"), lambda f, y: -np.log(np.where(y, expit(f), expit(-f)))),
        (Objective("softmax", 3), lambda f, y: -log_softmax(f, axis=1) * (y == np.arange(3))),
        (Objective("log"), lambda f, y: np.exp(f) - y * f),
        (Objective("log", power=1.5), lambda f, y: 2 * np.exp(f / 2) + 2 * y * np.exp(-f / 2)),
        (Objective("log", power=2), lambda f, y: f + y * np.exp(-f)),
    ],
)
def test_each_loss_has_its_numerical_gradient(objective, loss):
    rng = np.random.default_rng(0)
    raw, y = rng.normal(size=(50, objective.outputs)), rng.integers(0, 2, (50, 1)).astype(float)
    changes = 1e-6 * np.eye(objective.outputs)
    numerical = [(loss(raw + change, y) - loss(raw - change, y)).sum(axis=1) / 2e-6 for change in changes]
    np.testing.assert_allclose(objective.gradient(raw, y), np.transpose(numerical), atol=1e-6)


def textbook_step(name, gradients):
    """The direction of the latest step, from all the gradients so far."""

    def running_mean(values, memory):
        return np.average(values, axis=0, weights=memory ** np.arange(len(values))[::-1])

    return {
        "sgd": gradients[-1],
        "momentum": running_mean(gradients, 0.9),
        "adagrad": gradients[-1] / np.sqrt((gradients**2).sum(axis=0)),
        "rmsprop": gradients[-1] / np.sqrt(running_mean(gradients**2, 0.95)),
        "adam": running_mean(gradients, 0.9) / np.sqrt(running_mean(gradients**2, 0.95)),
    }[name]


@pytest.mark.parametrize("name", RULES)
def test_each_optimizer_follows_its_formula(name):
    gradients = np.random.default_rng(0).normal(size=(12, 5)).astype(np.float32)
    values, expected = np.ones(5, dtype=np.float32), np.ones(5)
    optimizer, rates, decays = (
        Optimizer(name, values, [2, 3]),
        np.float32([0.01, 0.002]),
        np.float32([0.1, 0]),
    )
    for step, gradient in enumerate(gradients, 1):
        optimizer.step(gradient, rates, decays)
        direction = RULES[name].pace * textbook_step(name, gradients[:step])
        expected = expected * (1 - decays.repeat([2, 3])) - rates.repeat([2, 3]) * direction
    np.testing.assert_allclose(values, expected, atol=1e-5)
