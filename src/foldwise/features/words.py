"""Features of free text: flags for the telling n-grams, and a ridge regression's score over all of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.archive import stored
from foldwise.features.coding import Coded, Input
from foldwise.features.recipe import Encoded
from foldwise.features.rows import Rows

_FLAGS = 32


@stored("words")
@dataclass(frozen=True)
class Words:
    input: int
    flagged: np.ndarray
    effects: np.ndarray  # (n-grams, signals)
    signals: list[str]

    def apply(self, coded: Coded) -> np.ndarray:
        matrix = coded.documents[self.input].matrix(coded.values[self.input], len(self.effects))
        return np.hstack([matrix @ self.effects, matrix[:, self.flagged].toarray() > 0], dtype=np.float32).T

    def names(self, inputs: list[Input]) -> list[str]:
        text = inputs[self.input]
        scores = [f"{signal} by the words of {text.name}" for signal in self.signals]
        return scores + [f'{text.name} has "{text.levels[gram]}"' for gram in self.flagged]


def encode_words(rows: Rows, index: int) -> Encoded:
    width = len(rows.coder.inputs[index].levels)
    matrix = rows.coded.documents[index].matrix(rows.coded.values[index], width)
    effects = _ridge(matrix, rows.signals, rows.weights)
    pull = np.abs(matrix.T @ (rows.signals * rows.weights).T).max(axis=1) / np.sqrt(matrix.sum(axis=0) + 1)
    encoder = Words(index, np.argsort(-pull, kind="stable")[:_FLAGS], effects, rows.signal_names)
    features = encoder.apply(rows.coded)
    scores = features[: len(rows.signals)]
    scores[:] = 0
    for fold in rows.inner_folds:
        fitted = _ridge(matrix[fold.train], rows.signals[:, fold.train], rows.weights[fold.train])
        scores[:, fold.valid] = (matrix[fold.valid] @ fitted).T
    return encoder, features


def _ridge(matrix: Any, signals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from scipy.sparse.linalg import lsqr

    root = np.sqrt(weights)
    weighted = (matrix * root[:, None]).tocsr()
    fits = [lsqr(weighted, signal * root, damp=1.0, iter_lim=25)[0] for signal in signals]
    return np.array(fits, dtype=np.float32).T
