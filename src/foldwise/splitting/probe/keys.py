"""Finding the columns that stay the same over the rows of one entity, from the cells alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.splitting.groups import numbered

_FOLLOWS = 0.9  # the agreement from which a column counts as fixed within a group
_STANDS_IN, _MOST_STAND_INS = 0.5, 4
_MOST_PAIRS, _FEWEST_PAIRS = 3000, 20
_MOST_COLUMNS, _STARTS, _MOST_STEPS = 100, 3, 15


def mates(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows that share a group: each row with the next of its group."""
    order = np.argsort(groups, kind="stable")
    is_mate = groups[order[1:]] == groups[order[:-1]]
    return order[:-1][is_mate], order[1:][is_mate]


@dataclass(frozen=True)
class Codes:
    """A sample of rows in random order, with each column's values numbered."""

    names: list[str]
    codes: np.ndarray  # (columns, rows)
    chances: np.ndarray  # (columns,): that two random rows agree

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Codes:
        """It keeps the columns that repeat without being constant, those with most values first."""
        rows, found = len(frame), []
        for name, column in frame.items():
            codes = pd.factorize(column, use_na_sentinel=False)[0].astype(np.int32)
            counts = np.bincount(codes).astype(np.float64)
            if 1 < len(counts) <= rows - _FEWEST_PAIRS:
                found.append(((counts * (counts - 1)).sum() / (rows * (rows - 1)), str(name), codes))
        found = sorted(found, key=lambda each: each[0])[:_MOST_COLUMNS]
        lines = np.array([line for _, _, line in found], np.int32).reshape(len(found), rows)
        return cls([name for _, name, _ in found], lines, np.array([chance for chance, _, _ in found]))

    def agreement(self, groups: np.ndarray) -> np.ndarray:
        """Cohen's kappa of each column over rows that share a group, less two standard errors."""
        first, second = mates(groups)
        if len(first) < _FEWEST_PAIRS:
            return np.zeros(len(self.names))
        first, second = (rows[:: len(rows) // _MOST_PAIRS + 1] for rows in (first, second))
        agree = (self.codes[:, first] == self.codes[:, second]).mean(axis=1)
        doubt = 2 * np.sqrt(agree * (1 - agree) / len(first))
        return np.where(self.chances < 0.95, (agree - doubt - self.chances) / (1 - self.chances), 0)

    def followers(self, groups: np.ndarray) -> list[str]:
        """The columns that are fixed within the groups."""
        return [self.names[at] for at in np.flatnonzero(self.agreement(groups) >= _FOLLOWS)]

    def stand_ins(self, name: str) -> list[str]:
        """Columns whose equal values mostly mean an equal `name`. They find rows where that cell differs."""
        own = self.names.index(name)
        others = [at for at in range(len(self.names)) if at != own][:_MOST_STAND_INS]
        return [self.names[at] for at in others if self.agreement(self.codes[at])[own] >= _STANDS_IN]

    def compound_keys(self) -> list[list[str]]:
        """Sets of columns in which rows agree far more often than the columns' own repeats explain."""
        pulls = [np.maximum(self.agreement(line), 0) @ -np.log(self.chances) + np.log(chance)
                 for line, chance in zip(self.codes, self.chances, strict=True)]  # fmt: skip
        keys = {tuple(sorted(self._grown(int(start)))) for start in np.argsort(pulls)[::-1][:_STARTS]}
        return [[self.names[at] for at in key] for key in sorted(keys) if len(key) > 1]

    def _grown(self, start: int) -> list[int]:
        """Add the column that agrees most within the groups so far, until few matches are by chance."""
        key, groups, rows = [start], self.codes[start].astype(np.intp), self.codes.shape[1]
        while True:
            sizes = np.bincount(groups).astype(np.float64)
            by_chance = rows * (rows - 1) * self.chances[key].prod() / max((sizes * (sizes - 1)).sum(), 1)
            agreement = self.agreement(groups)
            agreement[agreement >= _FOLLOWS] = 0
            if by_chance < 0.1 or agreement.max() <= 0 or len(key) == _MOST_STEPS:
                return key if by_chance < 0.5 else []
            key.append(int(agreement.argmax()))
            groups = numbered(groups * rows + self.codes[key[-1]])
