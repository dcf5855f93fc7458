"""The promotion gate: two models compared row by row, on rows that neither has learnt from.

A new model passes when the rows show that it is at most a little worse than the champion, which is a test
of non-inferiority. Rows that are too few to show this are no reason to promote.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task
from foldwise.core.wording import number
from foldwise.evaluation.bootstrap import Estimate, paired_difference
from foldwise.features.rows import pick
from foldwise.inference.fingerprints import fingerprints
from foldwise.inference.model import Model
from foldwise.monitoring.outcomes import known_outcomes
from foldwise.schema.conform import conform

FEWEST_ROWS = 50  # for a decision: with fewer, the interval itself cannot be trusted
_FEWEST_SCORED = 10  # for any interval at all; a decision needs as many outside the commonest class
_MARGIN_BOUNDS = (0.02, 0.2)  # as shares of the champion's error
_NATURAL_REPEATS = 5  # training rows for each distinct row


class TypedRows(NamedTuple):
    """The same rows as each model types them, with their split groups and times."""

    current: pd.DataFrame
    champion: pd.DataFrame
    groups: np.ndarray
    times: np.ndarray | None


@dataclass(frozen=True)
class PairedRows:
    """Rows with a target that are new to both models, and what each model predicts for them."""

    task: Task  # the current model's, with the classes of both
    frame: pd.DataFrame  # as the current model types it
    y: np.ndarray  # (rows,), like the weights, groups and times
    weight: np.ndarray
    current: np.ndarray  # (rows, task.width), like the champion's
    champion: np.ndarray
    thresholds: tuple[float, float]  # the current model's, then the champion's
    groups: np.ndarray
    times: np.ndarray | None
    seen_rows: int  # left out, because a model has learnt from them
    champion_frame: pd.DataFrame

    def score(self, prediction: np.ndarray, threshold: float = 0.5) -> float:
        return metrics.score(self.task.metric, self.task, self.y, prediction, self.weight, threshold)


@dataclass(frozen=True)
class Verdict:
    metric: str
    rows: int
    seen_rows: int
    current: float
    champion: float
    gain: Estimate
    margin: float  # the largest loss against the champion that still passes
    needed_rows: int | None  # about how many rows a decision needs, if these are too few

    @property
    def is_worse(self) -> bool:
        return self.gain.high < 0

    def __str__(self) -> str:
        if self.is_worse:
            verdict = "the current model is clearly worse"
        elif self.needed_rows:
            verdict = "these rows are too few to tell"
        elif self.gain.low > 0:
            verdict = "the current model is clearly better"
        else:
            verdict = f"the current model is not clearly different, and loses less than {self.margin:.3g}"
        return (
            f"On {self.rows:,} rows, leaving out {self.seen_rows:,} whose features match a training row:\n"
            f"  {self.metric}: current {number(self.current)}, champion {number(self.champion)}\n"
            f"  gain {self.gain.value:+.3g} (95% interval {self.gain.low:+.3g} to {self.gain.high:+.3g})\n"
            f"Verdict: {verdict}."
        )


def shared_task(current: Model, champion: Model) -> Task:
    """A multiclass target may gain or lose a class. Any other change makes the scores incomparable."""

    def aim(model: Model) -> str:
        task, name = model.task, model.schema.target.name
        if task.kind == "binary":
            return f"{name!r} as {task.classes[task.positive]!r} or {task.classes[1 - task.positive]!r}"
        return f"{name!r} ({task.kind})"

    if aim(current) != aim(champion):
        raise FoldwiseError(f"One model predicts {aim(current)}, and the other {aim(champion)}.")
    return replace(
        current.task, classes=tuple(dict.fromkeys([*current.task.classes, *champion.task.classes]))
    )


def has_seen(model: Model, typed: pd.DataFrame) -> np.ndarray:
    """A mask of the rows whose features match those of a row that the model has learnt from."""
    return np.isin(fingerprints(model.encoder.encode(typed)), model.seen)


def has_learnt_only(model: Model, rows: pd.DataFrame) -> bool:
    """Whether these rows, which need not be typed, are the very ones that the model has learnt from."""
    if len(rows) != len(model.seen):
        return False
    try:
        typed = conform(rows, model.schema).frame
    except FoldwiseError:
        return False
    return np.array_equal(np.sort(fingerprints(model.encoder.encode(typed))), model.seen)


def recognises_rows(model: Model) -> bool:
    """False when the features allow so few distinct rows that a match means nothing."""
    return len(model.seen) < _NATURAL_REPEATS * len(np.unique(model.seen))


def pair_rows(current: Model, champion: Model, typed: TypedRows, is_seen: np.ndarray) -> PairedRows:
    """Predict with both models the rows that have a target and a weight, and that `is_seen` does not mark."""
    task = shared_task(current, champion)
    rows, y, weight, _ = known_outcomes(typed.current, replace(current.schema, classes=task.classes))
    is_new = ~is_seen[rows]
    rows = rows[is_new]
    return PairedRows(
        task,
        frame=typed.current.iloc[rows],
        y=y[is_new],
        weight=weight[is_new],
        current=_predict(current, typed.current.iloc[rows], task),
        champion=_predict(champion, typed.champion.iloc[rows], task),
        thresholds=(current.postprocessor.threshold, champion.postprocessor.threshold),
        groups=typed.groups[rows],
        times=pick(typed.times, rows),
        seen_rows=int((~is_new).sum()),
        champion_frame=typed.champion.iloc[rows],
    )


def judge(paired: PairedRows) -> Verdict:
    """Compare the two models by the current model's metric."""
    task, rows = paired.task, len(paired.y)
    if rows < _FEWEST_SCORED:
        raise FoldwiseError(
            f"The comparison has {rows or 'no'} rows with a target that neither model was trained on, and "
            f"needs at least {FEWEST_ROWS} rows. Pass newer rows with --on FILE."
        )
    gain = paired_difference(
        task.metric, task, paired.y, paired.current, paired.champion, paired.weight, paired.groups, 0,
        paired.thresholds, paired.times,
    )  # fmt: skip
    if math.isnan(gain.high):
        raise FoldwiseError(
            f"These rows cannot compare the models by {task.metric}: they hold one class or one group. A "
            f"comparison needs at least {FEWEST_ROWS} rows, of several. Pass other rows with --on FILE."
        )
    current = paired.score(paired.current, paired.thresholds[0])
    champion = paired.score(paired.champion, paired.thresholds[1])
    margin = _margin(paired, champion)
    needed = _needed_rows(paired, gain, margin)
    return Verdict(task.metric, rows, paired.seen_rows, current, champion, gain, margin, needed)


def _predict(model: Model, typed: pd.DataFrame, task: Task) -> np.ndarray:
    """A class that the model lacks has no probability."""
    values = np.zeros((len(typed), task.width))
    values[:, [task.classes.index(label) for label in model.task.classes] or [0]] = model.values(typed)
    return values


def _margin(paired: PairedRows, champion: float) -> float:
    """Half of the champion's lead over a constant prediction, so that a model of noise cannot pass."""
    y = paired.y[:, None]
    truth = y if paired.task.is_regression else (y == np.arange(paired.task.width)).astype(np.float64)
    constant = np.broadcast_to(np.average(truth, axis=0, weights=paired.weight), truth.shape)
    best = paired.score(truth)
    error = abs(champion - best)
    lead = abs(paired.score(constant) - best) - error
    return float(np.clip(lead / 2, *np.multiply(_MARGIN_BOUNDS, error)))


def _needed_rows(paired: PairedRows, gain: Estimate, margin: float) -> int | None:
    """An interval narrows with the root of the rows, until it clears either the margin or zero."""
    rows = len(paired.y)
    needed = float(FEWEST_ROWS)
    if not paired.task.is_regression:
        others = rows - int(np.bincount(paired.y.astype(np.intp)).max())
        needed = max(needed, rows * _FEWEST_SCORED / max(others, 1))
    if gain.low < -margin and gain.high >= 0:
        room = max(gain.value + margin, -gain.value) or gain.high
        needed = max(needed, rows + 1, rows * ((gain.high - gain.value) / room) ** 2)
    if needed <= rows:
        return None
    step = 10 ** (len(str(int(needed))) - 2)
    return math.ceil(needed / step) * step
