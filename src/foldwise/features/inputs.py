"""Choosing how each column is written into the matrix."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.features.words import common_grams
from foldwise.schema.columns import Column

if TYPE_CHECKING:
    from pandas import DataFrame, Series
from collections.abc import Iterable
from dataclasses import replace

from foldwise.core.privacy import FEWEST_ROWS, plausible_range
from foldwise.inference.matrix import Input, MatrixEncoder, as_numbers

DATE_PARTS = ("month", "day", "day_of_week", "day_of_year", "hour")


def fit_encoder(frame: DataFrame, columns: list[Column], originals: Iterable[str] = ()) -> MatrixEncoder:
    """From the training rows. The columns in `originals` are also kept as they are."""
    inputs = [item for column in columns for item in _inputs(frame[column.name], column)]
    return MatrixEncoder([*inputs, *(Input(name, "original") for name in originals)])


def extend_encoder(encoder: MatrixEncoder, frame: DataFrame) -> MatrixEncoder:
    """For a refit on more rows: their levels and ranges. Known levels keep their codes."""

    def extended(item: Input) -> Input:
        if item.kind == "category":
            new = [level for level in _common_levels(frame[item.column]) if level not in item.codes]
            return replace(item, levels=(*item.levels, *new))
        return _bounded(item, frame[item.column]) if item.kind == "number" else item

    return MatrixEncoder(list(map(extended, encoder.inputs)))


def _inputs(cells: Series, column: Column) -> list[Input]:
    if column.kind == "category":
        return [Input(column.name, "category", levels=_common_levels(cells))]
    if column.kind == "text":
        grams = common_grams(cells.groupby(cells).head(FEWEST_ROWS).dropna().tolist())
        return [
            Input(column.name, "text", levels=grams),
            _bounded(Input(column.name, "number", "length"), cells),
        ]
    offset, unit = _origin(as_numbers(cells, None))
    inputs = [Input(column.name, "number", offset=offset, unit=unit, monotone=column.monotone)]
    if column.kind == "date" and not column.monotone:
        varying = [part for part in DATE_PARTS if getattr(cells.dt, part).nunique() > 1]
        inputs += [Input(column.name, "number", part) for part in varying]
    return [_bounded(item, cells) for item in inputs]


def _common_levels(cells: Series) -> tuple[str, ...]:
    counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return tuple(counts.index[counts >= FEWEST_ROWS].tolist())


def _bounded(item: Input, cells: Series) -> Input:
    """One far value, such as the year 9999, must not carry a linear member away with it."""
    low, high = plausible_range((as_numbers(cells, item.part) - item.offset) / item.unit)
    return replace(item, low=low, high=high)


def _origin(numbers: np.ndarray) -> tuple[float, float]:
    """An offset and unit for numbers that float32 would blur, such as timestamps; else (0, 1)."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return 0.0, 1.0
    low, middle, high = np.quantile(finite, [0.01, 0.5, 0.99], method="lower")
    spread = high - low or np.ptp(finite)
    offset = middle if abs(middle) > 1000 * spread else 0.0
    return float(offset), float(spread if spread and not 1e-9 < spread < 1e12 else 1.0)
