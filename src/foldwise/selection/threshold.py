"""The probability from which a row counts as positive."""

import numpy as np

from foldwise.core import ranking
from foldwise.core.errors import FoldwiseError
from foldwise.core.metrics import describe, score_cuts, weighted_mean, weights_or_ones
from foldwise.core.own_metric import best_threshold
from foldwise.core.params import Costs, ModelParams, Top
from foldwise.core.task import Task

_EVIDENCE = 2.0  # standard errors


def check_decision_params(task: Task, model: ModelParams) -> None:
    for key, is_set in {"clip": model.clip != (None, None), "quantiles": bool(model.quantiles)}.items():
        if is_set and not task.is_regression:
            raise FoldwiseError(f"params.yaml: model.{key} is for regression, but this task is {task.kind}.")
    if task.kind != "binary" and model.costs is not None:
        raise FoldwiseError(f"model.costs is for binary targets, but this task is {task.kind}. Remove it.")
    if task.kind != "binary" and model.threshold != "auto":
        raise FoldwiseError(
            f"model.threshold is for binary targets, but this task is {task.kind}. Set it to auto."
        )
    if model.costs is not None and model.threshold != "auto":
        raise FoldwiseError("model.costs and model.threshold both set the threshold. Remove one.")


def choose_threshold(
    task: Task, y: np.ndarray, p: np.ndarray, weight: np.ndarray | None, model: ModelParams
) -> float:
    """Tune on out-of-fold probabilities, for the costs or else for a label metric.

    With calibrated probabilities the best threshold is the one at which a yes and a no are worth the same.
    The cut that did best on these rows is noisier, so it is taken only where it did clearly better.
    """
    check_decision_params(task, model)
    if isinstance(model.threshold, Top):
        return _cut_at_share(p[:, task.positive], weights_or_ones(weight, len(y)), model.threshold.top)
    if model.threshold != "auto":
        return model.threshold
    if task.kind != "binary" or (model.costs is None and describe(task.metric, task).kind != "label"):
        return 0.5
    is_positive, weight = y == task.positive, weights_or_ones(weight, len(y))
    stated = p[:, task.positive].astype(np.float64)
    prevalence = weighted_mean(is_positive.astype(np.float64), weight)
    if not 0 < prevalence < 1:
        return 0.5 if model.costs is None else _cost_share(model.costs)
    if model.costs is None and task.own_metric:
        return best_threshold(task, y, stated, weight)
    cuts = ranking.cuts(is_positive, stated, weight)
    even = _break_even(task.metric, cuts, prevalence) if model.costs is None else _cost_share(model.costs)
    best = _best_cut(cuts, even)
    changed = ((stated >= best).astype(np.float64) - (stated >= even)) * weight
    noise = np.sqrt(np.square(changed).sum() * even * (1 - even))
    return best if (changed * (is_positive - even)).sum() > _EVIDENCE * noise else even


def _cut_at_share(stated: np.ndarray, weight: np.ndarray, share: float) -> float:
    """The probability that this share of the rows reaches."""
    return -float(np.quantile(-stated.astype(np.float64), share, weights=weight, method="inverted_cdf"))


def _cost_share(costs: Costs) -> float:
    return costs.false_positive / (costs.false_positive + costs.false_negative)


def _break_even(metric: str, cuts: ranking.Cuts, prevalence: float) -> float:
    """The chance of being positive at which calling a row positive leaves the metric as it is."""
    if metric == "f1":
        return float(score_cuts(metric, cuts).max() / 2)
    return prevalence if metric == "balanced_accuracy" else 0.5


def _best_cut(cuts: ranking.Cuts, even: float) -> float:
    """Halfway between the scores on either side of the most profitable cut."""
    best = np.argmax((1 - even) * cuts.true_positives - even * cuts.false_positives)
    edges = np.concatenate([[1], cuts.thresholds[1:], [0]])
    return float((edges[best] + edges[best + 1]) / 2)
