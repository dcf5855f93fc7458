"""What the model has to beat: one answer for every row, and the score that the user has already."""

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.task import Task
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.results import Baseline, ExistingScore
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
    return part.score(name, _repeated(part, constant))


def compare_with_average(parts: list[HeldOut], average: np.ndarray, title: str) -> Baseline:
    cv, judged, metric = parts[0], parts[-1], parts[0].task.metric
    constants = {name: _best_constant(cv, average, name) for name in metrics.reported_metrics(cv.task)}
    found = judged.compare(metric, judged.answers(metric), _repeated(judged, constants[metric]))
    scores = {name: constant_score(judged, constant, name) for name, constant in constants.items()}
    return Baseline(title, scores, constant_score(cv, constants[metric], metric), found.gain, found.standing)


def compare_with_column(parts: list[HeldOut], cells: pd.Series) -> ExistingScore:
    """On the judged rows where the column is filled, by every metric that its values allow."""
    task, judged = parts[0].task, parts[-1]
    values, reading, kinds = _read(cells, parts[0])
    part = judged.take(np.isfinite(values[judged.rows, 0]))
    names = [name for name in metrics.reported_metrics(task) if metrics.describe(name, task).kind in kinds]
    scores = {
        name: part.compare(name, part.answers(name), values[part.rows], part.threshold)
        for name in (names if len(part) >= FEWEST_ROWS else [])
    }
    metric = task.metric if task.metric in names else names[0]
    return ExistingScore(str(cells.name), reading, len(part), metric, scores)


def _repeated(part: HeldOut, constant: np.ndarray) -> np.ndarray:
    return np.broadcast_to(constant, (len(part), len(constant)))


def _best_constant(cv: HeldOut, average: np.ndarray, name: str) -> np.ndarray:
    """For the labels of two classes, the better of always yes and always no. For F1 that is yes."""
    metric = metrics.describe(name, cv.task)
    if metric.kind != "label" or cv.task.kind != "binary":
        return average
    choose = max if metric.higher_is_better else min
    return choose(np.eye(2), key=lambda answer: constant_score(cv, answer, name))


def _read(cells: pd.Series, cv: HeldOut) -> tuple[np.ndarray, str, tuple[str, ...]]:
    """The column as (rows, width) predictions, what it is taken for, and the kinds of metric that fit."""
    task = cv.task
    if (labels := as_labels(cells, task)) is not None:
        return labels, "predicted labels", ("label",)
    numbers = cells.to_numpy(np.float64, na_value=np.nan)
    if task.is_regression:
        return numbers[:, None], "predictions", ("smooth", "own")
    known = cv.take(np.isfinite(numbers[cv.rows]))
    is_reversed = known.score("roc_auc", _two_sided(numbers[known.rows], task)) < 0.5
    label = task.classes[1 - task.positive if is_reversed else task.positive]
    values = _two_sided(1 - numbers if is_reversed else numbers, task)
    if ((numbers < 0) | (numbers > 1)).any():
        return values, f"a score that rises with the chance of {label}", ("rank",)
    return values, f"the probability of {label}", ("smooth", "rank", "label", "own")


def _two_sided(positive: np.ndarray, task: Task) -> np.ndarray:
    return np.column_stack([1 - positive, positive] if task.positive else [positive, 1 - positive])
