"""Our neural network as plain data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link
from foldwise.inference.steps.network import Network
from foldwise.inference.tracing.traced import take

_CHUNK = 1024  # rows whose layers stay in the processor's cache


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
        scores = []
        for chunk in np.split(features, range(_CHUNK, len(features), _CHUNK)):
            inputs = self._inputs(chunk)
            scores.append(
                np.stack([network.layers(inputs[at].T)[-1] for at, network in enumerate(self._members)])
            )
        return np.concatenate(scores, axis=1)

    def _inputs(self, features: np.ndarray) -> np.ndarray:
        """(members, inputs, rows), so that NumPy's loops run along the rows."""
        direct = features[:, self.direct].T
        parts = [np.broadcast_to(direct, (len(self._members), *direct.shape))]
        for index, knots, (entries, table) in zip(self.embedded, self.knots, self._pieces, strict=True):
            position = np.interp(features[:, index], knots, entries)
            entry = position.astype(np.intp)
            start, rise = take(table, entry, axis=3)
            parts.append(start + (position - entry) * rise)
        return np.concatenate(parts, axis=1, dtype=np.float64)

    @cached_property
    def _pieces(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each knot's entry, and the entries' vectors and their rises: (2, members, size, entries)."""
        tables = [table.astype(np.float64).swapaxes(1, 2) for table in self.tables]
        return [
            (np.linspace(0, table.shape[2] - 1, len(knots)), np.array([table, np.diff(table, append=0)]))
            for knots, table in zip(self.knots, tables, strict=True)
        ]

    @cached_property
    def _members(self) -> list[Network]:
        """In float32, a row's prediction would depend visibly on which rows it is predicted with."""
        return [
            Network(
                [layer[at].astype(np.float64) for layer in self.weights],
                [layer[at, 0].astype(np.float64) for layer in self.biases],
                self.activation,
            )
            for at in range(len(self.weights[0]))
        ]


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
