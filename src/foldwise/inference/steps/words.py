"""Features of free text: flags for the telling n-grams, and a ridge regression's score over all of them."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.archive import stored
from foldwise.inference.matrix import Input, Matrix


@stored("words")
@dataclass(frozen=True)
class Words:
    input: int
    flagged: np.ndarray
    effects: np.ndarray  # (n-grams, signals)
    signals: list[str]
    requires = ("scipy",)

    def apply(self, matrix: Matrix) -> np.ndarray:
        counts = matrix.documents[self.input].matrix(matrix.values[self.input], len(self.effects))
        return np.hstack([counts @ self.effects, counts[:, self.flagged].toarray() > 0], dtype=np.float32).T

    def names(self, inputs: list[Input]) -> list[str]:
        text = inputs[self.input]
        scores = [f"{signal} by the words of {text.name}" for signal in self.signals]
        return scores + [f'{text.name} has "{text.levels[gram]}"' for gram in self.flagged]
