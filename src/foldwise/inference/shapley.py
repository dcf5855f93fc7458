"""Shapley values of any model: each column's fair share of a row's distance from the base value.

A coalition takes some columns from the row and the others from a background row. Every row meets the
same coalitions, so its values do not depend on the rows explained with it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.seeds import generator

if TYPE_CHECKING:
    import pandas as pd

    Predict = Callable[[pd.DataFrame], np.ndarray]

_MOST_ENUMERATED = 4096  # predictions for one row
_SAMPLING_BUDGET = 2048
_FEWEST_PAIRS = 4
_BATCH_ROWS = 100_000
_BATCH_CELLS = 8_000_000


@dataclass(frozen=True)
class _Design:
    from_row: np.ndarray  # (columns, coalitions): whether the cell is the explained row's
    partner: np.ndarray  # (coalitions,): the background row that fills the other cells
    credit: Callable[[np.ndarray], np.ndarray]  # (rows, coalitions, width) to (rows, columns, width)


def shapley_values(
    predict: Predict, frame: pd.DataFrame, background: pd.DataFrame, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The base value (width,) and the contributions (rows, columns, width), which sum to the prediction.

    The values are exact for few columns. A wide frame uses only the first background rows.
    """
    count = frame.shape[1]
    is_exact = len(background) << count <= _MOST_ENUMERATED
    pairs = max(_SAMPLING_BUDGET // (2 * count or 1), _FEWEST_PAIRS)
    background = background[list(frame.columns)].iloc[: None if is_exact else pairs]
    start = predict(background).astype(np.float64)
    contributions = np.zeros((len(frame), count, start.shape[1]))
    if count:
        design = _enumerate(count, len(start)) if is_exact else _sample(count, pairs, start, seed)
        batch = min(_BATCH_ROWS, _BATCH_CELLS // (count + start.shape[1]))
        step = max(batch // len(design.partner), 1)
        for first in range(0, len(frame), step):
            rows = slice(first, first + step)
            contributions[rows] = design.credit(
                _evaluate(predict, frame.iloc[rows], background, design, batch)
            )
    return start.mean(axis=0), contributions


def _enumerate(count: int, partners: int) -> _Design:
    """Every coalition, with every background row."""
    member = (np.arange(2**count) >> np.arange(count)[:, None] & 1).astype(bool)
    share = np.array([1 / (count * math.comb(count - 1, others)) for others in range(count)])
    weights = np.where(member, 1, -1) * share[member.sum(axis=0) - member]

    def credit(values: np.ndarray) -> np.ndarray:
        worth = values.reshape(len(values), 2**count, partners, -1).mean(axis=2)
        return np.einsum("cs,rsw->rcw", weights, worth - worth[:, :1])

    return _Design(member.repeat(partners, axis=1), np.tile(np.arange(partners), 2**count), credit)


def _sample(count: int, pairs: int, start: np.ndarray, seed: int) -> _Design:
    """Walks from a background row to the explained row, a column at a time.

    Each random order is also walked backwards, which makes interactions of two columns exact.
    """
    partner = np.tile(np.arange(len(start)), 2 * (pairs // len(start)))
    turn = generator(seed, "shapley").permuted(np.tile(np.arange(count), (len(partner) // 2, 1)), axis=1)
    turn = np.concatenate([turn, count - 1 - turn])  # (walks, columns): the step at which a column joins

    def credit(values: np.ndarray) -> np.ndarray:
        walks = values.reshape(len(values), len(turn), count, -1)
        origin = np.broadcast_to(start[partner, None], walks[:, :, :1].shape)
        gains = np.diff(walks, axis=2, prepend=origin)
        return np.take_along_axis(gains, turn[None, :, :, None], axis=2).mean(axis=1)

    from_row = turn.T[:, :, None] <= np.arange(count)
    return _Design(from_row.reshape(count, -1), partner.repeat(count), credit)


def _evaluate(
    predict: Predict, rows: pd.DataFrame, background: pd.DataFrame, design: _Design, batch: int
) -> np.ndarray:
    """The prediction for each row in each coalition, as (rows, coalitions, width)."""
    import pandas as pd

    pool = pd.concat([rows, background], ignore_index=True)
    own = np.arange(len(rows))[:, None]
    values = []
    for first in range(0, len(design.partner), batch):
        part = slice(first, first + batch)
        other = len(rows) + design.partner[part]
        mixed = {
            name: column.array.take(np.where(from_row[part], own, other).ravel())
            for (name, column), from_row in zip(pool.items(), design.from_row, strict=True)
        }
        values.append(predict(pd.DataFrame(mixed, copy=False)).reshape(len(rows), len(other), -1))
    return np.concatenate(values, axis=1, dtype=np.float64)
