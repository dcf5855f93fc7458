"""A segment's rates, each a weighted mean over some of its rows, with a 95% interval.

    loss                 the metric that `row_metric` names
    predicted, observed  the mean prediction and the mean outcome; with many classes, of the likeliest
    bias                 predicted less observed, which for a classifier is its calibration
    mae, coverage        in regression
    error_rate           for a classifier, which with two classes also has
    selection_rate, precision, recall, false_positive_rate and false_negative_rate

The variance is that between split groups, or between stretches of time, so rows that are alike add little.
"""

import math
from functools import partial
from typing import Literal

import numpy as np

from foldwise.core import metrics
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.seeds import generator
from foldwise.core.task import Task
from foldwise.evaluation.bootstrap import student_t, wilson
from foldwise.evaluation.classification import stated_and_true
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.results import Estimate, Segment
from foldwise.evaluation.sampling import Sample

_MOST_CLASSES = 12  # that get rates of their own


def row_metric(task: Task) -> str:
    """A metric that is a mean over rows, and so means the same on any of them."""
    name = {"r2": "rmse", "wape": "mae"}.get(task.metric, task.metric)
    return name if name in metrics.ROW_LOSSES else "rmse" if task.is_regression else "log_loss"


def describe_segment(whole: HeldOut, rows: np.ndarray, value: str, by_class: bool = False) -> Segment:
    part, task = whole.take(rows), whole.task
    means = _Means(part)
    rates = _regression_rates(part, means) if task.is_regression else _class_rates(part, means)
    has_classes = by_class and task.kind == "multiclass" and task.width <= _MOST_CLASSES
    return Segment(
        value=value,
        rows=len(part),
        share=len(part) / len(whole),
        positives=int((part.y == task.positive).sum()) if task.kind == "binary" else None,
        rates=_known({"loss": _loss(part, means)} | rates),
        class_rates=[_known(_decision_rates(part, means, at)) for at in range(task.width * has_classes)],
    )


class _Means:
    def __init__(self, part: HeldOut) -> None:
        self._sample = Sample.of(part.weight, part.groups, part.times)
        self._bundle, _ = self._sample.bundles(generator(part.seed, "segments"))

    def of(
        self,
        values: np.ndarray,
        among: np.ndarray | slice = slice(None),
        kind: Literal["share", "loss", "signed"] = "signed",
        variances: np.ndarray | None = None,
    ) -> Estimate | None:
        """None if too few rows are `among` them. `variances` set a floor under each row's."""
        values, weight, bundle = values[among], self._sample.weight[among], self._bundle[among]
        if len(values) < FEWEST_ROWS:
            return None
        value, weight = metrics.weighted_mean(values, weight), weight / weight.sum()
        if (count := int(np.count_nonzero(np.bincount(bundle)))) < 2:
            return Estimate(value, math.nan, math.nan)
        variance = np.square(np.bincount(bundle, weight * (values - value))).sum() * count / (count - 1)
        floor = 0 if variances is None else (weight**2 * variances).sum()
        margin = student_t(count - 1) * math.sqrt(max(variance, floor))
        if kind == "share":
            groups = 1 / np.square(np.bincount(self._sample.group[among], weight)).sum()
            return Estimate(value, *wilson(value, margin, groups))
        if kind == "loss" and value > 0:  # losses are skewed, and their logarithm's mean less so
            return Estimate(value, value * math.exp(-margin / value), value * math.exp(margin / value))
        return Estimate(value, value - margin, value + margin)


def _known(rates: dict[str, Estimate | None]) -> dict[str, Estimate]:
    return {name: estimate for name, estimate in rates.items() if estimate}


def _loss(part: HeldOut, means: _Means) -> Estimate | None:
    name = row_metric(part.task)
    loss = means.of(metrics.ROW_LOSSES[name](part.task, part.y, part.prediction), kind="loss")
    return Estimate(*np.sqrt([loss.value, loss.low, loss.high])) if loss and name == "rmse" else loss


def _regression_rates(part: HeldOut, means: _Means) -> dict[str, Estimate | None]:
    prediction = part.prediction[:, 0]
    return {
        "predicted": means.of(prediction),
        "observed": means.of(part.y),
        "bias": means.of(prediction - part.y),
        "mae": means.of(np.abs(prediction - part.y), kind="loss"),
        "coverage": means.of(part.is_covered, kind="share"),
    }


def _class_rates(part: HeldOut, means: _Means) -> dict[str, Estimate | None]:
    stated, is_true = stated_and_true(part, part.prediction)
    return {
        "predicted": means.of(stated),
        "observed": means.of(is_true, kind="share"),
        # Without the floor, a small group that happens to hold no positive would seem surely overrated.
        "bias": means.of(stated - is_true, variances=stated * (1 - stated)),
        "error_rate": means.of(part.decided != part.y, kind="share"),
    } | (_decision_rates(part, means, part.task.positive) if part.task.kind == "binary" else {})


def _decision_rates(part: HeldOut, means: _Means, index: int) -> dict[str, Estimate | None]:
    """Of one class against the rest."""
    is_called, is_positive, share = part.decided == index, part.y == index, partial(means.of, kind="share")
    return {
        "selection_rate": share(is_called),
        "precision": share(is_positive, is_called),
        "recall": share(is_called, is_positive),
        "false_positive_rate": share(is_called, ~is_positive),
        "false_negative_rate": share(~is_called, is_positive),
    }
