"""How a classifier ranks, decides and is calibrated."""

from typing import NamedTuple

import numpy as np

from foldwise.core import metrics
from foldwise.core.params import Costs
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.evaluation import pooling
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.results import (
    Calibration,
    Classification,
    ClassScore,
    CostPerRow,
    RankingCurves,
    Threshold,
)

_GRID = np.linspace(0, 1, 101)
# The shares of the rows to call. They are finer at the top, which is where a rare class is found.
_SHARES = np.concatenate([np.arange(1, 10) / 1000, np.arange(1, 100) / 100])
_MOST_CURVES = 30
_MOST_CURVE_CELLS = 2_000_000
_EQUAL_COSTS = Costs(false_positive=1, false_negative=1)


class _Steps(NamedTuple):
    """The weight that is called, and the positives' part of it, as the threshold falls to zero."""

    thresholds: np.ndarray
    called: np.ndarray
    caught: np.ndarray


def describe_classifier(part: HeldOut, costs: Costs | None) -> Classification:
    task, actual = part.task, part.y.astype(np.intp)
    cells = np.bincount(actual * task.width + part.decided, part.counts, task.width**2)
    confusion = cells.reshape(task.width, task.width)
    sizes, calls = (np.bincount(each, minlength=task.width) for each in (actual, part.decided))
    # A class's curves rest on its own rows, and on all the others.
    can_rank = np.minimum(sizes, len(part) - sizes) >= FEWEST_ROWS
    largest = [task.positive] if task.kind == "binary" else np.argsort(-sizes, kind="stable").tolist()
    ranked = [index for index in largest if can_rank[index]][:_MOST_CURVES]
    sample = part.take(slice(None, None, len(part) * len(ranked) // _MOST_CURVE_CELLS + 1))
    return Classification(
        confusion=np.where(sizes[:, None] >= FEWEST_ROWS, confusion.round(3), np.nan).tolist(),
        classes=[
            _class_score(confusion, index, calls[index])
            for index in np.flatnonzero(sizes >= FEWEST_ROWS).tolist()
        ],
        curves=[_curves(sample, index) for index in ranked if (sample.y == index).sum() >= FEWEST_ROWS],
        thresholds=_thresholds(part, costs or _EQUAL_COSTS) if task.kind == "binary" and ranked else [],
        cost=_cost(confusion, task.positive, costs) if costs else None,
        before=_calibration(part, part.uncalibrated),
        after=_calibration(part, part.prediction),
    )


def stated_and_true(part: HeldOut, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's probability of the positive class, or of its likeliest, and whether it is of that class."""
    is_binary = part.task.kind == "binary"
    about = np.full(len(part), part.task.positive) if is_binary else prediction.argmax(axis=1)
    return prediction[np.arange(len(part)), about].astype(np.float64), part.y == about


def _class_score(confusion: np.ndarray, index: int, calls: int) -> ClassScore:
    hits, rows = confusion[index, index], confusion[index].sum()
    precision = hits / confusion[:, index].sum() if calls >= FEWEST_ROWS else np.nan
    return ClassScore(index, rows, hits / rows, precision)


def _steps(part: HeldOut, index: int, *wanted: float) -> _Steps:
    """Each step takes in enough rows to hide them. The `wanted` thresholds have the first claim."""
    negated = -part.prediction[:, index].astype(np.float64)
    ordered = np.sort(negated)
    candidates = [*(-threshold for threshold in wanted), *pooling.quantile_edges(ordered, _SHARES)]
    edges = pooling.keep_apart(ordered, candidates)
    step, counts = edges.searchsorted(negated), part.counts
    called, caught = (np.bincount(step, each).cumsum() for each in (counts, counts * (part.y == index)))
    return _Steps(np.append(-edges, 0), called, caught)


def _curves(part: HeldOut, index: int) -> RankingCurves:
    _, called, caught = _steps(part, index)
    recall, false_alarms = caught / caught[-1], called - caught

    def recall_by(count: np.ndarray) -> list[float]:
        return np.interp(_GRID, np.append(0, count / count[-1]), np.append(0, recall)).round(4).tolist()

    precision = (caught / called)[recall.searchsorted(_GRID.clip(min=1e-12))].round(4).tolist()
    return RankingCurves(
        index, caught[-1] / called[-1], recall_by(false_alarms), precision, recall_by(called)
    )


def _thresholds(part: HeldOut, costs: Costs) -> list[Threshold]:
    thresholds, called, caught = _steps(part, part.task.positive, part.threshold)
    positives, precision = caught[-1], caught / called
    cost = costs.false_positive * (called - caught) + costs.false_negative * (positives - caught)
    columns = (called, caught, precision, caught / positives, precision / precision[-1], cost)
    return [Threshold(*row) for row in np.column_stack([thresholds, *np.round(columns, 6)]).tolist()]


def _cost(confusion: np.ndarray, yes: int, costs: Costs) -> CostPerRow:
    shares, no = confusion / confusion.sum(), 1 - yes
    return CostPerRow(
        model=costs.false_positive * shares[no, yes] + costs.false_negative * shares[yes, no],
        constant=min(costs.false_positive * shares[no].sum(), costs.false_negative * shares[yes].sum()),
    )


def _calibration(part: HeldOut, prediction: np.ndarray) -> Calibration:
    stated, is_true = stated_and_true(part, prediction)
    index = pooling.range_index(stated, 10)
    return Calibration(
        predicted=pooling.range_means(index, stated, part.weight).tolist(),
        observed=pooling.range_means(index, is_true, part.weight).tolist(),
        log_loss=part.score("log_loss", prediction),
        brier=part.score("brier", prediction),
        calibration_error=metrics.calibration_error(part.task, part.y, prediction, part.weight),
    )
