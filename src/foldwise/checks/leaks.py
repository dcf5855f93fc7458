"""Checks for a single column that gives the target away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.core.findings import Finding
from foldwise.schema.columns import Column, Schema

_FEWEST_ROWS = 20
_AGREEMENT = 0.99
_LEAKY_SHARE = {"binary": 0.9, "multiclass": 0.93, "regression": 0.93}
_LEAKY_AUC = 0.99
_TRANSFORMS = (np.positive, np.log, np.log1p, np.sqrt, np.square, np.reciprocal, np.exp)


def find_leaks(rows: pd.DataFrame, y: np.ndarray, schema: Schema) -> Iterator[Finding]:
    if len(y) < _FEWEST_ROWS or np.ptp(y) == 0:
        return
    is_regression = schema.task == "regression"
    # Ranks keep a few huge values from deciding.
    outcome = _ranks(y) if is_regression else y.astype(np.intp)
    for column in schema.features:
        x, name = _as_numbers(rows[column.name], column), column.name
        drop = f"If it is not known when you predict, add {name!r} to data.ignore."
        if _is_copy(x, y, column, is_regression):
            message = f"Column {name!r} is a copy or a simple transform of the target {schema.target.name!r}."
            yield Finding("target_copy", "warning", message, drop, (name,))
        elif strength := _strength(x, outcome, column, schema):
            message = f"Column {name!r} predicts the target almost alone: {strength}."
            yield Finding("leaky_column", "warning", message, drop, (name,))


def _as_numbers(values: pd.Series, column: Column) -> np.ndarray:
    """Floats that keep the order of numbers and dates, and only the identity of labels."""
    if column.kind == "number":
        return values.to_numpy(float)
    codes = pd.factorize(values, sort=column.kind == "date")[0]
    return np.where(codes < 0, np.nan, codes)


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()


def _is_copy(x: np.ndarray, y: np.ndarray, column: Column, is_regression: bool) -> bool:
    filled = ~np.isnan(x)
    x, y = x[filled], y[filled]
    if len(x) < max(_FEWEST_ROWS, len(filled) / 2) or np.ptp(x) == 0 or np.ptp(y) == 0:
        return False
    if is_regression and column.kind == "number":
        return _is_equal_mostly(x, y) or _is_transform(x, y)
    return _is_relabelling(x, y)


def _is_equal_mostly(x: np.ndarray, y: np.ndarray) -> bool:
    """Also away from the commonest value, as two unrelated columns can both be nearly all zero."""
    is_equal, is_unusual = x == y, y != np.median(y)
    return bool(is_equal.mean() >= _AGREEMENT and is_equal[is_unusual].mean() >= _AGREEMENT)


@np.errstate(all="ignore")
def _is_transform(x: np.ndarray, y: np.ndarray) -> bool:
    """Equal, but for rounding, to a line through a simple function of the target."""
    sign = np.sign(np.corrcoef(x, y)[0, 1])
    keeps_order = (np.diff((sign * x)[np.lexsort((sign * x, y))]) >= 0).all()
    tolerance = 1e-4 if keeps_order else 1e-10
    return any(1 - np.corrcoef(x, transform(y))[0, 1] ** 2 < tolerance for transform in _TRANSFORMS)


def _is_relabelling(x: np.ndarray, y: np.ndarray) -> bool:
    """Each value of the target has its own one value of the column."""
    (x_codes, x_values), (y_codes, y_values) = pd.factorize(x), pd.factorize(y)
    if not len(y_values) <= len(x_values) <= len(y_values) + 1 or len(y_values) > min(len(y) / 3, 1000):
        return False
    counts = np.zeros((len(y_values), len(x_values)))
    np.add.at(counts, (y_codes, x_codes), 1)
    is_one_to_one = len(set(counts.argmax(axis=1))) == len(y_values)
    return is_one_to_one and bool((counts.max(axis=1) >= _AGREEMENT * counts.sum(axis=1)).all())


def _strength(x: np.ndarray, outcome: np.ndarray, column: Column, schema: Schema) -> str | None:
    is_ordered = column.kind in ("number", "date")
    ranks = _ranks(x)
    if is_ordered and schema.task == "binary" and (auc := _auc(ranks, outcome)) >= _LEAKY_AUC:
        return f"its ROC AUC is {auc:.3f}"
    bins = np.floor(ranks / len(x) * np.clip(len(x) // 8, 4, 256)) if is_ordered else x
    groups = pd.factorize(bins, use_na_sentinel=False)[0]
    explain = _explained_variance if schema.task == "regression" else _explained_classes
    share = explain(groups, outcome)
    return f"it explains {share:.0%} of its variation" if share >= _LEAKY_SHARE[schema.task] else None


def _auc(ranks: np.ndarray, classes: np.ndarray) -> float:
    """In the better direction. A half when there are too few rows to tell."""
    filled = ~np.isnan(ranks)
    is_positive = classes[filled] == 1
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    if min(positives, negatives) < 10 or filled.mean() < 0.5:
        return 0.5
    auc = (ranks[filled][is_positive].mean() - (positives + 1) / 2) / negatives
    return max(auc, 1 - auc)


def _explained_variance(groups: np.ndarray, y: np.ndarray) -> float:
    """R² when each row is predicted by the mean of the other rows in its group."""
    others = np.bincount(groups)[groups] - 1
    means = np.where(others > 0, (np.bincount(groups, y)[groups] - y) / np.maximum(others, 1), y.mean())
    return float(1 - np.mean((y - means) ** 2) / y.var())


def _explained_classes(groups: np.ndarray, classes: np.ndarray) -> float:
    """The share of the Brier score that is saved when each row is predicted by the others in its group."""
    pairs = pd.factorize(groups * (classes.max() + 1) + classes)[0]
    alike = np.bincount(pairs)[pairs]
    others = np.bincount(groups)[groups] - 1
    squares = np.bincount(groups, alike)[groups] - 2 * alike + 1
    size = np.maximum(others, 1)
    baseline = 1 - np.sum((np.bincount(classes) / len(classes)) ** 2)
    errors = np.where(others > 0, squares / size**2 - 2 * (alike - 1) / size + 1, baseline)
    return float(1 - errors.mean() / baseline)
