"""One-hot, count and out-of-fold target encoding, of categories, repeated numbers and pairs of them."""

import numpy as np
import pandas as pd

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.features.rows import Rows
from foldwise.inference.matrix import UNKNOWN, value_bits
from foldwise.inference.recipe import Encoded
from foldwise.inference.steps.categories import Lookup, OneHot, level_keys


def one_hot(rows: Rows, inputs: list[int], most: int) -> Encoded:
    """A flag for each of the `most` commonest levels of each input."""
    flagged, codes = [], []
    for index in inputs:
        levels, counts = np.unique(rows.matrix.values[index], return_counts=True)
        ranked = np.argsort(-counts, kind="stable")[: 1 if len(levels) == 2 else most]
        common = levels[ranked[counts[ranked] >= FEWEST_ROWS]]
        flagged += [index] * len(common)
        codes += common.tolist()
    encoder = OneHot(np.array(flagged, dtype=np.intp), np.array(codes, dtype=np.float32))
    return encoder, encoder.apply(rows.matrix)


def count_encode(rows: Rows, inputs: tuple[int, ...]) -> Encoded:
    keys, at = _common_keys(rows, inputs)
    counts = np.bincount(at, minlength=len(keys) + 1)
    counts[-1] = 1  # the pool may be large, but each key in it is rare
    table = np.log(counts, dtype=np.float32)[None]
    return Lookup(inputs, keys, table, ["log count"]), table[:, at]


def target_encode(rows: Rows, inputs: tuple[int, ...]) -> Encoded:
    """Shrunken means of the target. Training rows get theirs from other folds, as new rows would."""
    keys, at = _common_keys(rows, inputs)

    def totals(among: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        levels, weights = at[among], rows.weights[among]
        sums = [np.bincount(levels, signal[among] * weights, len(keys) + 1) for signal in rows.signals]
        return np.array(sums), np.bincount(levels, weights, len(keys) + 1)

    sums, sizes = totals(slice(None))
    prior = _prior_weight(sums, sizes)
    # The pool of rare keys has a mean too, if there are enough rows in it.
    is_kept = np.append(np.ones(len(keys)), np.count_nonzero(rows.weights[at == len(keys)]) >= FEWEST_ROWS)
    features = np.zeros(rows.signals.shape, dtype=np.float32)
    for fold in rows.inner_folds:
        fold_sums, fold_sizes = totals(fold.train)
        features[:, fold.valid] = (is_kept * fold_sums / (fold_sizes + prior))[:, at[fold.valid]]
    table = (is_kept * sums / (sizes + prior)).astype(np.float32)
    return Lookup(inputs, keys, table, [f"mean {name}" for name in rows.signal_names]), features


def rank_levels(rows: Rows, index: int, most: int) -> Encoded:
    """The `most` commonest levels are numbered from 1, for an embedding. All the others are 0."""
    keys, at = _common_keys(rows, (index,))
    commonest = np.argsort(-np.bincount(at, minlength=len(keys))[: len(keys)], kind="stable")[:most]
    table = np.zeros((1, len(keys) + 1), dtype=np.float32)
    table[0, commonest] = np.arange(len(commonest)) + 1
    return Lookup((index,), keys, table, ["rank"]), table[:, at]


def _common_keys(rows: Rows, inputs: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The keys that are on enough rows to be stored, and each row's place among them. Rare ones come last."""
    at, keys = pd.factorize(level_keys(rows.matrix, inputs), sort=True)  # hashing spares a sort of every row
    is_common = np.bincount(at, rows.weights > 0) >= FEWEST_ROWS
    if [rows.encoder.inputs[index].kind for index in inputs] == ["category"]:
        is_common &= keys != value_bits(np.array([UNKNOWN], np.float32))
    return keys[is_common], np.where(is_common, is_common.cumsum() - 1, is_common.sum())[at]


def _prior_weight(sums: np.ndarray, sizes: np.ndarray) -> float:
    """The variance within levels over that between them, for signals of unit variance."""
    seen = sizes > 0
    explained = (sums[:, seen] ** 2 / sizes[seen]).sum(axis=1).mean()
    between = (explained - seen.sum()) / max(sizes.sum() - seen.sum(), 1)
    return float(np.clip((1 - between) / max(between, 1e-9), 2, 50))


def number_levels(rows: Rows, index: int) -> Encoded:
    """A level that these rows lack becomes a blank."""
    keys, at = np.unique(value_bits(rows.matrix.values[index]).astype(np.uint64), return_inverse=True)
    table = np.append(np.arange(len(keys)), np.nan).astype(np.float32)[None]
    return Lookup((index,), keys, table, ["level"]), table[:, at]
