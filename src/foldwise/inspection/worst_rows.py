"""The held-out rows that the model gets most wrong. They are the user's rows, and stay in the project."""

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.evaluation.held_out import HeldOut, unused_name
from foldwise.evaluation.segments.rates import row_metric

_WORST, _MOST_ROWS = 100, 5000
_MOST_FEATURES = 100
_FEWEST_SLIPS = 0.03
_FAINT = 0.4  # the most that counts as faint, of the probability that a class's rows usually get
_FAR = 4  # times the miss that four rows in five stay within: about five standard deviations


def worst_rows(
    parts: list[HeldOut], predictions: pd.DataFrame, features: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """The rows with the highest loss and those that look mislabelled, worst first, and how many do."""
    rows, y, prediction, bounds = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("rows", "y", "prediction", "bounds")
    )
    task = parts[0].task
    losses = metrics.ROW_LOSSES[name := row_metric(task)](task, y, prediction)
    is_suspect = _far_targets(y, prediction, bounds) if task.is_regression else _faint_labels(y, prediction)
    order = np.argsort(-losses, kind="stable")
    shown = order[(np.arange(len(order)) < _WORST) | is_suspect[order]][:_MOST_ROWS]
    columns = dict(predictions.loc[rows[shown]].items())
    marks = {"loss": np.sqrt(losses) if name == "rmse" else losses, "likely_label_error": is_suspect}
    cells = features.iloc[rows[shown], :_MOST_FEATURES]
    for title, values in [*((title, each[shown]) for title, each in marks.items()), *cells.items()]:
        columns[unused_name(title, columns)] = values
    return pd.DataFrame(columns).reset_index(drop=True), int(is_suspect.sum())


def _faint_labels(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The rows whose own class is about as unlikely as a slip of the pen.

    Slips happen to any row, so they are at most as common as a class is among the rows least like it.
    """
    is_faint = np.zeros(len(y), dtype=bool)
    for index in np.unique(y).astype(int):
        stated, is_member = probabilities[:, index], y == index
        slips = is_member[stated <= np.quantile(stated[~is_member], 0.1)].mean() if (~is_member).any() else 0
        is_faint |= is_member & (
            stated < min(max(3 * slips, _FEWEST_SLIPS), _FAINT * stated[is_member].mean())
        )
    return is_faint & (probabilities.max(axis=1) > 0.5)


def _far_targets(y: np.ndarray, prediction: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The target is far from the prediction, for a row whose interval is this wide."""
    width = np.ptp(bounds, axis=1)
    misses = np.abs(y - prediction[:, 0]) / np.maximum(width, np.mean(width) / 10 or 1)
    # Where most targets are one value, such as no claim, any other would count as far.
    values, counts = np.unique_counts(y)
    usual = misses[y != values[counts.argmax()]]
    return misses > _FAR * np.quantile(usual, 0.8) if len(usual) else np.zeros(len(y), dtype=bool)
