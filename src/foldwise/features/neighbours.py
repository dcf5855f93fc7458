"""Fitting the neighbour features. A training row gets those that it would have, had it been left out."""

import math

import numpy as np

from foldwise.core.seeds import generator
from foldwise.features.rows import Rows
from foldwise.features.scaling import fit_scaler
from foldwise.inference.kernels.distances import TYPICAL_NORM, compare, lift, squared_distances
from foldwise.inference.steps.neighbours import Cell, Neighbours, Placement, blank_tallies, summarise

_MOST_ROWS = 70_000  # that a model keeps
_WHOLE_ROWS = 4000  # the most that are solved as one cell, and
_CELL_ROWS = 2400  # the most in each of several
_SPILL = 0.56  # each side of a cut keeps this share of the rows, so rows near it have neighbours beyond
_LEAST_RIDGE = 0.005  # with less, float32 may fail to factor the kernel
_RIDGES = (_LEAST_RIDGE, 0.03, 0.12, 0.5)
_RIDGE_ROWS = 800


def fit_neighbours(
    features: np.ndarray, sources: np.ndarray, gains: np.ndarray, rows: Rows
) -> tuple[Neighbours, np.ndarray]:
    """The transform, and what it adds to the training features. One row stands for each unit."""
    firsts = generator(rows.seed, "neighbours").permutation(np.unique(rows.groups, return_index=True)[1])
    firsts = firsts[:_MOST_ROWS]
    placement, groups = _fit_placement(features, sources, gains), rows.take(firsts)
    points, targets = placement.apply(features[:, firsts]), _targets(groups)
    weight = groups.weights.clip(min=1e-6).astype(np.float32)
    classes = np.zeros(len(groups)) if rows.task.is_regression else groups.y
    ridge = _choose_ridge(points[:, :_RIDGE_ROWS], targets[:, :_RIDGE_ROWS], weight[:_RIDGE_ROWS])

    directions, cuts, regions, homes = _cut(points)
    cells, statistics = [], _statistics(rows)
    by_unit = np.empty((len(statistics), rows.groups.max() + 1), dtype=np.float32)
    for number, region in enumerate(regions):
        region = region[np.argsort(classes[region], kind="stable")]
        starts = classes[region].searchsorted(np.arange(rows.task.width + 1))
        cell, left_out = _fit_cell(points[:, region], starts, targets[:, region], weight[region], ridge)
        at_home = homes[region] == len(cuts) + number
        by_unit[:, groups.groups[region[at_home]]] = left_out[:, at_home]
        cells.append(cell)
    neighbours, added = Neighbours(placement, directions, cuts, cells, statistics), by_unit[:, rows.groups]
    unused = ~np.isin(rows.groups, groups.groups)
    added[:, unused] = neighbours.apply(features[:, unused])[len(features) :]
    return neighbours, added


def neighbour_work(rows: int) -> float:
    """About the seconds that a fit takes."""
    depth, size = _cell_sizes(min(rows, _MOST_ROWS))
    return 1e-5 * rows * (rows > _MOST_ROWS) + 2**depth * (4e-12 * size**3 + 7e-9 * size**2) + 0.03


def _cell_sizes(rows: int) -> tuple[int, float]:
    depth = 0 if rows <= _WHOLE_ROWS else math.ceil(math.log(_CELL_ROWS / rows, _SPILL))
    return depth, rows * _SPILL**depth


def _fit_placement(features: np.ndarray, sources: np.ndarray, gains: np.ndarray) -> Placement:
    scaler = fit_scaler(features[sources], squash=True)
    shares = gains[sources] if gains[sources].any() else np.ones(len(sources))
    stretch = np.append(shares, shares[scaler.flagged] / 2)[:, None] ** 0.25
    norm = np.sqrt((scaler.apply(features[sources]) * stretch).var(axis=1).sum())
    return Placement(sources, scaler, (stretch * TYPICAL_NORM / (norm or 1)).astype(np.float32))


def _targets(rows: Rows) -> np.ndarray:
    if rows.task.is_regression:
        return rows.signals.astype(np.float32)
    return (rows.y == np.arange(int(rows.task.width == 2), rows.task.width)[:, None]).astype(np.float32)


def _statistics(rows: Rows) -> list[str]:
    task = rows.task
    labels = task.classes[1:] if task.width == 2 else task.classes
    names = [f"{kind} rows: {name}" for kind in ("similar", "nearest") for name in labels or ["target"]]
    return [*names, "distance to the nearest row", *(f"nearness to {label}" for label in labels)]


def _cut(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray], np.ndarray]:
    """Halve the rows along their widest direction, again and again. A row's home is its last node."""
    count = 2 ** _cell_sizes(points.shape[1])[0] - 1
    directions, cuts = np.zeros((count, len(points))), np.zeros(count)
    regions, homes = [np.arange(points.shape[1])], np.zeros(points.shape[1], dtype=np.intp)
    for node in range(count):
        region = regions[node]
        directions[node] = np.rint(1000 * np.linalg.eigh(np.atleast_2d(np.cov(points[:, region])))[1][:, -1])
        along = directions[node] @ points[:, region]
        region, kept = region[np.argsort(along, kind="stable")], math.ceil(_SPILL * len(region))
        cuts[node] = np.median(along)
        homes[region] += (homes[region] == node) * (node + 1 + (np.arange(len(region)) >= len(region) / 2))
        regions += [region[:kept], region[-kept:]]
    return directions, cuts, regions[count:], homes


def _choose_ridge(points: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> float:
    kernel = _compare_within(points, np.array([0, len(weight)]), weight[None])[0]
    centred = targets - targets.mean(axis=1, keepdims=True)
    return min(_RIDGES, key=lambda r: (_solve(kernel.copy(), centred, r / weight)[1] ** 2 * weight).sum())


def _fit_cell(
    points: np.ndarray, starts: np.ndarray, targets: np.ndarray, weight: np.ndarray, ridge: float
) -> tuple[Cell, np.ndarray]:
    weighted = weight[None] if len(starts) > 2 else np.vstack([weight, weight * targets[0]])
    kernel, nearest, votes = _compare_within(points, starts, weighted)
    mean = np.average(targets, axis=1, weights=weight)
    coefficients, errors = _solve(kernel, targets - mean[:, None], ridge / weight)
    cell = Cell(points.astype(np.int16), starts, weighted, mean, np.ascontiguousarray(coefficients))
    return cell, summarise((targets - errors).T, nearest, votes)


def _compare_within(points: np.ndarray, starts: np.ndarray, weighted: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each point against the others: their similarities, and its tallies."""
    squares = squared_distances(points, lift(points))
    np.fill_diagonal(squares, np.inf)
    nearest, votes = blank_tallies(len(squares), starts, weighted)
    compare(squares, starts, weighted, nearest, votes)
    return squares, nearest, votes


def _solve(kernel: np.ndarray, targets: np.ndarray, ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Kernel ridge coefficients, and the errors of leaving out each row. The kernel is overwritten."""
    from scipy.linalg import lapack  # slow to import, and most families never come here

    np.fill_diagonal(kernel, 1 + np.maximum(ridges, _LEAST_RIDGE))
    root, failure = lapack.spotrf(kernel.T, lower=True, overwrite_a=True)
    if failure:
        raise ValueError("the rows are too much alike for neighbour features")
    inverse_root, _ = lapack.strtri(root, lower=True, overwrite_c=True)
    coefficients = targets @ inverse_root.T @ inverse_root
    return coefficients, coefficients / np.einsum("ij,ij->j", inverse_root, inverse_root)
