"""Our neural network as plain data."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link
from foldwise.inference.steps.network import ACTIVATIONS
from foldwise.inference.tracing.traced import take

_CHUNK = 256  # rows whose layers stay in the processor's cache


@stored("perceptrons")
@dataclass(frozen=True)
class Perceptrons:
    """A few multilayer perceptrons, the members, of one shape.

    Their input is the `direct` features, and then a vector for each `embedded` one, which is interpolated
    between two entries of its table. A number has an entry at each knot. A category's two knots are its
    lowest and highest rank, and it has an entry for each rank. Past the ends, the end's entry is used.
    """

    direct: np.ndarray  # feature indices
    embedded: np.ndarray
    knots: list[np.ndarray]  # for each embedded feature, two or more rising values
    tables: list[np.ndarray]  # for each embedded feature, (members, entries, size)
    weights: list[np.ndarray]  # for each layer, (members, inputs, units)
    biases: list[np.ndarray]  # (members, 1, units)
    activation: str  # of every layer but the last

    def raw_scores(self, features: np.ndarray) -> np.ndarray:
        """(members, rows, outputs) for a (rows, features) matrix."""
        # In float32, a row's prediction would depend visibly on which rows it is predicted with.
        weights = [each.astype(np.float64) for each in self.weights]
        scores = []
        for values in np.split(self._inputs(features), range(_CHUNK, len(features), _CHUNK), axis=1):
            for matrix, biases in zip(weights[:-1], self.biases, strict=False):
                values = ACTIVATIONS[self.activation](values @ matrix + biases)
            scores.append(values @ weights[-1] + self.biases[-1])
        return np.concatenate(scores, axis=1)

    def _inputs(self, features: np.ndarray) -> np.ndarray:
        direct = features[:, self.direct]
        parts = [np.broadcast_to(direct, (len(self.weights[0]), *direct.shape))]
        for index, knots, table in zip(self.embedded, self.knots, self.tables, strict=True):
            position = np.interp(features[:, index], knots, np.linspace(0, table.shape[1] - 1, len(knots)))
            entry, vectors = position.astype(np.intp), table.astype(np.float64)
            rise = take(np.diff(vectors, axis=1, append=0), entry, axis=1)
            parts.append(take(vectors, entry, axis=1) + (position - entry)[:, None] * rise)
        return np.concatenate(parts, axis=2, dtype=np.float64)


@stored("perceptron predictor")
@dataclass(frozen=True)
class PerceptronPredictor:
    """The network as it stood after each of these numbers of rounds. The last one predicts."""

    rounds: list[int]
    checkpoints: list[Perceptrons]
    link: str

    def predict(self, features: np.ndarray) -> np.ndarray:
        return mean_prediction(self.link, self.checkpoints[-1].raw_scores(features))

    def first(self, rounds: int) -> PerceptronPredictor:
        """Only that checkpoint, which is all that a saved model needs."""
        return PerceptronPredictor([rounds], [self.checkpoints[self.rounds.index(rounds)]], self.link)


def mean_prediction(link: str, raw: np.ndarray) -> np.ndarray:
    """The members' raw scores, (members, rows, outputs), are averaged before the link."""
    return inverse_link(link, raw.mean(axis=0, dtype=np.float64))
