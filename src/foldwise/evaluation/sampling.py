"""What a bootstrap draws: bundles of whole split groups, which with times are stretches of time."""

from dataclasses import dataclass

import numpy as np

_MOST_BUNDLES = 2000
_STRETCHES = 10  # more would be too short to hold a slow swing, and fewer make the intervals wide


@dataclass(frozen=True)
class Sample:
    """The rows that carry weight, and their groups numbered from 0."""

    rows: np.ndarray
    weight: np.ndarray
    group: np.ndarray
    count: int
    times: np.ndarray | None = None

    @classmethod
    def of(cls, weight: np.ndarray, groups: np.ndarray | None, times: np.ndarray | None) -> Sample:
        rows = np.flatnonzero(weight > 0)
        distinct, group = np.unique(rows if groups is None else groups[rows], return_inverse=True)
        return cls(rows, weight[rows], group, len(distinct), None if times is None else times[rows])

    def bundles(self, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """Each row's bundle, and their number.

        Random bundles vary as their groups do, in fewer draws. Errors that are close in time tend to be
        alike, so with times a bundle holds groups that follow each other.
        """
        shuffled = rng.permutation(self.count)
        if self.times is None:
            count = min(self.count, _MOST_BUNDLES)
            return (shuffled % count)[self.group], count
        count = min(self.count, _STRETCHES)
        middle = np.bincount(self.group, self.times) / np.bincount(self.group)
        place = np.lexsort((shuffled, middle)).argsort()
        return (place * count // self.count)[self.group], count

    def thinned(self, count: int, rng: np.random.Generator) -> Sample:
        """At most `count` groups. With times all stay, as a stretch's variance does not follow its size."""
        if self.times is not None:
            return self
        group = rng.permutation(self.count)[self.group]
        kept = group < count
        return Sample(self.rows[kept], self.weight[kept], group[kept], min(count, self.count))
