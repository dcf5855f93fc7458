"""Cutting a column into named segments, none of which has too few rows to be shared."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.wording import amount
from foldwise.evaluation import pooling
from foldwise.io.cells import write

BLANK, OTHERS = "(blank)", "(others)"


class Segments(NamedTuple):
    of_row: np.ndarray  # an index into `names`, or -1 where even the pooled rows are too few
    names: list[str]

    def take(self, rows: np.ndarray) -> Segments:
        """The segments of some of the rows, pooled anew."""
        return _pooled(self.of_row[rows], self.names)

    def crossed(self, other: Segments) -> Segments:
        """A segment for each pair of one of these and one of the other's."""
        names = [f"{first}; {second}" for first in self.names for second in other.names]
        is_known = (self.of_row >= 0) & (other.of_row >= 0)
        return _pooled(np.where(is_known, self.of_row * len(other.names) + other.of_row, -1), names)

    def members(self) -> list[np.ndarray]:
        """The rows of each segment."""
        sizes = np.bincount(self.of_row + 1, minlength=len(self.names) + 1)
        return np.split(np.argsort(self.of_row, kind="stable"), sizes.cumsum()[:-1])[1:]


def cut(cells: pd.Series, ranges: int = 5, levels: int = 20) -> Segments:
    """Numbers and dates by `by_range`, and all else by `by_value`."""
    return by_range(cells, ranges) if cells.dtype.kind in "iufM" else by_value(cells, levels)


def by_value(cells: pd.Series, most: int) -> Segments:
    """The commonest values in their own order, then the blanks, then the rest together."""
    codes, distinct = cells.factorize(sort=True)
    kept = np.sort(np.argsort(-np.bincount(codes + 1, minlength=1)[1:], kind="stable")[:most])
    place = np.append(np.full(len(distinct), -1), len(kept))
    place[kept] = np.arange(len(kept))
    return _pooled(place[codes], [*(str(write(value)) for value in distinct[kept].tolist()), BLANK])


def by_range(cells: pd.Series, most: int) -> Segments:
    """About `most` ranges with equally many rows, then the blanks. A common value has a range to itself."""
    values = as_floats(cells)
    ordered = np.sort(values[np.isfinite(values)])
    edges = pooling.even_edges(ordered, most)
    pieces = np.split(ordered, ordered.searchsorted(edges, side="right"))
    bounds = [None, *edges, None]
    names = [
        _range_name(piece, below, above, cells.dtype.kind == "M")
        for piece, below, above in zip(pieces, bounds, bounds[1:], strict=False)
    ]
    return _pooled(np.where(np.isfinite(values), edges.searchsorted(values), len(names)), [*names, BLANK])


def as_floats(cells: pd.Series) -> np.ndarray:
    """Numbers, or for dates the whole days since 1970. A blank is NaN."""
    if cells.dtype.kind == "M":
        return (cells.to_numpy("datetime64[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return cells.to_numpy(np.float64, na_value=np.nan)


def written(value: float, is_date: bool) -> str:
    """One of `as_floats`, as the user would write it."""
    return str(np.datetime64(int(np.floor(value)), "D")) if is_date else amount(value + 0)


def _range_name(piece: np.ndarray, below: float | None, above: float | None, is_date: bool) -> str:
    """An end is named by its own value if enough rows share that, and otherwise by the edge beside it."""
    if len(piece) < FEWEST_ROWS:
        return OTHERS
    has_low, has_high = piece[0] == piece[FEWEST_ROWS - 1], piece[-1] == piece[-FEWEST_ROWS]
    ends = (piece[0] if has_low else below, piece[-1] if has_high else above)
    match [None if end is None else written(end, is_date) for end in ends]:
        case [None, None]:
            return "any value"
        case [None, high]:
            return f"up to {high}"
        case [low, None]:
            return f"from {low}" if has_low else f"over {low}"
        case texts:
            return " to ".join(dict.fromkeys(map(str, texts)))


def _pooled(codes: np.ndarray, names: list[str]) -> Segments:
    """The segments that are too small, and the rows of code -1, become one last segment."""
    sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    kept = [at for at, name in enumerate(names) if sizes[at] >= FEWEST_ROWS and name != OTHERS]
    has_pool = len(codes) - sizes[kept].sum() >= FEWEST_ROWS
    place = np.full(len(names) + 1, len(kept) if has_pool else -1)
    place[kept] = np.arange(len(kept))
    return Segments(place[codes], [names[at] for at in kept] + [OTHERS] * int(has_pool))
