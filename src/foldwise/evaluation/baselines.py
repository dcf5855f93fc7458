"""What the model has to beat: one answer for every row, and the score that the user has already."""

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.task import Task
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.plain import Record
from foldwise.features.rows import Rows
from foldwise.schema.existing_score import as_labels


def average(training: Rows) -> tuple[np.ndarray, str]:
    """The constant prediction, (width,), that suits the metric best, and its name."""
    task, y, weight = training.task, training.y, training.weights
    if not task.is_regression:
        return np.bincount(y.astype(np.intp), weight, task.width) / weight.sum(), "average"
    if task.metric not in ("mae", "wape", "pinball"):
        return np.array([metrics.weighted_mean(y, weight)]), "average"
    share = task.quantile if task.metric == "pinball" else 0.5
    name = "median" if share == 0.5 else f"{share:g} quantile"
    return np.quantile(y, [share], weights=weight, method="inverted_cdf"), name


def constant_score(part: HeldOut, constant: np.ndarray, name: str) -> float:
    return part.score(name, _repeated(part, constant), _constant_threshold(name))


def compare_with_average(part: HeldOut, constant: np.ndarray) -> Record:
    name = part.task.metric
    thresholds = (0.5, _constant_threshold(name))
    return {
        "scores": {
            each: constant_score(part, constant, each) for each in metrics.reported_metrics(part.task)
        },
        "gain": part.gain(name, part.answers(name), _repeated(part, constant), thresholds),
    }


def compare_with_column(parts: list[HeldOut], cells: pd.Series) -> Record:
    """On the judged rows where the column is filled, by every metric that its values allow."""
    task, judged = parts[0].task, parts[-1]
    values, reading, kinds = _read(cells, parts[0])
    part = judged.take(np.isfinite(values[judged.rows, 0]))
    theirs = values[part.rows]
    names = [name for name in metrics.reported_metrics(task) if metrics.METRICS[name].kind in kinds]
    rows = {
        name: {
            "model": part.score(name),
            "column": part.score(name, theirs, part.threshold),
            "gain": part.gain(name, part.answers(name), theirs, (0.5, part.threshold)),
        }
        for name in (names if part.weight.any() else [])
    }
    metric = task.metric if task.metric in names else names[0]
    return {"name": cells.name, "reading": reading, "rows": len(part), "metric": metric, "scores": rows}


def _repeated(part: HeldOut, constant: np.ndarray) -> np.ndarray:
    return np.broadcast_to(constant, (len(part), len(constant)))


def _constant_threshold(name: str) -> float:
    return 0.0 if name == "f1" else 0.5  # always saying no would score an F1 of 0


def _read(cells: pd.Series, cv: HeldOut) -> tuple[np.ndarray, str, tuple[str, ...]]:
    """The column as (rows, width) predictions, what it is taken for, and the kinds of metric that fit."""
    task = cv.task
    if (labels := as_labels(cells, task)) is not None:
        return labels, "predicted labels", ("label",)
    numbers = cells.to_numpy(np.float64, na_value=np.nan)
    if task.is_regression:
        return numbers[:, None], "predictions", ("smooth",)
    known = cv.take(np.isfinite(numbers[cv.rows]))
    is_reversed = known.score("roc_auc", _two_sided(numbers[known.rows], task)) < 0.5
    label = task.classes[1 - task.positive if is_reversed else task.positive]
    values = _two_sided(1 - numbers if is_reversed else numbers, task)
    if ((numbers < 0) | (numbers > 1)).any():
        return values, f"a score that rises with the chance of {label}", ("rank",)
    return values, f"the probability of {label}", ("smooth", "rank", "label")


def _two_sided(positive: np.ndarray, task: Task) -> np.ndarray:
    return np.column_stack([1 - positive, positive] if task.positive else [positive, 1 - positive])
