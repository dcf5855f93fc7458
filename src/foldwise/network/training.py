"""Training the network round by round, so that the search can stop it as it stops a booster.

How long it will train is not known beforehand. So the learning rate warms up and then falls slowly, and what
predicts is a running average of the weights, which does what a rate that falls to zero would do.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.inference.predictors.perceptrons import Perceptrons
from foldwise.network.inputs import Inputs
from foldwise.network.losses import Objective
from foldwise.network.optimizers import RULES, Optimizer
from foldwise.network.perceptron import Dropout, Perceptron

BATCHES = 16  # the most in a round
_WARM_UP, _FALL = 20, 1000  # steps: to reach the full rate, and to lose a little under a third of it
_AVERAGED_SHARE = 0.25  # about this share of the rounds so far makes up the average
_INPUT_PACES = [8, 8, 6]  # multiply the learning rate of the two kinds of embedding, and of the scales
_FIRST_SPREAD = 2  # of a unit's sum, before training
_MASKS = 8192


@dataclass(frozen=True)
class Settings:
    units: int = 128
    layers: int = 2
    activation: str = "silu"
    members: int = 1
    optimizer: str = "adam"
    learning_rate: float = 0.006
    weight_decay: float = 0.2
    dropout: float = 0.1
    batch_size: int = 256
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("units", "members", "batch_size"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name}={getattr(self, name)!r} must be 1 or more")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout={self.dropout!r} must be 0 or more, and below 1")


class Training:
    def __init__(
        self,
        inputs: Inputs,
        coded: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None,
        objective: Objective,
        settings: Settings,
    ) -> None:
        """`coded` is what `inputs.code` makes of the training rows."""
        self._coded, self._objective, self._settings = coded, objective, settings
        self._rng = np.random.default_rng(settings.seed)
        weight = np.ones(len(y)) if weight is None else weight
        self._rows = np.flatnonzero(weight)
        self._batch = min(settings.batch_size, len(self._rows))
        self._y = y.astype(np.float32)[:, None]
        self._shares = (weight / weight[self._rows].mean() / self._batch).astype(np.float32)[:, None]
        self._waiting = np.empty((0, settings.members, self._batch), dtype=np.int64)
        is_kept = self._rng.random(_MASKS + settings.units) >= settings.dropout
        self._masks = (is_kept / is_kept.mean()).astype(np.float32)

        units = [settings.units] * settings.layers + [objective.outputs]
        self._network = Perceptron(inputs, units, settings.activation, settings.members, self._batch)
        self._values, self._gradients, self._average = (self._network.new_parameters() for _ in range(3))
        self._initialise(objective.start(y, weight))
        self._optimizer = Optimizer(settings.optimizer, self._values.flat, self._values.sizes)
        # In the order of `Parameters`. Only steps of a known size can safely be made larger.
        paces = _INPUT_PACES if RULES[settings.optimizer].intake else [1, 1, 1]
        self._paces = np.array(paces + [1, 1] * len(units), dtype=np.float32)
        # Decay of both an input's scale and its weights acts as a lasso on the inputs. Biases are spared.
        self._decays = settings.weight_decay * np.array([1, 1, 1] + [1, 0] * len(units), dtype=np.float32)
        self.rounds = 0

    def train_round(self) -> None:
        """One pass over the rows or, on a large table, a few batches of one."""
        settings, batches = self._settings, self._next_batches()
        offsets = self._rng.integers(_MASKS, size=(len(batches), settings.layers, *batches.shape[1:]))
        for rows, y, shares, starts in zip(
            batches, self._y[batches], self._shares[batches], offsets, strict=True
        ):
            raw = self._network.forward(self._values, self._coded, rows, Dropout(self._masks, starts))
            errors = self._objective.gradient(raw, y) * shares
            self._network.backward(self._values, self._coded, rows, errors, self._gradients)
            rate = settings.learning_rate * _schedule(self._optimizer.steps + 1)
            self._optimizer.step(self._gradients.flat, rate * self._paces, rate * self._decays)
        self.rounds += 1
        self._average.flat += (self._values.flat - self._average.flat) / max(_AVERAGED_SHARE * self.rounds, 1)

    def raw_scores(self, coded: np.ndarray) -> np.ndarray:
        """(members, rows, outputs), by the averaged weights."""
        rows = np.arange(len(coded) + -len(coded) % self._batch).reshape(-1, 1, self._batch) % len(coded)
        batches = rows.repeat(self._settings.members, axis=1)
        scores = [self._network.forward(self._average, coded, batch).copy() for batch in batches]
        return np.concatenate(scores, axis=1)[:, : len(coded)]

    def frozen(self) -> Perceptrons:
        return self._network.frozen(self._average)

    def _initialise(self, start: np.ndarray) -> None:
        """The embeddings and the last layer start at zero, so the first prediction is the best constant."""
        values = self._values
        values.scales[:] = 1
        for weights, biases in zip(values.weights[:-1], values.biases, strict=False):
            weights[:] = (
                _FIRST_SPREAD * self._rng.standard_normal(weights.shape) / max(weights.shape[1], 1) ** 0.5
            )
            biases[:] = self._rng.uniform(-0.5, 0.5, biases.shape)
        values.biases[-1][:] = start

    def _next_batches(self) -> np.ndarray:
        """(batches, members, batch). Each member goes through the rows in an order of its own."""
        if not len(self._waiting):
            count, members = len(self._rows) // self._batch, self._settings.members
            orders = self._rng.permuted(np.tile(self._rows, (members, 1)), axis=1)[:, : count * self._batch]
            self._waiting = np.ascontiguousarray(orders.reshape(members, count, -1).swapaxes(0, 1))
        batches, self._waiting = self._waiting[:BATCHES], self._waiting[BATCHES:]
        return batches


def _schedule(step: int) -> float:
    return min(step / _WARM_UP, 1) / (1 + step / _FALL) ** 0.5
