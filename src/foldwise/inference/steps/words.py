"""Features of a text: a ridge regression's score, the text's main topics, and flags for telling n-grams."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.matrix import Input, Matrix


@stored("words")
@dataclass(frozen=True)
class Words:
    input: int
    flagged: np.ndarray
    effects: np.ndarray  # (n-grams, signals + topics)
    signals: list[str]
    idf: np.ndarray | None = None  # (n-grams,)
    requires = ("scipy",)

    def apply(self, matrix: Matrix) -> np.ndarray:
        texts = matrix.documents[self.input].matrix(matrix.values[self.input], len(self.effects), self.idf)
        flags = [texts[:, self.flagged].toarray() > 0] if len(self.flagged) else []
        return np.hstack([texts @ self.effects, *flags], dtype=np.float32).T

    def names(self, inputs: list[Input]) -> list[str]:
        text = inputs[self.input]
        about = f"the {text.part or 'words'} of {text.column}"
        scores = [f"{signal} by {about}" for signal in self.signals]
        topics = [f"topic {number + 1} of {about}" for number in range(self.effects.shape[1] - len(scores))]
        return scores + topics + [f'{text.column} has "{text.levels[gram]}"' for gram in self.flagged]
