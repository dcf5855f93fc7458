"""Choosing how each column is written into the matrix."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.params import FeatureParams
from foldwise.core.privacy import FEWEST_ROWS, plausible_range
from foldwise.features.steps.words import common_grams, common_letter_grams
from foldwise.inference.documents import LIST_SUMMARIES
from foldwise.inference.embeddings import SentenceEncoder
from foldwise.inference.matrix import (
    LAST_DIGITS,
    LETTERS,
    MEANING,
    Input,
    MatrixEncoder,
    as_numbers,
    number_reader,
)
from foldwise.schema.columns import Column
from foldwise.schema.selection import Columns

if TYPE_CHECKING:
    from pandas import Series

_FLOAT32_INTEGERS = 2**24
_MANY_LABELS, _LONGEST_LABEL = 100, 120
_ROWS_TO_LEARN_A_LABEL = 300
DATE_PARTS = ("month", "day", "day_of_week", "day_of_year", "hour")


def fit_encoder(
    frame: Columns,
    columns: list[Column],
    originals: Iterable[str] = (),
    params: FeatureParams = FeatureParams(),
) -> MatrixEncoder:
    """From the training rows. The columns in `originals` are also kept as they are."""
    inputs = []
    for column in columns:
        cells = frame[column.name]
        inputs += [*_inputs(cells, column), *_other_readings(cells, column, params)]
    return MatrixEncoder([*_bounded(inputs, frame), *(Input(name, "original") for name in originals)])


def extend_encoder(encoder: MatrixEncoder, frame: Columns) -> MatrixEncoder:
    """For a refit on more rows: their levels and ranges. Known levels keep their codes."""

    def extended(item: Input) -> Input:
        if item.kind == "category":
            new = [level for level in _common_levels(frame[item.column]) if level not in item.codes]
            return replace(item, levels=(*item.levels, *new))
        return item

    return MatrixEncoder(_bounded(map(extended, encoder.inputs), frame))


def _inputs(cells: Series, column: Column) -> list[Input]:
    if column.kind == "category":
        return [Input(column.name, "category", levels=_common_levels(cells))]
    if column.kind == "text" and column.format:
        length = column.list_length
        parts = [f"item {at + 1}" for at in range(length)] if length else LIST_SUMMARIES
        return [Input(column.name, "number", part, is_of_list=True) for part in parts]
    if column.kind == "text":
        return [
            Input(column.name, "text", levels=common_grams(cells), knows_scripts=True),
            Input(column.name, "number", "length"),
        ]
    numbers = as_numbers(cells, None)
    numbers = numbers[np.isfinite(numbers)]
    offset, unit = _origin(numbers)
    inputs = [Input(column.name, "number", offset=offset, unit=unit, monotone=column.monotone)]
    if column.monotone:
        return inputs
    if column.kind == "date":
        varying = [part for part in DATE_PARTS if getattr(cells.dt, part).nunique() > 1]
        return inputs + [Input(column.name, "number", part) for part in varying]
    return inputs + [Input(column.name, "number", LAST_DIGITS)] * _float32_merges(numbers - offset)


def _other_readings(cells: Series, column: Column, params: FeatureParams) -> Iterator[Input]:
    """The letters and the meaning of labels that are too many to learn one by one, and of texts."""
    is_text = column.kind == "text" and not column.format
    if not (is_text or (column.kind == "category" and _has_many_spellings(cells))):
        return
    if params.categorical.encoding == "auto" and cells.str.len().mean() <= _LONGEST_LABEL:
        yield Input(column.name, "text", LETTERS, common_letter_grams(cells))
    if params.text.encoder is not None:
        encoder = SentenceEncoder.named(params.text.encoder)
        dimensions = tuple(map(str, range(encoder.dimensions)))
        yield Input(column.name, "text", MEANING, dimensions, sentence_encoder=encoder)


def _has_many_spellings(cells: Series) -> bool:
    """Whether there are many labels, or rare ones on many rows, and they are words rather than codes."""
    counts = cells.value_counts()
    rare_rows = counts[counts < FEWEST_ROWS].sum()
    are_thin = len(counts) >= max(_MANY_LABELS, len(cells) / _ROWS_TO_LEARN_A_LABEL)
    are_many = are_thin or rare_rows >= max(len(cells) / 30, 4 * FEWEST_ROWS)
    labels = counts.index.sort_values()[:: len(counts) // 1000 + 1]
    return bool(are_many and np.mean([sum(map(str.isalpha, label)) for label in labels]) >= 3)


def _common_levels(cells: Series) -> tuple[str, ...]:
    counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return tuple(counts.index[counts >= FEWEST_ROWS].tolist())


def _bounded(inputs: Iterable[Input], frame: Columns) -> list[Input]:
    """One far value, such as the year 9999, must not carry a linear member away with it."""
    numbers_of = number_reader(frame)

    def bounded(item: Input) -> Input:
        low, high = plausible_range((numbers_of(item) - item.offset) / item.unit)
        return replace(item, low=low, high=high)

    return [bounded(item) if item.kind == "number" else item for item in inputs]


def _origin(numbers: np.ndarray) -> tuple[float, float]:
    """An offset and unit for numbers that float32 would blur, such as timestamps; else (0, 1).

    Both are round numbers, so that neither gives a row's value away.
    """
    if not len(numbers):
        return 0.0, 1.0
    low, middle, high = np.quantile(numbers, [0.01, 0.5, 0.99], method="lower")
    if not (spread := high - low or np.ptp(numbers)):
        return float(middle), 1.0
    power = int(np.floor(np.log10(spread)))
    is_far = abs(middle) > 1000 * spread or _float32_merges(numbers)
    return round(float(middle), -power) if is_far else 0.0, 1.0 if 1e-9 < spread < 1e12 else 10.0**power


def _float32_merges(numbers: np.ndarray) -> bool:
    """Whether float32 makes one of different whole numbers, such as barcodes, in over 1% of the rows."""
    if np.abs(numbers).max(initial=0) <= _FLOAT32_INTEGERS or (numbers % 1).any():
        return False
    distinct, counts = np.unique_counts(numbers)
    narrow = distinct.clip(-1e38, 1e38).astype(np.float32)
    is_merged = narrow[1:] == narrow[:-1]
    return bool((counts[1:] + counts[:-1])[is_merged].sum() > len(numbers) / 100)
