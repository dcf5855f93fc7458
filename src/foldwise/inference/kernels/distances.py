"""Distances between points on a grid of whole numbers, and the compiled loops over them.

The grid is small enough that float32 finds every squared distance exactly, in whatever order it adds. So a
row's features do not depend on which other rows it is predicted with.
"""

from typing import Any

import numpy as np
from numba import float32, int64, types

from foldwise.inference.trees.compiling import kernel

TYPICAL_NORM = 256
LARGEST_NORM = 2000  # twice this, squared, is below 2^24
_REACH = 8 * 2.1 * TYPICAL_NORM
_TOUCHING = 8  # nearer than this is hardly nearer

_LINES = float32[:, ::1]
_SAVED = types.Array(float32, 2, "C", readonly=True)


def lift(points: np.ndarray) -> np.ndarray:
    """(coordinates, points), as the right side of the one product that gives squared distances to them."""
    points = points.astype(np.float32)
    return np.ascontiguousarray(np.vstack([-2 * points, (points**2).sum(axis=0), np.ones_like(points[0])]))


def squared_distances(points: np.ndarray, lifted: np.ndarray) -> np.ndarray:
    return np.vstack([points, np.ones_like(points[0]), (points**2).sum(axis=0)]).T @ lifted


@kernel(_LINES, types.Array(int64, 1, "C", readonly=True), _SAVED, _LINES, _LINES, reorders_sums=True)
def compare(squares: Any, starts: Any, weighted: Any, nearest: Any, votes: Any) -> None:
    """Turn squared distances, (rows, points), into similarities, which fall much as exp(-distance) does.

    The points are sorted into classes that begin at `starts`. `nearest`, (rows, classes), gets the distance
    to each class. `votes` gets the sums of each class's `weighted` lines, each point counting by the eighth
    power of its nearness. A distance of infinity leaves a point out.
    """
    lines = len(weighted)
    for row in range(len(squares)):
        line = squares[row]
        for group in range(len(starts) - 1):
            part = line[starts[group] : starts[group + 1]]
            # Floats that are not negative sort as their bits do, and only a minimum of integers vectorises.
            bits, least = part.view(np.int32), np.int32(2**31 - 1)
            for at in range(len(part)):
                least = np.int32(min(least, bits[at]))
            nearest[row].view(np.int32)[group] = least
            square = nearest[row, group] if len(part) else np.inf
            nearest[row, group] = min(np.sqrt(square), 2 * LARGEST_NORM) + _TOUCHING
        for at in range(len(line)):
            line[at] = np.sqrt(line[at])
        closest = nearest[row, 0]
        for distance in nearest[row]:
            closest = min(closest, distance)
        for index in range((len(starts) - 1) * lines):
            first, last = starts[index // lines], starts[index // lines + 1]
            part, values, total = line[first:last], weighted[index % lines][first:last], float32(0)
            for at in range(len(part)):
                total += (closest / (part[at] + float32(_TOUCHING))) ** 8 * values[at]
            votes[row, index] = total
        for at in range(len(line)):
            line[at] = (float32(_REACH) / (line[at] + float32(_REACH))) ** 8


@kernel(_LINES, _SAVED, _LINES, reorders_sums=True)
def weigh(similarities: Any, coefficients: Any, sums: Any) -> None:
    """A matrix product that, unlike BLAS, adds up a row in the same way in a batch of any size."""
    for row in range(len(similarities)):
        for output in range(len(coefficients)):
            line, factors, total = similarities[row], coefficients[output], float32(0)
            for at in range(len(line)):
                total += line[at] * factors[at]
            sums[row, output] = total
