"""One-hot, count and out-of-fold target encoding, of categories, repeated numbers and pairs of them."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.archive import stored
from foldwise.features.coding import Coded, Input, value_bits
from foldwise.features.recipe import Encoded
from foldwise.features.rows import Rows


@stored("one-hot")
@dataclass(frozen=True)
class OneHot:
    inputs: np.ndarray
    codes: np.ndarray  # NaN flags a blank

    def apply(self, coded: Coded) -> np.ndarray:
        return (value_bits(coded.values[self.inputs]) == value_bits(self.codes)[:, None]).astype(np.float32)

    def names(self, inputs: list[Input]) -> list[str]:
        return [
            f"{inputs[index].name} "
            + ("is blank" if np.isnan(code) else f"= {inputs[index].levels[int(code)]}")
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

    def apply(self, coded: Coded) -> np.ndarray:
        keys = _keys(coded, self.inputs)
        at = self.keys.searchsorted(keys)
        at[self.keys.take(at, mode="clip") != keys] = len(self.keys)
        return self.table.take(at, axis=1)

    def names(self, inputs: list[Input]) -> list[str]:
        by = " and ".join(inputs[index].name for index in self.inputs)
        return [f"{statistic} by {by}" for statistic in self.statistics]


def one_hot(rows: Rows, inputs: list[int], most: int) -> Encoded:
    """A flag for each of the `most` commonest levels of each input."""
    flagged, codes = [], []
    for index in inputs:
        levels, counts = np.unique(rows.coded.values[index], return_counts=True)
        common = levels[np.argsort(-counts, kind="stable")[: 1 if len(levels) == 2 else most]]
        flagged += [index] * len(common)
        codes += common.tolist()
    encoder = OneHot(np.array(flagged, dtype=np.intp), np.array(codes, dtype=np.float32))
    return encoder, encoder.apply(rows.coded)


def count_encode(rows: Rows, inputs: tuple[int, ...]) -> Encoded:
    keys, at, counts = np.unique(_keys(rows.coded, inputs), return_inverse=True, return_counts=True)
    # A training row counts itself, so a new row with an unknown level does too.
    table = np.log(np.append(counts, 1), dtype=np.float32)[None]
    return Lookup(inputs, keys, table, ["log count"]), table[:, at]


def target_encode(rows: Rows, inputs: tuple[int, ...]) -> Encoded:
    """Shrunken means of the target. Training rows get theirs from other folds, as new rows would."""
    keys, at = np.unique(_keys(rows.coded, inputs), return_inverse=True)

    def totals(among: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        levels, weights = at[among], rows.weights[among]
        sums = [np.bincount(levels, signal[among] * weights, len(keys) + 1) for signal in rows.signals]
        return np.array(sums), np.bincount(levels, weights, len(keys) + 1)

    sums, sizes = totals(slice(None))
    prior = _prior_weight(sums, sizes)
    features = np.zeros(rows.signals.shape, dtype=np.float32)
    for fold in rows.inner_folds:
        fold_sums, fold_sizes = totals(fold.train)
        features[:, fold.valid] = (fold_sums / (fold_sizes + prior))[:, at[fold.valid]]
    table = (sums / (sizes + prior)).astype(np.float32)
    return Lookup(inputs, keys, table, [f"mean {name}" for name in rows.signal_names]), features


def _prior_weight(sums: np.ndarray, sizes: np.ndarray) -> float:
    """The variance within levels over that between them, for signals of unit variance."""
    seen = sizes > 0
    explained = (sums[:, seen] ** 2 / sizes[seen]).sum(axis=1).mean()
    between = (explained - seen.sum()) / max(sizes.sum() - seen.sum(), 1)
    return float(np.clip((1 - between) / max(between, 1e-9), 2, 50))


def _keys(coded: Coded, inputs: tuple[int, ...]) -> np.ndarray:
    keys = value_bits(coded.values[inputs[0]]).astype(np.uint64)
    return keys if len(inputs) == 1 else keys << np.uint64(32) | value_bits(coded.values[inputs[1]])
