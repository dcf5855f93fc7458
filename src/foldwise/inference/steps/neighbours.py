"""Features from the training rows that resemble a row. They give trees the smooth shapes that they lack."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.steps.scaling import Scaler

_BLOCK = 100_000  # distances that stay in the processor's cache


@stored("placement")
@dataclass(frozen=True)
class Placement:
    """Stretches each feature by how much it matters."""

    sources: np.ndarray
    scaler: Scaler
    stretch: np.ndarray  # (coordinates, 1)

    def apply(self, features: np.ndarray) -> np.ndarray:
        from foldwise.inference.kernels.distances import LARGEST_NORM

        points = np.rint(self.scaler.apply(features[self.sources]) * self.stretch).astype(np.float64)
        norms = np.sqrt((points**2).sum(axis=0)).clip(min=LARGEST_NORM)
        return np.rint(points * (LARGEST_NORM / norms)).astype(np.float32)


@stored("cell")
@dataclass(frozen=True)
class Cell:
    """The training rows of one region, sorted by class."""

    points: np.ndarray  # (coordinates, rows)
    starts: np.ndarray  # where each class begins, and the last ends; regression has one class
    weighted: np.ndarray  # a line of the rows' weights, and in regression one of those times the target
    mean: np.ndarray  # (outputs,), and
    coefficients: np.ndarray  # (outputs, rows), of a kernel ridge regression

    def describe(self, points: np.ndarray) -> np.ndarray:
        from foldwise.inference.kernels.distances import compare, squared_distances, weigh

        count, step = points.shape[1], max(_BLOCK // self.points.shape[1], 1)
        nearest, votes = blank_tallies(count, self.starts, self.weighted)
        fitted = np.empty((count, len(self.mean)), dtype=np.float32)
        for block in (slice(start, start + step) for start in range(0, count, step)):
            squares = squared_distances(points[:, block], self._lifted)
            compare(squares, self.starts, self.weighted, nearest[block], votes[block])
            weigh(squares, self.coefficients, fitted[block])
        return summarise(fitted + self.mean, nearest, votes)

    @cached_property
    def _lifted(self) -> np.ndarray:
        from foldwise.inference.kernels.distances import lift

        return lift(self.points)


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours:
    """A full binary tree of cuts leads each row to a cell. Node n has the children 2n + 1 and 2n + 2."""

    placement: Placement
    directions: np.ndarray  # (cuts, coordinates), whole numbers
    cuts: np.ndarray
    cells: list[Cell]
    statistics: list[str]
    holds_rows = True
    requires = ("numba",)
    untraceable = "the `neighbours` view", "Set model.keep_rows to false, and name that view in no space"

    def apply(self, features: np.ndarray) -> np.ndarray:
        points = self.placement.apply(features)
        nodes = np.zeros(points.shape[1], dtype=np.intp)
        for _ in range(len(self.cuts).bit_length()):
            nodes = 2 * nodes + 1 + (np.einsum("rc,cr->r", self.directions[nodes], points) > self.cuts[nodes])
        added = np.empty((len(self.statistics), len(nodes)), dtype=np.float32)
        for node in np.unique(nodes):
            added[:, nodes == node] = self.cells[node - len(self.cuts)].describe(points[:, nodes == node])
        return np.concatenate([features, added])

    def names(self, names: list[str]) -> list[str]:
        return names + self.statistics


def blank_tallies(count: int, starts: np.ndarray, weighted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes = len(starts) - 1
    return np.empty((count, classes), np.float32), np.empty((count, classes * len(weighted)), np.float32)


def summarise(fitted: np.ndarray, nearest: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The features, (statistics, rows), from the regression's values and what `compare` tallied."""
    outputs, closest = fitted.shape[1], nearest.min(axis=1)
    if nearest.shape[1] == 1:
        return np.vstack([fitted.T, votes[:, 1] / (votes[:, 0] + 1e-30), closest])
    shares = votes.T / (votes.sum(axis=1) + 1e-30)
    leads = _lead(nearest.T / -closest)
    return np.vstack(
        [_lead(fitted.T) if outputs > 1 else fitted.T, shares[-outputs:], closest, leads[-outputs:]]
    )


def _lead(scores: np.ndarray) -> np.ndarray:
    """Each class's score less the best of the others', so that one split tells whether it wins."""
    second, first = np.sort(scores, axis=0)[-2:]
    return scores - np.where(scores == first, second, first)
