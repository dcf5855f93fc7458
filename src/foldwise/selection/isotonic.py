"""A rising curve from log odds to the observed log odds, by pooling adjacent violators."""

import numpy as np

_BINS = 256


def fit_isotonic(odds: np.ndarray, hit: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Knots as (2, knots), at the centres of the pools. Joining them gives slopes in place of steps."""
    index = ((odds - odds.min()) * (_BINS / (np.ptp(odds) or 1))).astype(np.intp)
    bins = np.array([np.bincount(index, values) for values in (weight, weight * hit, weight * odds)])
    pools = _pool(bins[:, bins[0] > 0])
    # Half a row of each outcome keeps a pure pool from claiming certainty.
    pools[1] = pools[0] * (pools[1] + 0.5) / (pools[0] + 1)
    mass, hits, moment = _pool(pools)
    return np.array([moment / mass, np.log(hits / (mass - hits))])


def _pool(bins: np.ndarray) -> np.ndarray:
    """Merge columns of (mass, hits, moment) until hits / mass rises strictly."""
    pools: list[tuple[float, float, float]] = []
    for mass, hits, moment in bins.T.tolist():
        while pools and pools[-1][1] * mass >= hits * pools[-1][0]:
            last = pools.pop()
            mass, hits, moment = mass + last[0], hits + last[1], moment + last[2]
        pools.append((mass, hits, moment))
    return np.array(pools).T
