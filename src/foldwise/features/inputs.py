"""Choosing how each column is written into the matrix."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.features.words import common_grams
from foldwise.schema.columns import Column

if TYPE_CHECKING:
    from pandas import DataFrame, Series
from foldwise.inference.matrix import Input, MatrixEncoder, as_numbers

DATE_PARTS = ("month", "day", "day_of_week", "day_of_year", "hour")


def fit_encoder(frame: DataFrame, columns: list[Column]) -> MatrixEncoder:
    return MatrixEncoder([item for column in columns for item in _inputs(frame[column.name], column)])


def _inputs(cells: Series, column: Column) -> list[Input]:
    if column.kind == "category":
        counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        return [Input(column.name, "category", levels=tuple(counts.index.tolist()))]
    if column.kind == "text":
        grams = common_grams(cells.groupby(cells).head(2).dropna().tolist())
        return [Input(column.name, "text", levels=grams), Input(column.name, "number", "length")]
    offset, unit = _origin(as_numbers(cells, None))
    inputs = [Input(column.name, "number", offset=offset, unit=unit, monotone=column.monotone)]
    if column.kind == "date" and not column.monotone:
        varying = [part for part in DATE_PARTS if getattr(cells.dt, part).nunique() > 1]
        inputs += [Input(column.name, "number", part) for part in varying]
    return inputs


def _origin(numbers: np.ndarray) -> tuple[float, float]:
    """An offset and unit for numbers that float32 would blur, such as timestamps; else (0, 1)."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return 0.0, 1.0
    low, middle, high = np.quantile(finite, [0.01, 0.5, 0.99], method="lower")
    spread = high - low or np.ptp(finite)
    offset = middle if abs(middle) > 1000 * spread else 0.0
    return float(offset), float(spread if spread and not 1e-9 < spread < 1e12 else 1.0)
