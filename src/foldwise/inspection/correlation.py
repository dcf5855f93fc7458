"""Columns that can stand in for each other, and so hide each other's importance."""

from itertools import combinations

import numpy as np

from foldwise.features.rows import Rows

_CLOSE = 0.8
_ROWS = 2000
_LEVELS = 12
_MOST_GROUPS = 12


def correlated_groups(rows: Rows, names: list[str]) -> list[list[str]]:
    """Columns joined by a Spearman correlation, or with a category a Cramér's V, of 0.8 or more."""
    first = {item.column: index for index, item in reversed(list(enumerate(rows.encoder.inputs)))}
    names = [name for name in names if rows.encoder.inputs[first[name]].kind != "text"]
    if len(names) < 2:
        return []
    values = rows.sample(_ROWS).matrix.values[[first[name] for name in names]]
    is_category = [rows.encoder.inputs[first[name]].kind == "category" for name in names]
    ranks = np.array([_ranks(line) for line in values])
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12
    closeness = np.abs(np.einsum("ir,jr->ij", centred, centred))
    # Categories are coded commonest first, so the cap pools the rare levels.
    levels = [
        np.fmin(line, _LEVELS - 1) if category else rank * _LEVELS
        for line, rank, category in zip(values, ranks, is_category, strict=True)
    ]
    group_of = np.arange(len(names))
    for one, other in combinations(range(len(names)), 2):
        by_level = is_category[one] or is_category[other]
        if (_cramers_v(levels[one], levels[other]) if by_level else closeness[one, other]) >= _CLOSE:
            group_of[group_of == group_of[other]] = group_of[one]
    groups = [[names[at] for at in np.flatnonzero(group_of == group)] for group in np.unique(group_of)]
    return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)[:_MOST_GROUPS]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Between 0 and 1. Ties share their mean rank, and a blank takes the middle."""
    known = np.sort(values[~np.isnan(values)])
    doubled = known.searchsorted(values) + known.searchsorted(values, side="right")
    return np.where(np.isnan(values), 0.5, doubled / (2 * len(known) or 1))


def _cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """Corrected for chance, and scaled by the finer column: a coarse summary is no stand-in for it."""
    cells = first.astype(np.intp).clip(min=0) * _LEVELS + second.astype(np.intp).clip(min=0)
    table = np.bincount(cells, minlength=_LEVELS**2).reshape(_LEVELS, _LEVELS)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    chance = (table.shape[0] - 1) * (table.shape[1] - 1) / len(cells)
    association = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return float(np.sqrt(max(association - chance, 0) / max(max(table.shape) - 1, 1)))
