"""The arithmetic behind the page's tables and bars, so that the templates only lay out."""

import math
from typing import NamedTuple

import numpy as np

from foldwise.core.wording import amount, number
from foldwise.evaluation.results import Estimate, Evaluation, FamilyScore, FeatureOverview, Threshold
from foldwise.inspection.results import Inspection

MOST_CLASSES = 30
_MOST_MISTAKES = 8
# The rates that the tables of protected groups show: first of the decisions, then of the calibration.
GROUP_RATES = {
    "binary": (
        ["selection_rate", "false_positive_rate", "false_negative_rate", "precision"],
        ["error_rate", "predicted", "observed", "bias"],
    ),
    "multiclass": (["error_rate", "predicted", "observed", "bias"],),
    "regression": (["mae", "coverage"], ["predicted", "observed", "bias"]),
}


class Cell(NamedTuple):
    """Of the confusion matrix."""

    actual: int
    decided: int
    rows: int
    share: float  # of the actual class


def positions(*values: float) -> list[float | None]:
    """Each value's place between the lowest and the highest, as a percentage."""
    known = list(filter(math.isfinite, values))
    low, high = min(known, default=0), max(known, default=0)
    return [round(100 * (v - low) / (high - low or 1), 2) if math.isfinite(v) else None for v in values]


def family_bars(families: list[FamilyScore]) -> list[list[float | None]]:
    """For each family, the places of its interval and distance behind the best, and of zero, on one scale."""
    ends = [(family.behind.low, family.behind.value, family.behind.high) for family in families]
    zero, *places = positions(0, *np.ravel(ends).tolist())
    return [[*places[3 * at : 3 * at + 3], zero] for at in range(len(families))]


def confusion(matrix: list[list[float]]) -> dict[int, list[Cell]]:
    """For each of the largest classes, a cell for each of those. A class with too few rows has no cells."""
    sizes = np.sum(matrix, axis=1)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES]).tolist()
    return {row: [_cell(matrix, row, at) for at in shown if sizes[row] > 0] for row in shown}


def mistakes(matrix: list[list[float]]) -> list[Cell]:
    """The commonest first."""
    wrong = np.nan_to_num(matrix) * (1 - np.eye(len(matrix)))
    worst = np.argsort(-wrong.ravel(), kind="stable")[:_MOST_MISTAKES].tolist()
    return [_cell(matrix, *divmod(at, len(matrix))) for at in worst if wrong.flat[at]]


def chosen_row(rows: list[Threshold], threshold: float) -> int:
    return min(range(len(rows)), key=lambda at: abs(rows[at].threshold - threshold))


def ranked_features(found: Evaluation, inspection: Inspection) -> list[FeatureOverview]:
    """The most important first."""
    places = {each.column: at for at, each in enumerate(inspection.importance.columns)}
    return sorted(found.data.features, key=lambda feature: places.get(feature.name, len(places)))


def likeliest(prediction: list[float], found: Evaluation) -> int:
    """The output that a branch of the tree is described by."""
    return int(np.argmax(prediction)) if found.positive is None else found.positive


def rate(value: float, name: str, found: Evaluation) -> str:
    """One of a segment's rates: a loss, an amount of the target, or a share."""
    if name == "loss" or (found.regression and name != "coverage"):
        return number(value, 3)
    return f"{value:z.1%}" if math.isfinite(value) else "n/a"


def rate_bounds(estimate: Estimate, name: str, found: Evaluation) -> str:
    if math.isnan(estimate.low):
        return "no interval"
    return f"{rate(estimate.low, name, found)} to {rate(estimate.high, name, found)}"


def setting(value: object) -> str:
    """A hyperparameter, to read rather than to paste."""
    if isinstance(value, float):
        return amount(float(f"{value:.3g}"))
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _cell(matrix: list[list[float]], actual: int, decided: int) -> Cell:
    return Cell(
        actual, decided, round(matrix[actual][decided]), matrix[actual][decided] / sum(matrix[actual])
    )
