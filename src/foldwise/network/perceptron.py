"""Multilayer perceptrons in training: their parameters, and the forward and backward passes.

Several members train side by side, each from its own start and on its own batches. So every array begins with
an axis of members.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from foldwise.inference.predictors.perceptrons import Perceptrons
from foldwise.network.inputs import Inputs
from foldwise.network.kernels import layers
from foldwise.network.kernels.layers import ACTIVATIONS, EMBEDDING_SIZE


class Parameters:
    """Named views of one flat vector, which an optimizer updates in a single pass."""

    def __init__(self, shapes: list[tuple[int, ...]]) -> None:
        self.sizes = [prod(shape) for shape in shapes]
        self.flat = np.zeros(sum(self.sizes), dtype=np.float32)
        parts = map(np.reshape, np.split(self.flat, np.cumsum(self.sizes)[:-1]), shapes, strict=True)
        # `rises` is how each number's embedding changes from knot to knot: learning those keeps it smooth.
        # `scales` multiplies each input, so that the network can turn a useless one down in a few steps.
        self.rises, self.levels, self.scales, *dense = parts
        self.weights, self.biases = dense[::2], dense[1::2]


@dataclass(frozen=True)
class Dropout:
    masks: np.ndarray  # a long line of 0 and 1 / (1 - rate)
    offsets: np.ndarray  # (hidden layers, members, batch): where each row's stretch of it begins


class Perceptron:
    def __init__(self, inputs: Inputs, units: list[int], activation: str, members: int, batch: int) -> None:
        """`units` has the size of each hidden layer, and then the number of outputs."""
        self._inputs, self._activation, self._members = inputs, activation, members
        counts = [len(knots) for knots in inputs.knots]
        numbers, most, levels = (
            inputs.numbers,
            max(counts[: inputs.numbers], default=1),
            counts[inputs.numbers :],
        )
        widths = [len(inputs.direct) + EMBEDDING_SIZE * len(counts), *units]
        dense = [(members, size, after) for before, after in pairwise(widths) for size in (before, 1)]
        self._shapes: list[tuple[int, ...]] = [
            (members, most - 1, numbers * EMBEDDING_SIZE),
            (members, sum(levels), EMBEDDING_SIZE),
            (members, widths[0], 1),
            *dense,
        ]
        # One table holds all the vectors: the numbers' first knots, their second knots..., then the levels.
        self._starts = np.append(np.arange(numbers), most * numbers + np.cumsum([0, *levels])[:-1])
        self._strides = np.array([numbers] * numbers + [1] * len(levels), dtype=np.int64)
        self._tables = np.zeros((members, most * numbers + sum(levels), EMBEDDING_SIZE), dtype=np.float32)
        self._table_gradients = np.zeros_like(self._tables)
        steps = np.tri(most, most - 1, -1, dtype=np.float32)
        self._sums_of_rises = (steps - steps.mean(axis=0)) / np.float32(most**0.5)

        self._outputs = [np.zeros((members, batch, width), dtype=np.float32) for width in widths]
        self._slopes = [np.zeros_like(output) for output in self._outputs[1:-1]]
        self._errors = [np.zeros_like(output) for output in self._outputs[1:-1]]
        self._no_dropout = Dropout(
            np.ones(max(units), np.float32), np.zeros((len(units), members, batch), int)
        )

    def new_parameters(self) -> Parameters:
        return Parameters(self._shapes)

    def forward(
        self, values: Parameters, coded: np.ndarray, rows: np.ndarray, dropout: Dropout | None = None
    ) -> np.ndarray:
        """Raw scores, (members, batch, outputs), for each member's `rows`. The next pass overwrites them."""
        dropout, outputs, kind = (
            dropout or self._no_dropout,
            self._outputs,
            ACTIVATIONS.index(self._activation),
        )
        layers.embed(coded, rows, self._starts, self._strides, self._filled_tables(values), outputs[0])
        self._weights = [values.weights[0] * values.scales, *values.weights[1:]]
        for at, slopes in enumerate(self._slopes):
            sums = np.matmul(outputs[at], self._weights[at], out=outputs[at + 1])
            layers.activate(sums, values.biases[at], kind, dropout.masks, dropout.offsets[at], slopes)
        return np.add(outputs[-2] @ self._weights[-1], values.biases[-1], out=outputs[-1])

    def backward(
        self, values: Parameters, coded: np.ndarray, rows: np.ndarray, errors: np.ndarray, into: Parameters
    ) -> None:
        """The parameters' gradients, from the `errors` of the raw scores that `forward` last gave."""
        errors.sum(axis=1, keepdims=True, out=into.biases[-1])
        for at in reversed(range(len(self._slopes))):
            np.matmul(self._outputs[at + 1].mT, errors, out=into.weights[at + 1])
            errors = _product(errors, self._weights[at + 1].mT, self._errors[at])
            layers.activate_backward(errors, self._slopes[at], into.biases[at])
        first = np.matmul(self._outputs[0].mT, errors, out=into.weights[0])
        np.vecdot(first, values.weights[0], out=into.scales[..., 0])
        first *= values.scales
        if len(self._starts):
            errors = errors @ self._weights[0][:, len(self._inputs.direct) :].mT
            self._table_gradients.fill(0)
            layers.embed_backward(coded, rows, self._starts, self._strides, errors, self._table_gradients)
            at_knots, into.levels[:] = self._parts(self._table_gradients)
            np.matmul(self._sums_of_rises.T, at_knots, out=into.rises)

    def frozen(self, values: Parameters) -> Perceptrons:
        """As plain data. Half precision halves a saved model, and is far finer than the noise of training."""
        tables, inputs = self._filled_tables(values), self._inputs
        entries = zip(self._starts, self._strides, inputs.knots, strict=True)
        return Perceptrons(
            inputs.direct,
            inputs.embedded,
            [knots if at < inputs.numbers else knots[[0, -1]] for at, knots in enumerate(inputs.knots)],
            [
                tables[:, start::stride][:, : len(knots)].astype(np.float16)
                for start, stride, knots in entries
            ],
            [each.astype(np.float16) for each in (values.weights[0] * values.scales, *values.weights[1:])],
            [each.copy() for each in values.biases],
            self._activation,
        )

    def _filled_tables(self, values: Parameters) -> np.ndarray:
        at_knots, levels = self._parts(self._tables)
        np.matmul(self._sums_of_rises, values.rises, out=at_knots)
        levels[:] = values.levels
        return self._tables

    def _parts(self, tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of the numbers' vectors, (members, knots, numbers * size), and of the levels'."""
        knots, numbers = len(self._sums_of_rises), self._inputs.numbers
        at_knots = tables[:, : knots * numbers].reshape(self._members, knots, numbers * EMBEDDING_SIZE)
        return at_knots, tables[:, knots * numbers :]


def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
    """A column times a row is an outer product, which `matmul` does not hand to BLAS."""
    return (np.multiply if left.shape[-1] == 1 else np.matmul)(left, right, out=out)
