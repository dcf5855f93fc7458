"""Predictions of rows that their models never saw: the out-of-fold rows, and the test rows."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.task import Task
from foldwise.evaluation.bootstrap import intervals, paired_difference
from foldwise.evaluation.results import Comparison, Estimate, Side, Standing
from foldwise.features.rows import pick
from foldwise.features.training_set import row_weights
from foldwise.inference.model import Model
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.selection.selector import Validation
from foldwise.splitting.plan import Plan

_BY_ROW = ("rows", "y", "weight", "groups", "uncalibrated", "prediction", "decided", "bounds")
_FAR_BEHIND = 1.5  # times the other's error, from which a score is no tie


@dataclass(frozen=True)
class HeldOut:
    """Each array has an entry for each of the rows. Predictions are (rows, width)."""

    name: Side
    task: Task
    threshold: float
    seed: int
    rows: np.ndarray  # of the table
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    uncalibrated: np.ndarray
    prediction: np.ndarray
    decided: np.ndarray  # class indices, which mean nothing in regression
    bounds: np.ndarray  # (rows, 2): `lower` and `upper`, which mean nothing in classification
    table_times: np.ndarray | None  # for each row of the table, with split.time

    @property
    def times(self) -> np.ndarray | None:
        return pick(self.table_times, self.rows)

    @property
    def counts(self) -> np.ndarray:
        """The weights, scaled so that they add up to the number of rows."""
        return self.weight / self.weight.mean()

    @property
    def is_covered(self) -> np.ndarray:
        return (self.bounds[:, 0] <= self.y) & (self.y <= self.bounds[:, 1])

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: np.ndarray | slice) -> HeldOut:
        return replace(self, **{name: getattr(self, name)[kept] for name in _BY_ROW})

    def score(self, name: str, prediction: np.ndarray | None = None, threshold: float = 0.5) -> float:
        """Of the model, or of other predictions of these rows."""
        if prediction is None:
            prediction = self.answers(name)
        return metrics.score(name, self.task, self.y, prediction, self.weight, threshold)

    def answers(self, name: str) -> np.ndarray:
        """What a metric judges. A label metric takes the decisions, as each fold has its own threshold."""
        is_label = metrics.describe(name, self.task).kind == "label"
        return _one_hot(self.decided, self.task) if is_label else self.prediction

    def estimates(self) -> dict[str, Estimate]:
        """Every metric, with its interval."""
        found = intervals(
            self.task,
            self.y,
            self.prediction,
            self.weight,
            self.groups,
            self.threshold,
            self.seed,
            self.times,
        )
        for name, estimate in found.items():
            if (
                metrics.describe(name, self.task).kind == "label"
            ):  # out of fold, each block has its own threshold
                value = self.score(name)
                found[name] = Estimate(value, min(estimate.low, value), max(estimate.high, value))
        return found

    def compare(self, name: str, ours: np.ndarray, theirs: np.ndarray, threshold: float = 0.5) -> Comparison:
        """Two sets of predictions of these rows. `threshold` turns `theirs` into labels."""
        gain = paired_difference(
            name, self.task, self.y, ours, theirs, self.weight, self.groups, self.seed, (0.5, threshold),
            self.times,
        )  # fmt: skip
        score, rival = self.score(name, ours), self.score(name, theirs, threshold)
        return Comparison(score, rival, gain, self._standing(name, score, rival, gain))

    def _standing(self, name: str, score: float, rival: float, gain: Estimate) -> Standing:
        """A few huge errors widen an interval until it holds zero, so a tie must also be close."""
        if gain.low > 0 or gain.high < 0:
            return "better" if gain.low > 0 else "worse"
        right = self.y[:, None] if self.task.is_regression else _one_hot(self.y, self.task)
        errors = np.abs(np.array([score, rival]) - self.score(name, right))
        if errors.max() > _FAR_BEHIND * errors.min():
            return "seems better" if gain.value > 0 else "seems worse"
        return "tied"


def hold_out(
    table: Table, plan: Plan, model: Model, validation: Validation, seed: int
) -> tuple[HeldOut, list[HeldOut], pd.DataFrame]:
    """The rows of `validation` as they are, the parts to report on, and the table of predictions.

    The parts hold only rows that carry weight: those out of fold, then the test rows if there are enough.
    """
    y, task, threshold = encode_target(table.frame, table.schema), model.task, model.postprocessor.threshold

    def part(name: Side, rows: np.ndarray, raw: np.ndarray, final: np.ndarray) -> HeldOut:
        weight = metrics.weights_or_ones(row_weights(table, rows), len(rows))
        decided, bounds = metrics.decide(task, final, threshold), np.zeros((len(rows), 2))
        return HeldOut(
            name, task, threshold, seed, rows, y[rows], weight, plan.groups[rows], raw, final, decided,
            bounds, plan.times,
        )  # fmt: skip

    parts = [part("cv", plan.train[validation.rows], validation.uncalibrated, validation.prediction)]
    if validation.decided is not None:
        parts = [replace(parts[0], decided=validation.decided)]
    if len(plan.test):
        blended = model.blended(model.encoder.encode(table.take(plan.test)))
        parts.append(part("test", plan.test, blended, model.postprocessor.apply(blended)))
    predictions = _prediction_table(table, model, parts, validation)
    if task.is_regression:
        parts = [replace(p, bounds=predictions.loc[p.rows, ["lower", "upper"]].to_numpy()) for p in parts]
    cv, *test = (each if each.weight.all() else each.take(each.weight > 0) for each in parts)
    return parts[0], [cv, *(each for each in test if len(each) >= FEWEST_ROWS)], predictions


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _one_hot(classes: np.ndarray, task: Task) -> np.ndarray:
    return np.eye(task.width, dtype=np.float32)[classes.astype(np.intp)]


def _prediction_table(
    table: Table, model: Model, parts: list[HeldOut], validation: Validation
) -> pd.DataFrame:
    """The held-out rows in the table's order, indexed by their positions in it."""
    rows = np.concatenate([part.rows for part in parts])
    typed, folds = table.frame.iloc[rows], validation.folds
    answers = model.table(typed, np.concatenate([part.prediction for part in parts]))
    if not model.task.is_regression:
        answers["prediction"] = model.classes_[np.concatenate([part.decided for part in parts])]
    if model.uncertainty is not None and validation.spread is not None:
        # The model's own spreads were learnt from the errors of these rows.
        bounds = model.uncertainty.intervals.bounds(validation.prediction[:, 0], validation.spread)
        columns = dict(zip(("lower", "upper"), bounds, strict=True))
        if quantiles := model.uncertainty.quantiles:
            columns |= quantiles.columns(validation.prediction[:, 0], validation.spread)
        answers.loc[parts[0].rows, list(columns)] = np.clip([*columns.values()], *model.postprocessor.clip).T
    names = np.array([*map(str, range(folds.max() + 1)), "test"], dtype=object)
    fold = names[np.pad(folds, (0, len(rows) - len(folds)), constant_values=-1)]
    target = table.schema.target.name
    for name, values in (("row", rows), ("fold", fold), (target, typed[target].array)):
        answers.insert(answers.columns.get_loc("prediction"), unused_name(name, answers), values)
    return answers.sort_index()
