"""The current model against the champion, pair by pair, on rows that neither has learnt from."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldwise.core import archive, metrics
from foldwise.core.errors import FoldwiseError
from foldwise.core.wording import number
from foldwise.evaluation.bootstrap import Estimate, paired_difference
from foldwise.features.rows import pick
from foldwise.inference.fingerprints import fingerprints
from foldwise.inference.model import Model
from foldwise.monitoring.outcomes import known_outcomes
from foldwise.project import paths
from foldwise.project.table_file import load_table
from foldwise.schema.conform import conform
from foldwise.schema.reading import read_batches
from foldwise.splitting.groups import find_groups
from foldwise.splitting.plan import Plan

_FEWEST_ROWS = 10
_NATURAL_REPEATS = 5  # training rows for each distinct row
_ANYWAY = "`foldwise promote --version N` promotes with no comparison."


class _Rows(NamedTuple):
    """The rows as each model types them, and how they are resampled."""

    ours: pd.DataFrame
    theirs: pd.DataFrame
    groups: np.ndarray
    times: np.ndarray | None


@dataclass(frozen=True)
class Verdict:
    metric: str
    rows: int
    seen_rows: int
    current: float
    champion: float
    gain: Estimate

    @property
    def is_worse(self) -> bool:
        return self.gain.high < 0

    def __str__(self) -> str:
        word = (
            "clearly worse"
            if self.is_worse
            else "clearly better"
            if self.gain.low > 0
            else "not clearly different"
        )
        return (
            f"On {self.rows:,} rows, leaving out {self.seen_rows:,} whose features match a training row:\n"
            f"  {self.metric}: current {number(self.current)}, champion {number(self.champion)}\n"
            f"  gain {self.gain.value:+.3g} (95% interval {self.gain.low:+.3g} to {self.gain.high:+.3g})\n"
            f"Verdict: the current model is {word}."
        )


def compare(current: Model, champion: Model, file: Path | None, time: str | None = None) -> Verdict:
    """By the current model's metric and weights, on the file's rows or else on the test rows."""
    classes = _shared_classes(current, champion)
    ours, theirs, groups, times = (
        _test_rows(current, champion) if file is None else _file_rows(file, current, champion, time)
    )
    rows, y, weight, _ = known_outcomes(ours, replace(current.schema, classes=classes))
    is_new = ~(_has_seen(current, ours, file) | _has_seen(champion, theirs, file))[rows]
    rows, y, weight = rows[is_new], y[is_new], weight[is_new]
    if len(rows) < _FEWEST_ROWS:
        raise FoldwiseError(
            f"{file or 'The test set'} has {len(rows) or 'no'} rows with a target that neither model was "
            f"trained on, and a comparison needs {_FEWEST_ROWS}. The champion stays. "
            "Pass newer rows with --on FILE."
        )
    task = replace(current.task, classes=classes)
    first, second = (
        _predict(current, ours.iloc[rows], classes),
        _predict(champion, theirs.iloc[rows], classes),
    )
    thresholds = current.postprocessor.threshold, champion.postprocessor.threshold
    groups, times = groups[rows], pick(times, rows)
    gain = paired_difference(task.metric, task, y, first, second, weight, groups, 0, thresholds, times)
    if math.isnan(gain.high):
        raise FoldwiseError(
            f"These rows cannot compare the models by {task.metric}: they hold one class or one group. "
            "The champion stays. Pass other rows with --on FILE."
        )
    pairs = zip((first, second), thresholds, strict=True)
    scores = [metrics.score(task.metric, task, y, values, weight, threshold) for values, threshold in pairs]
    return Verdict(task.metric, len(rows), int((~is_new).sum()), scores[0], scores[1], gain)


def _shared_classes(current: Model, champion: Model) -> tuple:
    """A multiclass target may gain or lose a class. Any other change makes the scores incomparable."""

    def aim(model: Model) -> str:
        task, name = model.task, model.schema.target.name
        if task.kind == "binary":
            return f"{name!r} as {task.classes[task.positive]!r} or {task.classes[1 - task.positive]!r}"
        return f"{name!r} ({task.kind})"

    if aim(current) != aim(champion):
        raise FoldwiseError(
            f"The current model predicts {aim(current)}, and the champion {aim(champion)}. {_ANYWAY}"
        )
    return tuple(dict.fromkeys([*current.task.classes, *champion.task.classes]))


def _test_rows(current: Model, champion: Model) -> _Rows:
    plan = archive.load(paths.PLAN, Plan)
    frame = load_table().frame.iloc[plan.test]
    try:
        theirs = conform(frame, champion.schema).frame
    except FoldwiseError as error:
        raise FoldwiseError(
            f"The champion cannot read the test rows. {error}\nPass rows that both can read with --on FILE."
        ) from error
    ours = conform(frame, current.schema).frame
    return _Rows(ours, theirs, plan.groups[plan.test], pick(plan.times, plan.test))


def _file_rows(file: Path, current: Model, champion: Model, time: str | None) -> _Rows:
    # Predicting skips a time column that is no feature. As a group, it is read where the file has it.
    ours, theirs = (
        pd.concat(batch.frame for batch in read_batches(file, schema))
        for schema in (current.schema.recast("time", to="group"), champion.schema)
    )
    if current.schema.target.name not in ours:
        raise FoldwiseError(
            f"{file} lacks the target {current.schema.target.name!r}, which a comparison needs."
        )
    named = [ours[column.name] for column in current.schema.with_role("group") if column.name in ours]
    groups = find_groups(ours[[c.name for c in current.schema.features]], next(iter(named), None))
    return _Rows(ours, theirs, groups, pd.factorize(ours[time], sort=True)[0] if time in ours else None)


def _has_seen(model: Model, typed: pd.DataFrame, file: Path | None) -> np.ndarray:
    if file is not None and len(model.seen) >= _NATURAL_REPEATS * len(np.unique(model.seen)):
        print(f"Too few distinct rows are possible to recognise a model's own, so {file} counts as new.")
        return np.zeros(len(typed), bool)
    return np.isin(fingerprints(model.encoder.encode(typed)), model.seen)


def _predict(model: Model, typed: pd.DataFrame, classes: tuple) -> np.ndarray:
    """A class that the model lacks has no probability."""
    values = np.zeros((len(typed), len(classes) or 1))
    values[:, [classes.index(label) for label in model.task.classes] or [0]] = model.values(typed)
    return values
