"""How much one column of whole numbers tells about another."""

import numpy as np


def cross_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How often each pair of whole numbers from -1 up occurs, without empty rows and columns."""
    shape = (first.max() + 2, second.max() + 2)
    table = np.bincount((first + 1) * shape[1] + second + 1, minlength=shape[0] * shape[1]).reshape(shape)
    return table[table.any(axis=1)][:, table.any(axis=0)]


def cramers_v(table: np.ndarray, levels: int) -> float:
    """Corrected for chance. It is 1 when the column with this many levels follows from the other."""
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    room = table.sum() * (levels - 1) - freedom
    return float(np.sqrt(np.clip((chi_squared(table) - freedom) / max(room, 1), 0, 1)))


def chi_squared(table: np.ndarray) -> float:
    return table.sum() * ((table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1)
