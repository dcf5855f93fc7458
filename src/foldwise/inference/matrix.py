"""From a typed frame to one float32 matrix, which is all that recipes see.

Encoding only writes values down another way. It never looks at the target, and a level that a fold's
training rows lack is as unknown to that fold's recipe as a new one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.documents import Documents, Lists, Originals, grams_of, letter_grams_of
from foldwise.inference.embeddings import Embeddings, SentenceEncoder

if TYPE_CHECKING:
    from pandas import Series

    from foldwise.schema.selection import Columns

UNKNOWN = -1  # the code that new levels share with those that were too rare to keep
LAST_DIGITS, LAST_DIGITS_OF = "last digits", 1e7  # float32 holds seven digits exactly
LETTERS, MEANING = "letters", "meaning"  # a text's other parts, beside its words and its length
_LARGEST = 1e18  # so that the product of two values still fits a float32


@stored("input")
@dataclass(frozen=True)
class Input:
    """One line of the matrix: a number, a level's code, or a position among the documents.

    An `original` line points at a column's values as they are, for the user's own transformers.
    """

    column: str
    kind: Literal["number", "category", "text", "original"]
    part: str | None = None  # of a date or a list, a text's `length`, or a long number's `last digits`
    levels: tuple[str, ...] = ()  # commonest first; of a text, its n-grams or dimensions
    offset: float = 0.0  # a number is coded as (value - offset) / unit
    unit: float = 1.0
    monotone: int = 0
    low: float = -_LARGEST  # an encoded number is held between these two
    high: float = _LARGEST
    is_of_list: bool = False
    knows_scripts: bool = False  # a text is cut into words by the rules of each script
    sentence_encoder: SentenceEncoder | None = None  # for a text's `meaning`

    @property
    def name(self) -> str:
        return f"{self.column}: {self.part}" if self.part else self.column

    def code(self, numbers: np.ndarray) -> np.ndarray:
        """Numbers as a line of the matrix holds them."""
        numbers = (numbers - self.offset) / self.unit
        bounded = numbers.clip(max(self.low, -_LARGEST), min(self.high, _LARGEST))
        return np.where(np.isfinite(numbers), bounded, np.nan)

    def read(self, texts: list[str]) -> Documents | Embeddings:
        """Texts as their words, as runs of letters or as their meanings, by this input's part."""
        if self.sentence_encoder is not None:
            return self.sentence_encoder.embed(texts)
        words = partial(grams_of, knows_scripts=self.knows_scripts)
        return Documents.of(texts, self.codes, letter_grams_of if self.part == LETTERS else words)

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

    def scales(self, line: int | None) -> np.ndarray | float:
        """(rows, 1) multipliers, from a line in units of the usual scale, which a blank takes."""
        if line is None:
            return 1.0
        values = self.values[line].astype(np.float64)
        return np.where(np.isnan(values), 1.0, values)[:, None]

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

    def encode(self, frame: Columns) -> Matrix:
        values = np.empty((len(self.inputs), len(frame)), dtype=np.float32)
        documents: dict[int, Any] = {}
        numbers_of = number_reader(frame)
        for index, item in enumerate(self.inputs):
            if item.kind == "number":
                values[index] = item.code(numbers_of(item))
                continue
            cells = frame[item.column]
            if item.kind == "original":
                values[index], documents[index] = Originals.of(cells)
                continue
            positions, distinct = cells.factorize()  # a blank is at -1, the last position
            if item.kind == "category":
                codes = [item.codes.get(level, UNKNOWN) for level in distinct.tolist()]
                values[index] = np.array([*codes, np.nan])[positions]
            else:
                documents[index] = item.read([*distinct.tolist(), ""])
                values[index] = positions % (len(distinct) + 1)
        values += 0  # -0.0 becomes 0.0, so that equal values have equal bits
        return Matrix(values, documents)


def value_bits(values: np.ndarray) -> np.ndarray:
    """Integers that are equal where coded values are, blanks included."""
    return np.where(np.isnan(values), np.float32(np.nan).view(np.uint32), values.view(np.uint32))


def number_reader(frame: Columns) -> Callable[[Input], np.ndarray]:
    """A function that gives an input's numbers. A column of lists is parsed once for all its inputs."""
    lists: dict[str, Lists] = {}

    def numbers_of(item: Input) -> np.ndarray:
        if not item.is_of_list:
            return as_numbers(frame[item.column], item.part)
        if item.column not in lists:
            lists[item.column] = Lists.of(frame[item.column])
        return lists[item.column].part(str(item.part))

    return numbers_of


def as_numbers(cells: Series, part: str | None) -> np.ndarray:
    if part == LAST_DIGITS:
        return as_numbers(cells, None) % LAST_DIGITS_OF
    if part == "length":
        cells = cells.str.len()
    elif part:
        cells = getattr(cells.dt, part)
    elif cells.dtype.kind == "M":
        return (cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return cells.to_numpy(dtype=np.float64, na_value=np.nan)
