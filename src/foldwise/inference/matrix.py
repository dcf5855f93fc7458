"""From a typed frame to one float32 matrix, which is all that recipes see.

Encoding only writes values down another way. It never looks at the target, and a level that a fold's
training rows lack is as unknown to that fold's recipe as a new one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from foldwise.core.archive import stored
from foldwise.inference.documents import Documents, Originals

if TYPE_CHECKING:
    from pandas import DataFrame, Series

UNKNOWN = -1  # the code that new levels share with those that were too rare to keep
_LARGEST = 1e18  # so that the product of two values still fits a float32


@stored("input")
@dataclass(frozen=True)
class Input:
    """One line of the matrix: a number, a level's code, or a position among the documents.

    An `original` line points at a column's values as they are, for the user's own transformers.
    """

    column: str
    kind: Literal["number", "category", "text", "original"]
    part: str | None = None  # of a date, or a text's `length`
    levels: tuple[str, ...] = ()  # commonest first; of a text, its n-grams
    offset: float = 0.0  # a number is coded as (value - offset) / unit
    unit: float = 1.0
    monotone: int = 0
    low: float = -_LARGEST  # an encoded number is held between these two
    high: float = _LARGEST

    @property
    def name(self) -> str:
        return f"{self.column}: {self.part}" if self.part else self.column

    def label(self, code: float) -> str:
        return "(rare)" if code == UNKNOWN else self.levels[int(code)]

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}


@stored("coded")
@dataclass(frozen=True)
class Matrix:
    values: np.ndarray  # (inputs, rows); NaN is a blank
    documents: dict[int, Any]  # by input: its Documents or Originals

    def __len__(self) -> int:
        return self.values.shape[1]

    def take(self, rows: np.ndarray) -> Matrix:
        return Matrix(self.values.take(rows, axis=1), self.documents)

    def part(self, start: int, stop: int) -> Matrix:
        return Matrix(self.values[:, start:stop], self.documents)


@stored("coder")
@dataclass(frozen=True)
class MatrixEncoder:
    inputs: list[Input]

    def of_kind(self, kind: str) -> list[int]:
        return [index for index, item in enumerate(self.inputs) if item.kind == kind]

    def of_column(self, name: str) -> list[int]:
        return [index for index, item in enumerate(self.inputs) if item.column == name]

    def encode(self, frame: DataFrame) -> Matrix:
        values = np.empty((len(self.inputs), len(frame)), dtype=np.float32)
        documents: dict[int, Any] = {}
        for index, item in enumerate(self.inputs):
            cells = frame[item.column]
            if item.kind == "number":
                numbers = (as_numbers(cells, item.part) - item.offset) / item.unit
                values[index] = np.where(
                    np.isfinite(numbers),
                    numbers.clip(max(item.low, -_LARGEST), min(item.high, _LARGEST)),
                    np.nan,
                )
                continue
            if item.kind == "original":
                values[index], documents[index] = Originals.of(cells)
                continue
            positions, distinct = cells.factorize()  # a blank is at -1, the last position
            if item.kind == "category":
                codes = [item.codes.get(level, UNKNOWN) for level in distinct.tolist()]
                values[index] = np.array([*codes, np.nan])[positions]
            else:
                documents[index] = Documents.of([*distinct.tolist(), ""], item.codes)
                values[index] = positions % (len(distinct) + 1)
        values += 0  # -0.0 becomes 0.0, so that equal values have equal bits
        return Matrix(values, documents)


def value_bits(values: np.ndarray) -> np.ndarray:
    """Integers that are equal where coded values are, blanks included."""
    return np.where(np.isnan(values), np.float32(np.nan).view(np.uint32), values.view(np.uint32))


def as_numbers(cells: Series, part: str | None) -> np.ndarray:
    if part == "length":
        cells = cells.str.len()
    elif part:
        cells = getattr(cells.dt, part)
    elif cells.dtype.kind == "M":
        return (cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return cells.to_numpy(dtype=np.float64, na_value=np.nan)
