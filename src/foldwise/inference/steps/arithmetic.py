"""Products, ratios, sums and differences of two numbers."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.matrix import Input, Matrix

_OPERATIONS = (("*", np.multiply), ("/", np.divide), ("+", np.add), ("-", np.subtract))


@stored("arithmetic")
@dataclass(frozen=True)
class Arithmetic:
    terms: np.ndarray  # (terms, 3): an input, an operation, an input

    @classmethod
    def of_pairs(cls, inputs: list[int]) -> Arithmetic:
        pairs = combinations(inputs, 2)
        terms = [(left, operation, right) for left, right in pairs for operation in range(len(_OPERATIONS))]
        return cls(np.array(terms, dtype=np.intp).reshape(-1, 3))

    def apply(self, matrix: Matrix) -> np.ndarray:
        lines = matrix.values
        with np.errstate(all="ignore"):
            made = [
                _OPERATIONS[how][1](lines[left], lines[right]) for left, how, right in self.terms.tolist()
            ]
        features = np.stack(made) if made else lines[:0]
        return np.where(np.isinf(features), np.nan, features)

    def names(self, inputs: list[Input]) -> list[str]:
        return [
            f"{inputs[left].name} {_OPERATIONS[operation][0]} {inputs[right].name}"
            for left, operation, right in self.terms
        ]
