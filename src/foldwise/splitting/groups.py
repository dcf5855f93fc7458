"""Units: rows that must stay on one side of every split, because they share a group or are copies."""

import numpy as np
import pandas as pd

_MOST_COPIES = 20  # a row that occurs more often is a common case, which new data will hold too
_FEWEST_PATTERNS = 30  # with fewer distinct rows, equal counts are a design or an accident


def find_groups(features: pd.DataFrame, named: pd.Series | None) -> np.ndarray:
    """A number for each row, counted from 0 in order of first appearance."""
    copies = _copies(features)
    if named is None:
        return _numbered(copies)
    codes = pd.factorize(named)[0]
    declared = _numbered(np.where(codes < 0, -1 - np.arange(len(codes)), codes))  # a blank is its own group
    joined = _join(declared, copies)
    # Chance matches can chain most groups together, and then the user's groups alone decide.
    largest_allowed = max(len(declared) / 4, 2 * int(np.bincount(declared, minlength=1).max()))
    return joined if np.bincount(joined, minlength=1).max() <= largest_allowed else declared


def _copies(features: pd.DataFrame) -> np.ndarray:
    """Equal numbers for rows that are equal by copying rather than by chance."""
    rows = len(features)
    if features.empty:
        return np.arange(rows)
    pattern = _numbered(pd.util.hash_pandas_object(features, index=False).to_numpy())
    counts = np.bincount(pattern)
    if len(counts) == rows:
        return pattern
    exports = int(np.gcd.reduce(counts)) if len(counts) >= _FEWEST_PATTERNS else 1
    is_natural = (counts > _MOST_COPIES * exports) | _allows_few_rows(features, rows // exports)
    # Natural repeats are free to part, but in a table exported twice each still has its twin.
    occurrence = pd.Series(pattern).groupby(pattern).cumcount().to_numpy()
    original = np.where(is_natural[pattern], occurrence % (counts // exports)[pattern], 0)
    return _numbered(pattern * rows + original)


def _allows_few_rows(features: pd.DataFrame, rows: int) -> bool:
    """Whether the columns' values, weighed by how common they are, combine in no more ways than `rows`."""
    entropy = 0.0
    for _, column in features.items():
        shares = column.value_counts(normalize=True, dropna=False).to_numpy(np.float64)
        entropy -= (shares * np.log(shares)).sum()
        if entropy > np.log(rows) + 1e-9:
            return False
    return True


def _join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Connected components: rows that share a number in either array end with the same number."""
    root = np.arange(len(first))
    while True:
        group = root[first]
        lowest = np.full(len(second), len(first))
        np.minimum.at(lowest, second, group)
        if np.array_equal(lowest[second], group):
            return _numbered(group)
        np.minimum.at(root, group, lowest[second])
        while not np.array_equal(root[root], root):
            root = root[root]


def _numbered(keys: np.ndarray) -> np.ndarray:
    return pd.factorize(keys)[0]
