"""Sharing split groups among the test rows and the folds, so that each part has the same mix of targets."""

import heapq
from dataclasses import dataclass

import numpy as np

from foldwise.splitting.folds import ALWAYS_TRAINS, midpoints

_MOST_QUANTILES = 20
_GROUPS_PER_QUANTILE = 10


@dataclass(frozen=True)
class Strata:
    """A group's stratum is its rarest class, or the quantile of its mean target. Rare classes come first."""

    group: np.ndarray  # of each row, from 0, in the file's order
    label: np.ndarray | None  # of each row; None in regression
    sizes: np.ndarray  # of each group
    stratum: np.ndarray  # of each group

    @classmethod
    def of(cls, groups: np.ndarray, y: np.ndarray, is_regression: bool) -> Strata:
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if is_regression:
            means = np.bincount(group, y) / sizes
            bins = int(np.clip(len(sizes) // _GROUPS_PER_QUANTILE, 1, _MOST_QUANTILES))
            return cls(
                group, None, sizes, np.searchsorted(np.quantile(means, np.arange(1, bins) / bins), means)
            )
        _, label, counts = np.unique(y, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(counts, kind="stable"))
        stratum = np.full(len(sizes), len(counts))
        np.minimum.at(stratum, group, rarity[label])
        return cls(group, label, sizes, stratum)

    def test_rows(self, share: float, rng: np.random.Generator | None) -> np.ndarray:
        """A mask of about `share` of the rows: a random draw, or without `rng` the last ones."""
        is_test = self._last_groups(share) if rng is None else self._drawn_groups(share, rng)
        for groups in self._groups_by_class():
            # Two training groups let every fold learn the class.
            missing = 2 - np.count_nonzero(~is_test[groups])
            is_test[groups[is_test[groups]][: max(missing, 0)]] = False
        return is_test[self.group]

    def fold_of_rows(self, count: int, rng: np.random.Generator | None) -> np.ndarray:
        """The fold that scores each row: dealt at random, or without `rng` cut in the file's order."""
        if count >= len(self.sizes):
            fold = np.arange(len(self.sizes))
        else:
            fold = self._cut_folds(count) if rng is None else self._dealt_folds(count, rng)
        for groups in self._groups_by_class():
            if (fold[groups] == fold[groups[0]]).all():
                fold[groups[0]] = ALWAYS_TRAINS
        return fold[self.group]

    def _last_groups(self, share: float) -> np.ndarray:
        is_test = midpoints(self.sizes) > (1 - share) * len(self.group)
        is_test[-1] = True
        return is_test

    def _drawn_groups(self, share: float, rng: np.random.Generator) -> np.ndarray:
        is_test = np.zeros(len(self.sizes), bool)
        fits = self.sizes <= max(1.5 * share * len(self.group), self.sizes.min())
        owed = 0.0
        for groups in self._by_stratum(rng.random(len(self.sizes))):
            owed += share * self.sizes[groups].sum()
            candidates = groups[fits[groups]]
            if self.label is not None:
                candidates = candidates[: max(len(groups) - 2, 0)]
            taken = candidates[midpoints(self.sizes[candidates]) <= owed]
            is_test[taken] = True
            owed -= self.sizes[taken].sum()
        if not is_test.any():
            is_test[np.lexsort((self.sizes, -self.stratum))[0]] = True
        return is_test

    def _dealt_folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each group joins the fold with the least of its stratum; roughly, large groups go first."""
        fold = np.empty(len(self.sizes), np.intp)
        totals = np.zeros(count, np.intp)
        for groups in self._by_stratum(-self.sizes * rng.uniform(1, 2, len(self.sizes))):
            loads = sorted((0, total, number) for number, total in enumerate(totals.tolist()))
            numbers = []
            for size in self.sizes[groups].tolist():
                load, total, number = loads[0]
                heapq.heapreplace(loads, (load + size, total, number))
                numbers.append(number)
            fold[groups] = numbers
            np.add.at(totals, numbers, self.sizes[groups])
        return fold

    def _cut_folds(self, count: int) -> np.ndarray:
        """Each class, or a whole regression table, is cut into runs as scikit-learn cuts it."""
        position = np.arange(len(self.sizes))
        runs = (
            [position] if self.label is None else sorted(self._by_stratum(position), key=lambda run: run[0])
        )
        turns = position % count
        fold = np.empty(len(position), np.intp)
        for groups in runs:
            fold[groups], turns = np.sort(turns[: len(groups)]), turns[len(groups) :]
        return fold

    def _by_stratum(self, key: np.ndarray) -> list[np.ndarray]:
        order = np.lexsort((key, self.stratum))
        return np.split(order, np.flatnonzero(np.diff(self.stratum[order])) + 1)

    def _groups_by_class(self) -> list[np.ndarray]:
        if self.label is None:
            return []
        pairs = np.sort(self.label * len(self.sizes) + self.group)  # far quicker than np.unique's hashing
        label, group = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(self.sizes))
        return np.split(group, np.flatnonzero(np.diff(label)) + 1)
