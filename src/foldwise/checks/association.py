"""How well one column predicts the target by itself."""

import numpy as np
import pandas as pd

from foldwise.schema.columns import Column

FEWEST_JUDGED = 20  # rows


def as_numbers(values: pd.Series, column: Column) -> np.ndarray:
    """Floats that keep the order of numbers and dates, and only the identity of labels."""
    if column.kind == "number":
        return values.to_numpy(float)
    codes = pd.factorize(values, sort=column.kind == "date")[0]
    return np.where(codes < 0, np.nan, codes)


def ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()


def explained_variance(groups: np.ndarray, y: np.ndarray) -> float:
    """R² when each row is predicted by the mean of the other rows in its group."""
    others = np.bincount(groups)[groups] - 1
    means = np.where(others > 0, (np.bincount(groups, y)[groups] - y) / np.maximum(others, 1), y.mean())
    return float(1 - np.mean((y - means) ** 2) / y.var())


def explained_classes(groups: np.ndarray, classes: np.ndarray) -> float:
    """The share of the Brier score that is saved when each row is predicted by the others in its group."""
    pairs = pd.factorize(groups * (classes.max() + 1) + classes)[0]
    alike = np.bincount(pairs)[pairs]
    others = np.bincount(groups)[groups] - 1
    squares = np.bincount(groups, alike)[groups] - 2 * alike + 1
    size = np.maximum(others, 1)
    baseline = 1 - np.sum((np.bincount(classes) / len(classes)) ** 2)
    errors = np.where(others > 0, squares / size**2 - 2 * (alike - 1) / size + 1, baseline)
    return float(1 - errors.mean() / baseline)
