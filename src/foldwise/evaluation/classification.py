"""How a classifier ranks, decides and is calibrated."""

import numpy as np

from foldwise.core import metrics, ranking
from foldwise.core.params import Costs
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.plain import Record

GRID = np.linspace(0, 1, 101)
_MOST_CURVES = 30
_MOST_CURVE_CELLS = 2_000_000


def describe_classifier(part: HeldOut, costs: Costs | None) -> Record:
    width = part.task.width
    cells = part.y.astype(np.intp) * width + part.decided
    confusion = np.bincount(cells, part.weight / part.weight.mean(), width**2).reshape(width, width)
    return {
        "confusion": confusion.round(3),
        "curves": _ranking_curves(part, confusion.sum(axis=1)),
        "thresholds": _threshold_curves(part, costs) if part.task.kind == "binary" else None,
        "cost": costs and _cost(part, confusion, costs),
        "before": _calibration(part, part.uncalibrated),
        "after": _calibration(part, part.prediction),
    }


def _ranking_curves(part: HeldOut, sizes: np.ndarray) -> list[Record]:
    """For the positive class, or each of the largest classes against the rest. Each is a value on `GRID`."""
    task = part.task
    classes = [task.positive] if task.kind == "binary" else np.argsort(-sizes, kind="stable")[:_MOST_CURVES]
    part = part.take(np.arange(0, len(part), len(part) * len(classes) // _MOST_CURVE_CELLS + 1))
    curves = []
    for index in classes:
        _, hits, false_alarms = ranking.cuts(part.y == index, part.prediction[:, index], part.weight)
        if hits[-1] > 0 and false_alarms[-1] > 0:
            recall, called = hits / hits[-1], hits + false_alarms
            reaching = np.searchsorted(recall, GRID.clip(min=1e-12))
            lines = {
                "roc": np.interp(GRID, false_alarms / false_alarms[-1], recall),
                "precision": hits[reaching] / called[reaching],
                "gains": np.interp(GRID, called / called[-1], recall),
            }
            curves.append({"class": index} | {name: line.round(4) for name, line in lines.items()})
    return curves


def _threshold_curves(part: HeldOut, costs: Costs | None) -> Record:
    positive = part.task.positive
    cuts = ranking.cuts(part.y == positive, part.prediction[:, positive], part.weight)
    at = np.searchsorted(-cuts.thresholds, -GRID, side="right") - 1
    hits, false_alarms, positives = cuts.true_positives[at], cuts.false_positives[at], cuts.true_positives[-1]
    with np.errstate(invalid="ignore"):
        lines = {"precision": hits / (hits + false_alarms), "recall": hits / positives}
    lines["f1"] = metrics.score_cuts("f1", cuts)[at]
    curves = {name: line.round(4) for name, line in lines.items()}
    if costs:
        total = costs.false_positive * false_alarms + costs.false_negative * (positives - hits)
        curves["cost"] = total / part.weight.sum()
    return curves


def _cost(part: HeldOut, confusion: np.ndarray, costs: Costs) -> Record:
    """For one row: with the model, and with the cheaper of always yes and always no."""
    yes, shares = part.task.positive, confusion / confusion.sum()
    return costs.model_dump() | {
        "model": costs.false_positive * shares[1 - yes, yes] + costs.false_negative * shares[yes, 1 - yes],
        "constant": min(
            costs.false_positive * shares[1 - yes].sum(), costs.false_negative * shares[yes].sum()
        ),
    }


def _calibration(part: HeldOut, prediction: np.ndarray) -> Record:
    stated, observed, _ = metrics.reliability(part.task, part.y, prediction, part.weight)
    return {
        "predicted": stated,
        "observed": observed,
        "log_loss": part.score("log_loss", prediction),
        "brier": part.score("brier", prediction),
        "calibration_error": metrics.calibration_error(part.task, part.y, prediction, part.weight),
    }
