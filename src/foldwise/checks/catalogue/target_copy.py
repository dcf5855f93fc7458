"""A feature that is the target under another name, or a simple transform of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.checks.association import FEWEST_JUDGED, as_numbers
from foldwise.checks.context import Context
from foldwise.core.findings import Finding
from foldwise.schema.columns import Column
from foldwise.schema.related.description import HISTORY

_AGREEMENT = 0.99
_TRANSFORMS = (np.positive, np.log, np.log1p, np.sqrt, np.square, np.reciprocal, np.exp)


def run(context: Context) -> Iterator[Finding]:
    rows, y = context.sample
    schema = context.schema
    for column in (each for each in schema.features if not (schema.forecast and each.table == HISTORY)):
        if is_copy(as_numbers(rows[column.name], column), y, column, context.schema.task == "regression"):
            name, target = column.name, context.schema.target.name
            message = f"Column {name!r} is a copy or a simple transform of the target {target!r}."
            yield Finding("target_copy", "warning", message, advice_to_ignore(name), (name,))


def advice_to_ignore(name: str) -> str:
    return f"If it is not known when you predict, add {name!r} to data.ignore."


def is_copy(x: np.ndarray, y: np.ndarray, column: Column, is_regression: bool) -> bool:
    filled = ~np.isnan(x)
    x, y = x[filled], y[filled]
    if len(x) < max(FEWEST_JUDGED, len(filled) / 2) or np.ptp(x) == 0 or np.ptp(y) == 0:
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
