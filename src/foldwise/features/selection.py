"""Choosing features by what a quick booster gains from them, on a fold's training rows alone."""

from itertools import combinations

import numpy as np

from foldwise.booster.binning import bin_columns
from foldwise.booster.boosting import Boosting
from foldwise.booster.settings import Settings
from foldwise.core.params import FeatureParams
from foldwise.features.categories import count_encode, target_encode
from foldwise.features.rows import Rows
from foldwise.inference.recipe import Encoded
from foldwise.inference.steps.arithmetic import Arithmetic

SAMPLE_ROWS = 12_000
LONG_TABLE = 30_000
ENCODED_ROWS = 200_000
_LEADING_NUMBERS = 10
_ROWS_PER_VALUE = 5  # from which a column's values count as repeated


def gains(features: np.ndarray, rows: Rows) -> np.ndarray:
    """Each feature's share of a small booster's total gain."""
    settings = Settings(
        loss="squared" if rows.task.is_regression else "log_loss",
        learning_rate=0.15,
        max_leaves=16,
        min_samples_leaf=min(20, len(rows) // 20 + 1),
        l2_regularization=1.0,
        max_features=0.4,
        shared_trees=rows.task.width > 2,
        seed=rows.seed,
    )
    binned = bin_columns(np.ascontiguousarray(features, dtype=np.float32).T, max_bins=48)
    boosting = Boosting(binned, rows.y, rows.weight, settings, len(rows.task.classes))
    boosting.grow(60)
    return boosting.gains / (boosting.gains.sum() or 1)


def ranking(strengths: np.ndarray) -> list[int]:
    return np.argsort(-strengths, kind="stable").tolist()


def engineer(rows: Rows, params: FeatureParams) -> list[Encoded]:
    """The useful ones among arithmetic on the leading numbers, and encodings of repeated values and pairs."""
    # A long table can fill encodings of many values, and more pairs, which its sample alone would not show.
    is_long = len(rows) > LONG_TABLE
    encoded, crossed = rows.sample(ENCODED_ROWS if is_long else SAMPLE_ROWS), 12 if is_long else 7
    sampled = encoded.sample_positions(SAMPLE_ROWS) if is_long else np.arange(len(encoded))
    sample = encoded.take(sampled)
    base, leading = _leading_inputs(encoded, sampled, sample)
    numbers = [index for index in leading if rows.encoder.inputs[index].kind == "number"][:_LEADING_NUMBERS]
    distinct = {index: len(np.unique(encoded.matrix.values[index])) for index in leading[:30]}
    repeated = [index for index, count in distinct.items() if count * _ROWS_PER_VALUE <= len(encoded)]
    singles: list[tuple[int, ...]] = [
        (index,) for index in repeated if index in numbers and distinct[index] > 4
    ]
    keys = [*singles, *combinations(repeated[:crossed], 2)]
    encodings = [(encode, key) for encode in (count_encode, target_encode) for key in keys]
    arithmetic = Arithmetic.of_pairs(numbers if params.polynomial.degree > 1 else [])

    candidates = [encode(encoded, inputs)[1][:, sampled] for encode, inputs in encodings]
    candidates += list(arithmetic.apply(sample.matrix)[:, None])
    shares = gains(np.concatenate([base, *candidates]), sample)[len(base) :]
    owners = np.repeat(np.arange(len(candidates)), [len(candidate) for candidate in candidates])
    strengths = np.bincount(owners, shares, len(candidates))
    kept = sorted(index for index in ranking(strengths)[: params.polynomial.max_terms] if strengths[index])

    terms = Arithmetic(
        arithmetic.terms[[index - len(encodings) for index in kept if index >= len(encodings)]]
    )
    chosen = [encodings[index] for index in kept if index < len(encodings)]
    return [(terms, terms.apply(rows.matrix)), *(encode(rows, inputs) for encode, inputs in chosen)]


def _leading_inputs(rows: Rows, sampled: np.ndarray, sample: Rows) -> tuple[np.ndarray, list[int]]:
    """Features for the strongest inputs, and those of the inputs that features may be derived from."""
    inputs = rows.encoder.inputs
    lines = [
        sample.matrix.values[[index]]
        if item.kind == "number"
        else target_encode(rows, (index,))[1][:, sampled]
        for index, item in enumerate(inputs)
    ]
    owners = np.repeat(np.arange(len(inputs)), [len(line) for line in lines])
    order = ranking(np.bincount(owners, gains(np.concatenate(lines), sample)))[:100]
    varied = [index for index in order if len(np.unique(rows.matrix.values[index])) > 1]
    free = [index for index in varied if index not in rows.matrix.documents and not inputs[index].monotone]
    return np.concatenate([lines[index] for index in order]), free
