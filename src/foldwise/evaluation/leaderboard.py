"""The trials, ranked, and the families, compared pair by pair on the same rows."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.cores import side_by_side
from foldwise.core.params import Params
from foldwise.core.task import Task
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.plain import Record, plain
from foldwise.evaluation.results import (
    GLASS_BOX,
    Comparison,
    Estimate,
    FamilyScore,
    LearningCurve,
    TrialScore,
)
from foldwise.features.rows import TrainingSet
from foldwise.inference.model import Model
from foldwise.selection.calibration import fit_calibrator
from foldwise.selection.selector import Validation
from foldwise.selection.threshold import choose_threshold
from foldwise.tuning.trial import Curve, Search, Trial

_MOST_CALIBRATION_ROWS = 20_000


class Leaderboard:
    """Scores out-of-fold predictions. Their labels are those that they would give if they were shipped."""

    def __init__(self, searches: list[Search], model: Model, params: Params) -> None:
        self._searches, self._model, self._params, self._task = searches, model, params, model.task

    def trials(self, training: TrainingSet) -> list[TrialScore]:
        """Best first. Raced-out and failed trials come last, without a rank."""
        task, (y, weight) = self._task, training.truth()
        weights = {member.name: member.weight for member in self._model.members}

        def describe(trial: Trial) -> TrialScore:
            scores = self._scores(y, trial.out_of_fold, weight) if trial.status == "complete" else {}
            return TrialScore(
                rank=None,
                trial=trial.name,
                family=trial.family,
                status=trial.status,
                scores=scores,
                pilot_score=_signed(task, trial.pilot_loss),
                ensemble_weight=weights.get(trial.name, 0.0),
                work=trial.work,
                best_round=trial.rounds or None,
                error=trial.error and trial.error.partition(":")[0],
                settings=trial.settings,
            )

        trials = [trial for search in self._searches for trial in search.trials]
        rows = side_by_side(describe, trials, self._params.compute.cores)
        rows.sort(key=lambda row: (row.status, self._order(row.scores.get(task.metric))))
        rows.sort(key=lambda row: row.status == "failed")
        return [replace(row, rank=at) if row.status == "complete" else row for at, row in enumerate(rows, 1)]

    def families(self, validation: Validation, cv: HeldOut) -> list[FamilyScore]:
        """Best first. A family's predictions are cross-fitted, so having more trials earns it no luck."""
        task = self._task
        answers = {name: self._answers(cv, each) for name, each in validation.families.items()}
        scores = {name: cv.score(task.metric, each) for name, each in answers.items()}
        ranked = [search for search in self._searches if search.family in scores]
        ranked.sort(key=lambda search: self._order(scores[search.family]))
        best = ranked[0].family

        def describe(search: Search) -> FamilyScore:
            name, trial = search.family, search.best
            against = Comparison(scores[name], scores[name], Estimate(0.0, 0.0, 0.0), "tied")
            if name != best:
                against = cv.compare(task.metric, answers[name], answers[best])
            gain, members = against.gain, self._model.members
            return FamilyScore(
                family=name,
                score=scores[name],
                behind=Estimate(0 - gain.value, 0 - gain.high, 0 - gain.low),
                standing=against.standing,
                is_tied=against.standing == "tied",
                trials=len(search.trials),
                work=sum(each.work for each in search.trials),
                ensemble_weight=sum(member.weight for member in members if member.family == name),
                best_trial=trial.name,
                best_round=trial.rounds or None,
                validation_curve=_curve(task, trial.curve),
                training_curve=_curve(task, search.training_curve),
                out_of_bag=_signed(task, _out_of_bag_loss(search)),
                space=search.space,
            )

        return side_by_side(describe, ranked, self._params.compute.cores)

    def ensemble(self, validation: Validation, cv: HeldOut) -> Comparison | None:
        """The ensemble against the best single trial, both cross-fitted."""
        if len(self._model.members) == 1:
            return None
        blend, single = (self._answers(cv, each) for each in (validation.uncalibrated, validation.single))
        return cv.compare(self._task.metric, blend, single)

    def glass_box(self, validation: Validation, cv: HeldOut) -> Comparison | None:
        """The additive family against the model."""
        if GLASS_BOX not in validation.families:
            return None
        name = self._task.metric
        return cv.compare(name, self._answers(cv, validation.families[GLASS_BOX]), cv.answers(name))

    def _order(self, score: float | None) -> float:
        return float(np.nan_to_num(_signed(self._task, score), nan=np.inf))

    def _scores(self, y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None) -> dict[str, float]:
        task, scores = self._task, {}
        labels = None if task.is_regression else self._labels(y, prediction, weight)
        for name in metrics.reported_metrics(task):
            is_label = labels is not None and metrics.describe(name, task).kind == "label"
            scores[name] = metrics.score(name, task, y, labels if is_label else prediction, weight)  # type: ignore[arg-type]
        return {name: score for name, score in scores.items() if math.isfinite(score)}

    def _answers(self, cv: HeldOut, prediction: np.ndarray) -> np.ndarray:
        """What the search's metric judges."""
        is_label = metrics.describe(self._task.metric, self._task).kind == "label"
        return self._labels(cv.y, prediction, cv.weight) if is_label else prediction

    def _labels(self, y: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """As probabilities of 0 and 1, after the model's kind of calibration and its rule for a threshold."""
        task, calibrator = self._task, self._model.postprocessor.calibrator
        if task.kind != "binary" or calibrator is None:
            return prediction
        some = slice(None, None, len(y) // _MOST_CALIBRATION_ROWS + 1)
        weights = metrics.weights_or_ones(weight, len(y))
        fitted = fit_calibrator(calibrator.method, task, y[some], prediction[some], weights[some])
        calibrated = fitted.apply(prediction)
        threshold = choose_threshold(task, y, calibrated, weight, self._params.model)
        return np.eye(2, dtype=np.float32)[metrics.decide(task, calibrated, threshold)]


def leaderboard_table(trials: list[TrialScore], searches: list[Search]) -> pd.DataFrame:
    """A row for each trial, with its scores and hyperparameters as columns, and its error in full."""
    rows, errors = [], {trial.name: trial.error for search in searches for trial in search.trials}
    for trial in plain(trials):
        row: Record = {}
        for key, value in trial.items():
            if key == "settings":
                own = {*trial, *trial["scores"], *metrics.METRICS}
                row |= {f"param_{name}" if name in own else name: each for name, each in value.items()}
            else:
                row |= value if key == "scores" else {key: value}
        rows.append(row | {"error": errors[trial["trial"]]})
    return pd.DataFrame(rows, dtype=object).convert_dtypes()  # whole numbers stay whole beside blanks


def _signed(task: Task, value: float | None) -> float:
    """From `metrics.loss` to the metric as people know it, or back."""
    if value is None:
        return math.nan
    return -value if metrics.describe(task.metric, task).higher_is_better else value


def _out_of_bag_loss(search: Search) -> float | None:
    """Of the best trial that has one."""
    bagged = [trial for trial in search.complete if trial.out_of_bag_loss is not None]
    return min(bagged, key=lambda trial: trial.loss or 0.0).out_of_bag_loss if bagged else None


def _curve(task: Task, curve: Curve) -> LearningCurve:
    return LearningCurve(curve.rounds, [_signed(task, loss) for loss in curve.losses])
