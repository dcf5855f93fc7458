"""Turning a DataFrame into a matrix, with columns matched by name and categories by value."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_string_dtype

from foldwise.booster.categories import Categories, fit_categories
from foldwise.booster.ranks import as_ranks, fit_edges

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


@dataclass(frozen=True, eq=False)
class FrameReader:
    """The matrix has the numeric columns first, then those that stand for each categorical one."""

    names: pd.Index
    numeric: pd.Index
    categorical: dict[Hashable, Categories]
    edges: dict[Hashable, np.ndarray] | None = None  # of the numeric columns that go in as ranks

    def read(self, frame: pd.DataFrame) -> np.ndarray:
        if not frame.columns.equals(self.names):
            _refuse_repeats(frame.columns[frame.columns.isin(self.names)])
            if len(absent := self.names.difference(frame.columns, sort=False)):
                raise ValueError(f"X lacks columns that were there in fit: {absent.tolist()}")
        encoded = [categories.encode(frame[name]) for name, categories in self.categorical.items()]
        return _join(frame, self.numeric, self.edges or {}, encoded)

    def sources(self) -> np.ndarray:
        """For each column of the matrix, the position of the frame's column that it comes from."""
        repeated = [name for name, levels in self.categorical.items() for _ in levels.table.T]
        return self.names.get_indexer([*self.numeric, *repeated])


def fit_reader(
    frame: pd.DataFrame, targets: np.ndarray, weight: np.ndarray, seed: int
) -> tuple[FrameReader, np.ndarray]:
    """A reader for frames like this one, and this one's matrix."""
    _refuse_repeats(frame.columns)
    is_numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
    categorical, encoded = {}, []
    for name in frame.columns[~is_numeric]:
        if _is_categorical(frame[name]):
            categorical[name], values = fit_categories(frame[name], targets, weight, seed)
            encoded.append(values)
    numeric = frame.columns.drop(list(categorical))
    found = {name: fit_edges(_exact(frame[name])) for name in numeric}
    edges = {name: points for name, points in found.items() if points is not None}
    return FrameReader(frame.columns, numeric, categorical, edges), _join(frame, numeric, edges, encoded)


def _is_categorical(column: pd.Series) -> bool:
    if column.dtype == object:
        return infer_dtype(column) not in _NUMBERS
    if isinstance(column.dtype, pd.CategoricalDtype) or is_string_dtype(column.dtype):
        return True
    raise ValueError(f"Column {column.name!r} is {column.dtype}: convert it to numbers or to categories")


def _join(
    frame: pd.DataFrame, numeric: pd.Index, edges: dict[Hashable, np.ndarray], encoded: list[np.ndarray]
) -> np.ndarray:
    if edges:
        frame = frame.copy(deep=False)
        for name, points in edges.items():
            frame[name] = as_ranks(_exact(frame[name]), points)
    numbers = _numbers(frame if frame.columns.equals(numeric) else frame[numeric])
    return np.vstack([numbers.T, *(values.T for values in encoded)]).T if encoded else numbers


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    with np.errstate(over="ignore"):
        if all(dtype.kind in "biuf" for dtype in frame.dtypes):
            numbers = frame.to_numpy(np.float32, na_value=np.nan)
        else:
            numbers = np.column_stack([_exact(column) for _, column in frame.items()]).astype(np.float32)
    if np.isinf(numbers).any():
        name = frame.columns[np.isinf(numbers).any(axis=0).argmax()]
        raise ValueError(f"Column {name!r} holds infinity or a value too large for float32: use NaN instead")
    return numbers


def _exact(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    try:
        return column.astype(object).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} must hold numbers, as it did in fit: {error}") from error


def _refuse_repeats(names: pd.Index) -> None:
    if names.has_duplicates:
        raise ValueError(f"X has more than one column named {names[names.duplicated()][0]!r}: rename them")
