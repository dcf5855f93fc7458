"""Flags for levels, and statistics looked up by level."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.archive import stored
from foldwise.inference.matrix import Input, Matrix, value_bits


@stored("one-hot")
@dataclass(frozen=True)
class OneHot:
    inputs: np.ndarray
    codes: np.ndarray  # NaN flags a blank

    def apply(self, matrix: Matrix) -> np.ndarray:
        return (value_bits(matrix.values[self.inputs]) == value_bits(self.codes)[:, None]).astype(np.float32)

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
        keys = level_keys(matrix, self.inputs)
        at = self.keys.searchsorted(keys)
        if len(self.keys):
            at[self.keys.take(at, mode="clip") != keys] = len(self.keys)
        return self.table.take(at, axis=1)

    def names(self, inputs: list[Input]) -> list[str]:
        by = " and ".join(inputs[index].name for index in self.inputs)
        return [f"{statistic} by {by}" for statistic in self.statistics]


def level_keys(matrix: Matrix, inputs: tuple[int, ...]) -> np.ndarray:
    keys = value_bits(matrix.values[inputs[0]]).astype(np.uint64)
    return keys if len(inputs) == 1 else keys << np.uint64(32) | value_bits(matrix.values[inputs[1]])
