"""Fitting the features of a text, from its words, its letters or its meaning."""

from collections import Counter
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.params import FeatureParams
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.seeds import generator
from foldwise.features.rows import Rows
from foldwise.inference.documents import grams_of, letter_grams_of
from foldwise.inference.matrix import LETTERS, MEANING
from foldwise.inference.recipe import Copy, Encoded
from foldwise.inference.steps.words import Words

if TYPE_CHECKING:
    from pandas import Series

MAX_GRAMS, _MAX_LETTER_GRAMS = 20_000, 4000
_MAX_TEXTS = 50_000  # enough to find the common n-grams
_FLAGS, _TOPICS = 32, 12
_DAMPING = 1.2
_EVIDENCE = 2.5  # standard errors


def encode(rows: Rows, params: FeatureParams) -> list[Encoded]:
    return [_encode_text(rows, at) for at in rows.encoder.of_kind("text") if rows.encoder.inputs[at].levels]


def _encode_text(rows: Rows, index: int) -> Encoded:
    """Training rows get their scores from other folds, as new rows would. Each distinct text is read once."""
    item, documents = rows.encoder.inputs[index], rows.matrix.documents[index]
    positions, text = np.unique(rows.matrix.values[index], return_inverse=True)
    texts, idf, is_common = documents.matrix(positions, len(item.levels)), None, np.ones(len(item.levels))
    if item.part != MEANING:
        counts = (texts > 0).T @ np.bincount(text, rows.weights > 0)
        is_common = counts >= FEWEST_ROWS
        idf = (1 + np.log((len(rows) + 1) / (counts.clip(min=FEWEST_ROWS) + 1)).clip(min=0)).astype(
            np.float16
        )
        texts = documents.matrix(positions, len(item.levels), idf)
    known = _by_rows(texts * is_common)

    def totals(among: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        weights = rows.weights[among]
        sums = [np.bincount(text[among], signal[among] * weights, len(positions)) for signal in rows.signals]
        return np.array(sums), np.bincount(text[among], weights, len(positions))

    sums, sizes = totals(slice(None))
    if item.part == LETTERS and not _carries_over(known, sums, sizes):
        return Copy(np.arange(0)), np.empty((0, len(rows)), np.float32)
    effects, flagged = _ridge(known, sums, sizes), np.arange(0)
    if item.part in (LETTERS, MEANING):
        effects = np.hstack([effects, _topics(known, sizes, rows.seed)])
    else:
        pull = np.abs(known.T @ sums.T).max(axis=1) / np.sqrt(known.T @ sizes + 1)
        flagged = np.argsort(-pull, kind="stable")[:_FLAGS]
    encoder = Words(index, flagged, effects, rows.signal_names, idf)
    features = encoder.apply(rows.matrix)
    scores = features[: len(rows.signals)]
    scores[:] = 0
    for fold in rows.inner_folds:
        scores[:, fold.valid] = (known @ _ridge(known, *totals(fold.train)))[text[fold.valid]].T
    return encoder, features


def common_grams(cells: Series) -> tuple[str, ...]:
    texts = cells.groupby(cells).head(FEWEST_ROWS).dropna().tolist()
    return _commonest(Counter(chain.from_iterable(map(grams_of, _sample(texts)))), MAX_GRAMS)


def common_letter_grams(cells: Series) -> tuple[str, ...]:
    """Those of a common label, and those that several rare labels share, so no rare label is spelt out."""
    counts = cells.value_counts().sort_index()
    labels = [*counts.index, *counts.index[counts >= FEWEST_ROWS].repeat(FEWEST_ROWS - 1)]
    return _commonest(Counter(chain.from_iterable(map(letter_grams_of, _sample(labels)))), _MAX_LETTER_GRAMS)


def _sample(texts: list[str]) -> list[str]:
    return texts[:: len(texts) // _MAX_TEXTS + 1]


def _commonest(counts: Counter[str], most: int) -> tuple[str, ...]:
    repeated = sorted((-count, gram) for gram, count in counts.items() if count >= FEWEST_ROWS)
    return tuple(gram for _, gram in repeated[:most])


def _ridge(texts: Any, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(n-grams, signals), from each distinct text's weight and its weighted sum of each signal."""
    from scipy.sparse.linalg import lsqr

    if not len(seen := np.flatnonzero(sizes)):
        return np.zeros((texts.shape[1], len(sums)), np.float32)
    root = np.sqrt(sizes[seen])
    weighted = _by_rows(texts[seen] * root[:, None])
    fits = [lsqr(weighted, total[seen] / root, damp=_DAMPING, iter_lim=20)[0] for total in sums]
    return np.array(fits, dtype=np.float32).T


def _carries_over(texts: Any, sums: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether half of the labels predict the other half's. If not, letters could only memorise labels."""
    is_odd = np.arange(len(sizes)) % 2 == 1
    halves = [texts @ _ridge(texts, sums, sizes * half) for half in (is_odd, ~is_odd)]
    scores, means = np.where(is_odd[:, None], halves[1], halves[0]), (sums / sizes.clip(min=1e-9)).T
    agreement = ((scores - scores.mean(axis=0)) * (means - means.mean(axis=0))).sum(axis=1)
    return bool(agreement.sum() > _EVIDENCE * np.sqrt(np.square(agreement).sum()))


def _topics(texts: Any, sizes: np.ndarray, seed: int) -> np.ndarray:
    """(n-grams, topics): the leading singular vectors, by a few steps of subspace iteration (Halko, 2011)."""
    weighted = _by_rows(texts * sizes[:, None] ** 0.25)  # common labels count more, but drown no others
    count = min(_TOPICS, texts.shape[1], max(texts.shape[0] // FEWEST_ROWS, 1))
    basis = generator(seed, "topics").normal(size=(texts.shape[1], min(count + 4, texts.shape[1])))
    for _ in range(3):
        basis = np.linalg.qr(weighted.T @ (weighted @ basis))[0]
    projected = weighted @ basis
    return (basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :count]).astype(np.float32)


def _by_rows(texts: Any) -> Any:
    return texts if isinstance(texts, np.ndarray) else texts.tocsr()
