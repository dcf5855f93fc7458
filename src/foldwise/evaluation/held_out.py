"""Predictions of rows that their models never saw: the out-of-fold rows, and the test rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.task import Task
from foldwise.evaluation.bootstrap import Estimate, paired_difference
from foldwise.features.rows import pick
from foldwise.features.training_set import row_weights
from foldwise.inference.model import Model
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.selection.selector import Validation
from foldwise.splitting.plan import Plan

_BY_ROW = ("rows", "y", "weight", "groups", "uncalibrated", "prediction", "decided")


@dataclass(frozen=True)
class HeldOut:
    name: Literal["cv", "test"]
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
    table_times: np.ndarray | None  # for each row of the table, with split.time

    @property
    def times(self) -> np.ndarray | None:
        return pick(self.table_times, self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: np.ndarray) -> HeldOut:
        return replace(self, **{name: getattr(self, name)[kept] for name in _BY_ROW})

    def score(self, name: str, prediction: np.ndarray | None = None, threshold: float = 0.5) -> float:
        """Of the model, or of other predictions of these rows."""
        if prediction is None:
            prediction = self.answers(name)
        return metrics.score(name, self.task, self.y, prediction, self.weight, threshold)

    def scores(self) -> dict[str, float]:
        values = {name: self.score(name) for name in metrics.reported_metrics(self.task)}
        return {name: value for name, value in values.items() if np.isfinite(value)}

    def answers(self, name: str) -> np.ndarray:
        """What a metric judges. A label metric takes the decisions, as each fold has its own threshold."""
        is_label = metrics.METRICS[name].kind == "label"
        return np.eye(self.task.width, dtype=np.float32)[self.decided] if is_label else self.prediction

    def gain(
        self, name: str, first: np.ndarray, second: np.ndarray, thresholds: tuple[float, float] = (0.5, 0.5)
    ) -> Estimate:
        """By how much `first` is better than `second`."""
        return paired_difference(
            name,
            self.task,
            self.y,
            first,
            second,
            self.weight,
            self.groups,
            self.seed,
            thresholds,
            self.times,
        )


def hold_out(table: Table, plan: Plan, model: Model, validation: Validation, seed: int) -> list[HeldOut]:
    """The out-of-fold rows, then the test rows if there are any. The last part is the one to be judged by."""
    y, task, threshold = encode_target(table.frame, table.schema), model.task, model.postprocessor.threshold

    def part(name: Literal["cv", "test"], rows: np.ndarray, raw: np.ndarray, final: np.ndarray) -> HeldOut:
        weight = metrics.weights_or_ones(row_weights(table, rows), len(rows))
        groups, decided = plan.groups[rows], metrics.decide(task, final, threshold)
        return HeldOut(
            name, task, threshold, seed, rows, y[rows], weight, groups, raw, final, decided, plan.times
        )

    cv = part("cv", plan.train[validation.rows], validation.uncalibrated, validation.prediction)
    if validation.decided is not None:
        cv = replace(cv, decided=validation.decided)
    blended = model.blended(model.encoder.encode(table.frame.iloc[plan.test]))
    test = part("test", plan.test, blended, model.postprocessor.apply(blended)) if len(plan.test) else None
    return [cv, test] if test is not None and test.weight.any() else [cv]


def prediction_table(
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
        answers.loc[parts[0].rows, ["lower", "upper"]] = np.clip(bounds, *model.postprocessor.clip).T
    names = np.array([*map(str, range(folds.max() + 1)), "test"], dtype=object)
    fold = names[np.pad(folds, (0, len(rows) - len(folds)), constant_values=-1)]
    target = table.schema.target.name
    for name, values in (("row", rows), ("fold", fold), (target, typed[target].array)):
        while name in answers:
            name += "_"
        answers.insert(answers.columns.get_loc("prediction"), name, values)
    return answers.sort_index()
