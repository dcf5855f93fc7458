"""Flags for levels, and statistics looked up by level."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.matrix import Input, Matrix, value_bits
from foldwise.inference.tracing.traced import Traced, look_up

_BLANK = np.float32(2**100)  # beyond any value in a matrix


@stored("one-hot")
@dataclass(frozen=True)
class OneHot:
    inputs: np.ndarray
    codes: np.ndarray  # NaN flags a blank

    def apply(self, matrix: Matrix) -> np.ndarray:
        values, codes = matrix.values[self.inputs], self.codes[:, None]
        return ((values == codes) | (np.isnan(values) & np.isnan(codes))).astype(np.float32)

    def names(self, inputs: list[Input]) -> list[str]:
        return [
            f"{inputs[index].name} " + ("is blank" if np.isnan(code) else f"= {inputs[index].label(code)}")
            for index, code in zip(self.inputs, self.codes, strict=True)
        ]


@stored("lookup")
@dataclass(frozen=True)
class Lookup:
    """Statistics of each value of one input, or of each pair of values of two."""

    inputs: tuple[int, ...]
    keys: np.ndarray  # sorted
    table: np.ndarray  # (statistics, keys + 1); the last entry serves unknown keys
    statistics: list[str]

    def apply(self, matrix: Matrix) -> np.ndarray:
        if isinstance(matrix.values, Traced):
            return self._trace(matrix.values)
        keys = level_keys(matrix, self.inputs)
        at = self.keys.searchsorted(keys)
        if len(self.keys):
            at[self.keys.take(at, mode="clip") != keys] = len(self.keys)
        return self.table.take(at, axis=1)

    def names(self, inputs: list[Input]) -> list[str]:
        by = " and ".join(inputs[index].name for index in self.inputs)
        return [f"{statistic} by {by}" for statistic in self.statistics]

    def _trace(self, values: Any) -> Any:
        """A program cannot see a value's bits, so it keys on each value's rank among the known ones."""
        key, keys = 0, np.zeros(len(self.keys))
        for place, index in enumerate(reversed(self.inputs)):
            known = (self.keys >> np.uint64(32 * place)).astype(np.uint32).view(np.float32)
            known, value = (np.where(np.isnan(each), _BLANK, each) for each in (known, values[index]))
            if len(self.inputs) == 1:
                return look_up(value, known, self.table)
            distinct, ranks = np.unique(known, return_inverse=True)
            count = len(distinct) + 1
            key, keys = (
                look_up(value, distinct, np.arange(count)[None])[0] + key * count,
                ranks + keys * count,
            )
        return look_up(key, keys, self.table)


def level_keys(matrix: Matrix, inputs: tuple[int, ...]) -> np.ndarray:
    keys = value_bits(matrix.values[inputs[0]]).astype(np.uint64)
    return keys if len(inputs) == 1 else keys << np.uint64(32) | value_bits(matrix.values[inputs[1]])
