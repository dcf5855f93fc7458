"""Where to cut sorted numbers, so that neither a cut nor the range between two gives a row away.

Every range holds at least `FEWEST_ROWS` rows, and includes its upper edge. An edge is no row's value, but the
roundest number among those of several neighbouring rows.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS

_REACH = FEWEST_ROWS // 2  # rows on each side of a place, beyond its two neighbours


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but without, `high`.

    >>> roundest(48213.57, 49871.33), roundest(4, 5)
    (49000.0, 4.0)
    """
    low, high = float(low), float(high)
    if low <= 0 < high:
        return 0.0
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)) or 1))
    options = (round(near, coarsest + more) for more in range(16) for near in (low / 2 + high / 2, low))
    return next((option for option in options if low <= option < high), low)


def round_cut(ordered: np.ndarray, place: int, reach: int = _REACH) -> float:
    """A round number that about `place` of the sorted values do not exceed."""
    return roundest(ordered[max(place - 1 - reach, 0)], ordered[min(place + reach, len(ordered) - 1)])


def round_quantile(ordered: np.ndarray, share: float) -> float:
    """About this quantile of at least `2 * FEWEST_ROWS` sorted values, but never one of the outermost few."""
    return round_cut(ordered, int(np.clip(share * len(ordered), FEWEST_ROWS, len(ordered) - FEWEST_ROWS)))


def quantile_edges(ordered: np.ndarray, shares: np.ndarray) -> Iterator[float]:
    """Round numbers near these quantiles. A value that many rows share gets an edge on each side."""
    places = np.unique((shares * len(ordered)).astype(np.intp))
    for place, step in zip(places.tolist(), np.diff(places, prepend=0).tolist(), strict=True):
        reach = max(step // 8, _REACH)
        value = ordered[max(place - 1 - reach, 0)]
        start, stop = ordered.searchsorted(value), ordered.searchsorted(value, side="right")
        if stop <= min(place + reach, len(ordered) - 1):
            yield round_cut(ordered, place, reach)
        else:
            yield from (roundest(*ordered[at - 1 : at + 1]) for at in (start, stop) if 0 < at < len(ordered))


def keep_apart(ordered: np.ndarray, candidates: Iterable[float]) -> np.ndarray:
    """The candidates, sorted, without each that would leave too few rows between it and an earlier one."""
    places, edges = [0, len(ordered)], []
    for edge in candidates:
        place = int(ordered.searchsorted(edge, side="right"))
        at = bisect_left(places, place)
        if at > 0 and min(place - places[at - 1], places[at] - place) >= FEWEST_ROWS:
            places.insert(at, place)
            edges.append(edge)
    return np.sort(edges)


def even_edges(ordered: np.ndarray, most: int) -> np.ndarray:
    """The edges between about `most` ranges with equally many rows, or fewer if the rows are few."""
    count = min(most, len(ordered) // FEWEST_ROWS)
    return keep_apart(ordered, quantile_edges(ordered, np.arange(1, count) / max(count, 1)))


def range_index(values: np.ndarray, most: int) -> np.ndarray:
    """Which range of `even_edges` each value is in."""
    values = values.astype(np.float64)
    return even_edges(np.sort(values), most).searchsorted(values)


def range_means(index: np.ndarray, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.bincount(index, weight * values) / np.bincount(index, weight)
