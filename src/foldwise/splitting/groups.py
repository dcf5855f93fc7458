"""Split groups: rows that stay on one side of every split, because they share a group or are copies.

Groups are given as a number for each row, counted from 0 in order of first appearance.
"""

import math

import numpy as np
import pandas as pd

from foldwise.core.seeds import generator
from foldwise.schema.columns import Column, Schema
from foldwise.schema.selection import Columns

_MOST_COPIES = 20  # a row that occurs more often may be a common case, which new data will hold too
_GLANCES = (4, 8, 16, 64)  # counts of columns, after which every row may differ already
_FEWEST_PATTERNS = 30  # with fewer distinct rows, equal counts are a design or an accident


def describing_columns(schema: Schema) -> list[Column]:
    """The file's columns that could be features. Choosing other features must not move the test rows."""
    columns = schema.with_role("feature", "ignored", "time", "source")
    return [column for column in columns if column.kind != "identifier" and not column.is_generated]


def find_groups(features: Columns, named: pd.Series | None) -> np.ndarray:
    """The groups of copies, joined with those of a group column if there is one."""
    copies = find_copies(features)
    return copies if named is None else with_copies(groups_of(named), copies)


def groups_of(column: pd.Series) -> np.ndarray:
    """A group for each value. Each blank is a group of its own."""
    codes = pd.factorize(column)[0]
    return numbered(np.where(codes < 0, -1 - np.arange(len(codes)), codes))


def equal_rows(frame: Columns) -> np.ndarray:
    hashes = None
    for count, (_, column) in enumerate(frame.items(), 1):
        values = pd.Series(pd.factorize(column)[0]) if column.dtype == "str" else column
        own = pd.util.hash_pandas_object(values, index=False).to_numpy()
        hashes = own if hashes is None else pd.util.hash_array(hashes) + own
        if count in _GLANCES and np.diff(np.sort(hashes)).all():
            break
    return np.arange(len(frame)) if hashes is None else numbered(hashes)


def find_copies(features: Columns, most: float = _MOST_COPIES) -> np.ndarray:
    """Groups of rows that are equal by copying rather than by chance, and occur up to `most` times."""
    rows, pattern = len(features), equal_rows(features)
    counts = np.bincount(pattern)
    if len(counts) == rows:
        return pattern
    exports = int(np.gcd.reduce(counts)) if len(counts) >= _FEWEST_PATTERNS else 1
    chance = _chance_repeats(features, rows // exports)
    is_by_chance = rows // exports - len(counts) <= 1.5 * chance + 2 * math.sqrt(chance)
    is_natural = (counts > most * exports) | is_by_chance
    # Natural repeats are free to part, but in a table exported twice each still has its twin.
    occurrence = pd.Series(pattern).groupby(pattern).cumcount().to_numpy()
    original = np.where(is_natural[pattern], occurrence % (counts // exports)[pattern], 0)
    return numbered(pattern * rows + original)


def with_copies(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Join the groups that share a copied row, unless chance matches would chain most of them together."""
    if copies.max(initial=-1) + 1 == len(copies):
        return groups
    count = groups.max() + 1
    joined = numbered(connected(groups, count + copies, count + copies.max() + 1)[groups])
    largest_allowed = max(len(groups) / 4, 2 * int(np.bincount(groups).max()))
    return joined if np.bincount(joined).max() <= largest_allowed else groups


def connected(first: np.ndarray, second: np.ndarray, nodes: int) -> np.ndarray:
    """The connected component of each node, in a graph with an edge from each `first` to its `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(first), bool), (first, second)), shape=(nodes, nodes))
    return connected_components(edges, directed=False)[1].astype(np.intp)


def numbered(keys: np.ndarray) -> np.ndarray:
    return pd.factorize(keys)[0]


def _chance_repeats(features: Columns, rows: int) -> int:
    """How many of `rows` would repeat another if each column were shuffled by itself."""
    rng, hashes = generator("chance repeats"), np.zeros(rows, np.uint64)
    for _, column in features.items():
        codes = rng.permutation(pd.factorize(column)[0])[:rows]
        hashes = pd.util.hash_array(hashes + codes.astype(np.uint64))
    return rows - len(pd.unique(hashes))
