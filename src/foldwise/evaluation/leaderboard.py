"""The trials, ranked, and the families, compared pair by pair on the same rows."""

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.cores import side_by_side
from foldwise.core.params import Params
from foldwise.core.task import Task
from foldwise.evaluation.bootstrap import Estimate
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.plain import Record
from foldwise.features.rows import TrainingSet
from foldwise.inference.model import Model
from foldwise.selection.selector import Validation
from foldwise.selection.threshold import choose_threshold
from foldwise.tuning.trial import Curve, Search, Trial


def as_score(task: Task, loss: float | None) -> float | None:
    """From `metrics.loss` back to the metric as people know it."""
    return -loss if loss is not None and metrics.METRICS[task.metric].higher_is_better else loss


def trial_scores(trial: Trial, training: TrainingSet, params: Params) -> dict[str, float]:
    """Out-of-fold scores under the metric keys. Only a complete trial has any."""
    if trial.status != "complete":
        return {}
    task, (y, weight) = training.rows.task, training.truth()
    threshold = choose_threshold(task, y, trial.out_of_fold, weight, params.model)
    scores = metrics.scores(task, y, trial.out_of_fold, weight, threshold)
    return scores | {task.metric: as_score(task, trial.loss) or 0.0}


def rank_trials(searches: list[Search], training: TrainingSet, model: Model, params: Params) -> list[Record]:
    """Best first. Raced-out and failed trials come last, without a rank."""
    task, weights = training.rows.task, {member.name: member.weight for member in model.members}
    trials = [trial for search in searches for trial in search.trials]
    trials.sort(key=lambda trial: (trial.status != "complete", trial.status == "failed", trial.loss or 0.0))
    scores = side_by_side(lambda trial: trial_scores(trial, training, params), trials, params.compute.cores)
    return [
        {
            "rank": at + 1 if trial.status == "complete" else None,
            "trial": trial.name,
            "family": trial.family,
            "status": trial.status,
            "scores": scores[at],
            "pilot_score": as_score(task, trial.pilot_loss),
            "ensemble_weight": weights.get(trial.name, 0.0),
            "work": trial.work,
            "best_round": trial.rounds or None,
            "error": trial.error,
            "settings": trial.settings,
        }
        for at, trial in enumerate(trials)
    ]


def leaderboard_table(trials: list[Record]) -> pd.DataFrame:
    rows = []
    for trial in trials:
        row: Record = {}
        for key, value in trial.items():
            if key == "settings":
                own = {*trial, *metrics.METRICS}
                row |= {f"param_{name}" if name in own else name: each for name, each in value.items()}
            else:
                row |= value if key == "scores" else {key: value}
        rows.append(row)
    return pd.DataFrame(rows, dtype=object)  # whole numbers stay whole beside blanks


def compare_families(
    searches: list[Search], validation: Validation, cv: HeldOut, model: Model, params: Params
) -> list[Record]:
    """Best first. A family's predictions are cross-fitted, so having more trials earns it no luck."""
    task, predictions = cv.task, validation.families
    thresholds = {name: _threshold(cv, each, params) for name, each in predictions.items()}
    scores = {name: cv.score(task.metric, each, thresholds[name]) for name, each in predictions.items()}
    ranked = sorted(
        (search for search in searches if search.family in scores),
        key=lambda search: np.nan_to_num(as_score(task, scores[search.family]) or 0.0, nan=np.inf),
    )
    best = ranked[0].family

    def describe(search: Search) -> Record:
        name, trial = search.family, search.best
        behind = Estimate(0.0, 0.0, 0.0)
        if name != best:
            pair = (thresholds[best], thresholds[name])
            behind = cv.gain(task.metric, predictions[best], predictions[name], pair)
        out_of_bag = [each for each in search.complete if each.out_of_bag_loss is not None]
        bagged = min(out_of_bag, key=lambda each: each.loss or 0.0, default=None)
        return {
            "family": name,
            "score": scores[name],
            "behind": behind,
            "is_tied": not behind.low > 0,
            "trials": len(search.trials),
            "work": sum(each.work for each in search.trials),
            "ensemble_weight": sum(member.weight for member in model.members if member.family == name),
            "best_trial": trial.name,
            "best_round": trial.rounds or None,
            "validation_curve": _curve(task, trial.curve),
            "training_curve": _curve(task, search.training_curve),
            "out_of_bag": bagged and {"trial": bagged.name, "score": as_score(task, bagged.out_of_bag_loss)},
            "space": search.space,
        }

    return side_by_side(describe, ranked, params.compute.cores)


def ensemble_gain(validation: Validation, cv: HeldOut, params: Params) -> Record:
    """Over the best single trial, both before calibration."""
    name, blend, single = cv.task.metric, validation.uncalibrated, validation.single
    thresholds = (_threshold(cv, blend, params), _threshold(cv, single, params))
    return {
        "score": cv.score(name, blend, thresholds[0]),
        "single": cv.score(name, single, thresholds[1]),
        "gain": cv.gain(name, blend, single, thresholds),
    }


def _threshold(cv: HeldOut, prediction: np.ndarray, params: Params) -> float:
    return choose_threshold(cv.task, cv.y, prediction, cv.weight, params.model)


def _curve(task: Task, curve: Curve) -> Record:
    return {"rounds": curve.rounds, "scores": [as_score(task, loss) for loss in curve.losses]}
