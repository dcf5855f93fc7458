"""Columns that can stand in for each other, and so hide each other's importance."""

from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.evaluation.segments.association import cramers_v, cross_table
from foldwise.features.rows import Rows

_CLOSE = 0.8
_ROWS = 2000
_LEVELS = 12
_MOST_GROUPS = 12


def correlated_groups(rows: Rows, names: list[str]) -> list[list[str]]:
    """Columns joined by a Spearman correlation, or with a category a Cramér's V, of 0.8 or more."""
    inputs = rows.encoder.inputs
    first = {item.column: index for index, item in reversed(list(enumerate(inputs)))}
    names = [name for name in names if inputs[first[name]].kind in ("number", "category")]
    values = pd.DataFrame(rows.sample(_ROWS).matrix.values[[first[name] for name in names]].T)
    ranks = ((values.rank() - 0.5) / values.count()).fillna(0.5)  # a blank takes the middle
    is_close = ranks.corr().abs().to_numpy() >= _CLOSE
    is_category = np.array([inputs[first[name]].kind == "category" for name in names], dtype=bool)
    # Levels are coded commonest first, so the cap pools the rare ones.
    levels = np.where(is_category, np.fmin(values, _LEVELS - 1), ranks * _LEVELS).astype(np.intp).T
    for one, other in combinations(range(len(names)), 2):
        if is_category[one] or is_category[other]:
            table = cross_table(levels[one], levels[other])
            # Judged by the finer column, for which a coarse summary is no stand-in.
            is_close[one, other] = cramers_v(table, max(table.shape)) >= _CLOSE
    if not (links := np.triu(is_close, 1)).any():
        return []
    from scipy.sparse.csgraph import connected_components

    count, group_of = connected_components(links, directed=False)
    groups = [[names[at] for at in np.flatnonzero(group_of == group)] for group in range(count)]
    return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)[:_MOST_GROUPS]
