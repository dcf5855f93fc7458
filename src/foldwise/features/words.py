"""Features of free text: flags for the telling n-grams, and a ridge regression's score over all of them."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.features.rows import Rows
from foldwise.inference.documents import grams_of
from foldwise.inference.recipe import Encoded
from foldwise.inference.steps.words import Words

_FLAGS = 32
MAX_GRAMS = 20_000
_MAX_TEXTS = 50_000  # enough to find the common n-grams


def encode_words(rows: Rows, index: int) -> Encoded:
    width = len(rows.encoder.inputs[index].levels)
    matrix = rows.matrix.documents[index].matrix(rows.matrix.values[index], width)
    effects = _ridge(matrix, rows.signals, rows.weights)
    pull = np.abs(matrix.T @ (rows.signals * rows.weights).T).max(axis=1) / np.sqrt(matrix.sum(axis=0) + 1)
    encoder = Words(index, np.argsort(-pull, kind="stable")[:_FLAGS], effects, rows.signal_names)
    features = encoder.apply(rows.matrix)
    scores = features[: len(rows.signals)]
    scores[:] = 0
    for fold in rows.inner_folds:
        fitted = _ridge(matrix[fold.train], rows.signals[:, fold.train], rows.weights[fold.train])
        scores[:, fold.valid] = (matrix[fold.valid] @ fitted).T
    return encoder, features


def _ridge(matrix: Any, signals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from scipy.sparse.linalg import lsqr

    root = np.sqrt(weights)
    is_common = (matrix > 0).T @ (weights > 0).astype(float) >= FEWEST_ROWS
    weighted = (matrix * root[:, None] * is_common).tocsr()
    fits = [lsqr(weighted, signal * root, damp=1.0, iter_lim=25)[0] for signal in signals]
    return np.array(fits, dtype=np.float32).T


def common_grams(texts: list[str]) -> tuple[str, ...]:
    sample = texts[:: len(texts) // _MAX_TEXTS + 1]
    counts = Counter(chain.from_iterable(map(grams_of, sample)))
    repeated = sorted((-count, gram) for gram, count in counts.items() if count >= FEWEST_ROWS)
    return tuple(gram for _, gram in repeated[:MAX_GRAMS])
