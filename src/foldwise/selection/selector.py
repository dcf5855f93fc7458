"""Choosing rounds, weights, calibration and threshold, and scoring those choices honestly.

The choices are made once on all out-of-fold rows, for the model. For the `cv` scores they are made again
without each block of rows, and applied to that block: no row helps to choose what scores it.
With time order, only earlier rows choose for a block.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.core import metrics
from foldwise.core.params import ModelParams
from foldwise.core.seeds import generator
from foldwise.core.stored import stored
from foldwise.core.task import CalibrationMethod
from foldwise.features.rows import Rows, TrainingSet, pick
from foldwise.inference.member import Member
from foldwise.inference.model import Postprocessor
from foldwise.selection import ensemble
from foldwise.selection.calibration import choose_calibration, fit_calibrator
from foldwise.selection.domain import target_domain
from foldwise.selection.threshold import choose_threshold
from foldwise.tuning.trial import Trial

_MOST_BLOCKS = 5
_MOST_ROWS = 60_000


@stored("validation")
@dataclass(frozen=True)
class Validation:
    """Cross-fitted predictions, (rows, width), of the training rows that some fold scores."""

    rows: np.ndarray  # positions among the training rows
    folds: np.ndarray  # in the first repeat
    uncalibrated: np.ndarray
    prediction: np.ndarray
    decided: np.ndarray | None  # class indices
    scores: dict[str, float]
    single: np.ndarray  # of the best single trial, uncalibrated
    families: dict[str, np.ndarray]  # of each family's best trial, uncalibrated
    calibration_losses: dict[CalibrationMethod, float]
    spread: np.ndarray | None = None  # of each row's error, in regression
    fold_members: list[Member] | None = None  # with their fold fits, when the model's are refitted


@dataclass(frozen=True)
class Choice:
    predictions: list[np.ndarray]  # each trial's, at its chosen checkpoint
    losses: np.ndarray
    weights: np.ndarray

    def blended(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        used = np.flatnonzero(self.weights)
        return sum((self.weights[at] * self.predictions[at][rows] for at in used), start=np.zeros(1))


class Selector:
    def __init__(
        self,
        training: TrainingSet,
        trials: list[Trial],
        params: ModelParams,
        weights: list[float] | None = None,
    ) -> None:
        """Given `weights`, the trials are not selected among."""
        self.rows, first = np.unique(training.scored, return_index=True)
        self.folds = np.repeat(np.arange(len(training.folds)), [len(f.valid) for f in training.folds])[first]
        self._training, self._is_ordered = training, training.rows.times is not None
        count = len(training.folds)
        is_cut = self._is_ordered and count > _MOST_BLOCKS
        self.blocks = self.folds * _MOST_BLOCKS // count if is_cut else self.folds % _MOST_BLOCKS
        self.y, self.weight = training.rows.y[self.rows], pick(training.rows.weight, self.rows)
        self._task, self._trials, self._params, self._fixed = training.rows.task, trials, params, weights
        by_row = np.argsort(training.scored, kind="stable").reshape(len(self.rows), -1)
        self._predictions = [np.asarray(trial.predictions)[:, by_row].mean(axis=2) for trial in trials]

    def final(self) -> tuple[Choice, Postprocessor, dict[CalibrationMethod, float]]:
        every = np.arange(len(self.rows))
        choice = self._choose(every, [trial.chosen for trial in self._trials])
        method, losses = self._calibration(choice, every)
        return choice, self._postprocessor(choice, every, method, self._training.rows), losses

    def without(self, block: int, method: CalibrationMethod) -> tuple[Choice, Postprocessor]:
        if not self._is_ordered:
            others = np.flatnonzero(self.blocks != block)
            rows = others if len(others) else np.arange(len(self.rows))
            choice = self._choose(rows)
            return choice, self._postprocessor(choice, rows, method, self._training.rows)
        past = self._training.folds[self.folds[self.blocks == block].min()].train
        rows, known = np.flatnonzero(np.isin(self.rows, past)), self._training.rows.take(past)
        if len(rows):
            choice = self._choose(rows)
            return choice, self._postprocessor(choice, rows, self._calibration(choice, rows)[0], known)
        # Nothing was scored before the first block. No outcome is known, so its threshold is not tuned.
        choice, held = self._first_trials(), np.flatnonzero(self.blocks == block)
        return choice, self._postprocessor(choice, held, "none", known, np.zeros(len(held)))

    def validation(
        self,
        by_block: dict[int, tuple[Choice, Postprocessor]],
        calibration_losses: dict[CalibrationMethod, float],
    ) -> Validation:
        shape, task = (len(self.rows), self._task.width), self._task
        names = np.array([trial.family for trial in self._trials])
        families = {
            name: np.empty(shape, self._predictions[0].dtype) for name in dict.fromkeys(names.tolist())
        }
        uncalibrated, prediction, single = np.empty(shape), np.empty(shape), np.empty(shape)
        decided = np.zeros(len(self.rows), dtype=np.intp)
        for block, (choice, postprocessor) in by_block.items():
            held = np.flatnonzero(self.blocks == block)
            uncalibrated[held] = choice.blended(held)
            prediction[held] = postprocessor.apply(uncalibrated[held])
            decided[held] = metrics.decide(task, prediction[held], postprocessor.threshold)
            single[held] = choice.predictions[choice.losses.argmin()][held]
            for name, best in families.items():
                best[held] = choice.predictions[np.where(names == name, choice.losses, np.inf).argmin()][held]
        scores = metrics.scores(task, self.y, prediction, self.weight)
        for name in scores:
            if metrics.describe(name, task).kind == "label":  # each block has its own threshold
                scores[name] = metrics.score(name, task, self.y, np.eye(task.width)[decided], self.weight)
        return Validation(
            self.rows, self.folds, uncalibrated, prediction, None if task.is_regression else decided, scores,
            single, families, calibration_losses,
        )  # fmt: skip

    def _choose(self, rows: np.ndarray, checkpoints: list[int] | None = None) -> Choice:
        most = min(_MOST_ROWS, 10 * _MOST_ROWS // self._task.width)
        rows = np.sort(generator("selection").permutation(rows)[:most])
        y, weight = self.y[rows], pick(self.weight, rows)
        predictions, samples, losses = [], [], []
        for at, stacked in enumerate(self._predictions):
            options = stacked if checkpoints is None else stacked[checkpoints[at]][None]
            sampled = options.take(rows, axis=1)
            each = np.nan_to_num([metrics.loss(self._task, y, option, weight) for option in sampled])
            predictions.append(options[each.argmin()])
            samples.append(sampled[each.argmin()])
            losses.append(each.min())
        if self._fixed is not None:
            weights = np.array(self._fixed)
        elif self._params.ensemble:
            weights = ensemble.select(
                self._task, y, weight, samples, [trial.family for trial in self._trials]
            )
        else:
            weights = (np.arange(len(losses)) == np.argmin(losses)).astype(float)
        return Choice(predictions, np.array(losses), weights)

    def _first_trials(self) -> Choice:
        """An even blend of each family's first trial, for when there are no rows to choose on."""
        firsts = np.unique([trial.family for trial in self._trials], return_index=True)[1]
        weights = np.isin(np.arange(len(self._trials)), firsts if self._params.ensemble else 0).astype(float)
        predictions = [stacked[len(stacked) // 2] for stacked in self._predictions]
        weights = weights / weights.sum() if self._fixed is None else np.array(self._fixed)
        return Choice(predictions, np.arange(len(self._trials)), weights)

    def _calibration(
        self, choice: Choice, rows: np.ndarray
    ) -> tuple[CalibrationMethod, dict[CalibrationMethod, float]]:
        if self._task.is_regression:
            return "none", {}
        y, weight, blocks = self.y[rows], pick(self.weight, rows), self.blocks[rows]
        best, losses = choose_calibration(
            self._task, y, choice.blended(rows), weight, blocks, self._is_ordered
        )
        return best if self._params.calibration == "auto" else self._params.calibration, losses

    def _postprocessor(
        self,
        choice: Choice,
        rows: np.ndarray,
        method: CalibrationMethod,
        known: Rows,
        y: np.ndarray | None = None,
    ) -> Postprocessor:
        if self._task.is_regression:
            return Postprocessor(clip=target_domain(known, self._params.clip))
        y, blended, weight = self.y[rows] if y is None else y, choice.blended(rows), pick(self.weight, rows)
        calibrator = fit_calibrator(method, self._task, y, blended, weight)
        return Postprocessor(
            calibrator, choose_threshold(self._task, y, calibrator.apply(blended), weight, self._params)
        )
