"""Near copies: rows that lie far closer to each other than to any other row."""

import numpy as np
import pandas as pd

from foldwise.core.seeds import generator
from foldwise.schema.columns import Column
from foldwise.schema.selection import Selection
from foldwise.splitting.design import Grouper, as_times
from foldwise.splitting.groups import connected, numbered
from foldwise.splitting.probe.keys import mates

_DIMENSIONS = 16  # a random projection to this many keeps distances well enough
_ANCHORS, _FEWEST_ANCHORS, _MOST_DISTANCES = 200, 40, 40_000_000
_CACHED_ROWS = 2048
_MOST_ROWS = 1_000_000  # in which near copies are looked for
_MOST_NEIGHBOURS, _GRIDS = 150, 8
_JUMP = 3.0  # how much farther the next neighbour lies than a row's near copies
_NEAR = 0.25  # standard deviations in each number; rows that only share their levels are farther apart
_CHANCE = 1e-3
_LEAST_SHARE = 0.04  # of the rows, that have a near copy
_LARGEST_GROUP = 3 * _MOST_NEIGHBOURS  # a longer chain is a crowded region


def near_copy_grouper(rows: Selection, columns: list[Column], seed: int) -> Grouper | None:
    """A way to group near copies, if these rows have enough of them."""
    columns = [column for column in columns if column.kind != "text"]
    measured = [column.name for column in columns if column.kind in ("number", "date")]
    scales = {name: _centre_and_spread(as_times(rows[name])) for name in measured}
    if not scales or len(rows) < _FEWEST_ANCHORS:
        return None
    names = [column.name for column in columns]
    sample = Selection(rows.frame[names], rows.rows[:_MOST_ROWS])
    radius = _radius(_project(sample, scales, seed), len(scales), generator(seed, "anchors"))
    if radius is None:
        return None
    return lambda part: _within(_project(part.only(names), scales, seed), radius, generator(seed, "grids"))


def _centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    if not len(known):
        return 0.0, 1.0
    low, centre, high = np.quantile(known[:: len(known) // 10_000 + 1], [0.02, 0.5, 0.98])
    return float(centre), float((high - low) / 4 or np.ptp(known) or 1)


def _project(frame: Selection, scales: dict[str, tuple[float, float]], seed: int) -> np.ndarray:
    """Points, (rows, dimensions). Each number has a random direction, and each level a random place."""
    points = np.zeros((len(frame), _DIMENSIONS))
    for name, column in frame.items():
        rng, is_number = generator(seed, "projection", name), name in scales
        if is_number:
            centre, spread = scales[name]
            values = np.nan_to_num(np.arcsinh((as_times(column) - centre) / spread), nan=-3.0)
            direction = rng.normal(size=_DIMENSIONS)
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            places = rng.normal(size=(_DIMENSIONS, len(levels))).T.copy()
        for start in range(0, len(points), _CACHED_ROWS):
            rows = slice(start, start + _CACHED_ROWS)
            points[rows] += values[rows, None] * direction if is_number else places[codes[rows]]
    return points


def _radius(points: np.ndarray, numbers: int, rng: np.random.Generator) -> float | None:
    """A distance between that of near copies and that of ordinary neighbours, judged on a few rows.

    `numbers` counts the columns of numbers and dates that the points were made from.
    """
    farthest = _NEAR * np.sqrt(numbers * _DIMENSIONS)
    count = int(np.clip(_MOST_DISTANCES // len(points), _FEWEST_ANCHORS, _ANCHORS))
    neighbours = min(_MOST_NEIGHBOURS, len(points) // 4)
    lengths = np.einsum("ij,ij->i", points, points)

    def nearest(anchor: int) -> np.ndarray:
        rough = lengths - 2 * np.einsum("ij,j->i", points, points[anchor])
        close = points[np.argpartition(rough, neighbours)[: neighbours + 1]]
        return np.sort(np.linalg.norm(close - points[anchor], axis=1))[1:]

    distances = np.array([nearest(anchor) for anchor in rng.permutation(len(points))[:count]])
    logs = np.log(np.maximum(distances, 1e-12))
    # Among random points in d dimensions, j * d * log(distance j+1 / distance j) is a standard exponential.
    dimension = np.log(2) / max(np.median(logs[:, -1] - logs[:, neighbours // 2 - 1]), np.log(2) / numbers)
    jumps = np.diff(logs, axis=1)
    is_jump = (jumps > np.log(_JUMP)) & (jumps * np.arange(1, neighbours) * dimension > -np.log(_CHANCE))
    jumps = np.where(is_jump & (distances[:, :-1] > 0) & (distances[:, :-1] < farthest), jumps, 0)
    anchors = np.flatnonzero(jumps.any(axis=1))
    if len(anchors) < _LEAST_SHARE * len(distances):
        return None
    last = jumps[anchors].argmax(axis=1)
    inner, outer = np.quantile(logs[anchors, last], 0.9), np.quantile(logs[anchors, last + 1], 0.1)
    return float(np.exp((inner + outer) / 2))


def _within(points: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Groups of the points that are chained by steps of at most `radius`.

    Close points share a cell in most randomly shifted grids. Unlike a search tree, this takes linear time.
    """
    order = np.argsort(points[:, 0], kind="stable")
    lines, links = np.ascontiguousarray(points[order].T), []
    for shifts in rng.random((_GRIDS, _DIMENSIONS)):
        cells = np.zeros(len(order), np.int64)
        for line, shift in zip(lines, shifts, strict=True):
            cells = cells * 1_000_003 + np.floor(line / (2 * radius) + shift).astype(np.int64)
        first, second = mates(cells)
        is_close = sum(np.square(line[first] - line[second]) for line in lines) <= radius**2
        links.append(order[np.array([first, second])[:, is_close]])
    first, second = np.hstack(links)
    groups = connected(first, second, len(order))
    is_crowded = np.bincount(groups)[groups] > _LARGEST_GROUP
    return numbered(np.where(is_crowded, -1 - np.arange(len(groups)), groups))
