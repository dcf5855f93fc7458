"""SGD, momentum, AdaGrad, RMSProp and Adam, each with weight decay apart from the gradient (as in AdamW)."""

from typing import NamedTuple

import numpy as np

from foldwise.network.kernels.updates import descend


class Rule(NamedTuple):
    momentum: float  # the share of the gradients' running mean that a step keeps
    memory: float  # the same for their squares, and
    intake: float  # the weight of the latest square. With 0, steps are not rescaled
    pace: float  # multiplies the learning rate, so that one rate suits every optimizer


RULES = {
    "adam": Rule(0.9, 0.95, 0.05, 1),
    "rmsprop": Rule(0, 0.95, 0.05, 0.5),
    "adagrad": Rule(0, 1, 1, 8),
    "momentum": Rule(0.9, 1, 0, 30),
    "sgd": Rule(0, 1, 0, 15),
}


class Optimizer:
    """Updates a flat vector in place. It is cut into parts of these `sizes`, each with its own rate."""

    def __init__(self, name: str, values: np.ndarray, sizes: list[int]) -> None:
        self._rule, self._values, self._bounds = RULES[name], values, np.cumsum([0, *sizes])
        self._means = np.zeros_like(values)
        self._squares = np.full_like(values, 0 if self._rule.intake else 1)
        self.steps = 0

    def step(self, gradients: np.ndarray, rates: np.ndarray, decays: np.ndarray) -> None:
        """`decays` is the share of each part's values that this step takes away."""
        self.steps += 1
        momentum, memory, intake, pace = self._rule
        # Running means start at zero, so the early ones are too small.
        pace /= 1 - momentum**self.steps
        pace *= (1 - memory**self.steps) ** 0.5 if memory < 1 else 1
        descend(
            self._values, gradients, self._means, self._squares, self._bounds, rates * pace, 1 - decays,
            momentum, memory, intake,
        )  # fmt: skip
