"""The tasks that workers run. Each depends only on its arguments.

A trial starts with a pilot on a few folds, whose boosters grow side by side and stop on their pooled loss.
That names a few round counts. The other folds then grow to the largest, and all folds together choose one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core import metrics
from foldwise.core.seeds import derive_seed
from foldwise.core.stored import stored
from foldwise.families.base import BoostedFamily, Family, Job
from foldwise.families.registry import find_family
from foldwise.features.rows import pick
from foldwise.inference.member import Fit, Hyperparameters
from foldwise.inference.target import TargetScale
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.target import fit_correction
from foldwise.tuning.trial import Curve

_GROWTH = 1.2  # from one checkpoint to the next
_PATIENCE = 1.4  # times the best round, and
_LEAST_PATIENCE = 25  # rounds after it
_LEAST_GAIN = 2e-4


@stored("order")
@dataclass(frozen=True)
class FitRequest:
    """One trial to fit."""

    family: str
    estimator: str | None
    number: int
    settings: Hyperparameters

    @property
    def learner(self) -> Family:
        return find_family(self.family, self.estimator)


@stored("fold result")
@dataclass(frozen=True)
class FoldResult:
    fit: Fit
    predictions: np.ndarray  # (checkpoints, the fold's rows, width)
    out_of_bag_loss: float | None = None


@stored("pilot")
@dataclass(frozen=True)
class Pilot:
    results: list[FoldResult]
    checkpoints: list[int]
    curve: Curve
    loss: float
    hit_round_limit: bool = False


def run_pilot(cache: FoldCache, request: FitRequest, folds: list[int]) -> Pilot:
    family = request.learner
    if not isinstance(family, BoostedFamily):
        results = [run_fold(cache, request, fold, [0]) for fold in folds]
        loss, _ = _pooled_losses(cache, request, folds, [result.predictions[0] for result in results])
        return Pilot(results, [0], Curve([0], [loss]), loss)

    jobs, recipes, scales = zip(
        *(cache.job(request.settings, f, seed_of(cache, request, f)) for f in folds), strict=True
    )
    runs = [family.start(job) for job in jobs]
    stopper = _Stopper(request.settings["early_stopping"], before=0 if cache.training.is_large else 2)
    kept: dict[int, list[np.ndarray]] = {}
    for step, rounds in _schedule(request.settings["rounds"]):
        for run in runs:
            run.grow(step)
        kept[rounds] = [
            _finish(run.valid_prediction(), s) * cache.scales(f)
            for run, s, f in zip(runs, scales, folds, strict=True)
        ]
        stopper.record(rounds, *_pooled_losses(cache, request, folds, kept[rounds]))
        kept = {rounds: kept[rounds] for rounds in stopper.still_needed}
        if stopper.has_fired:
            break
    checkpoints = stopper.candidates
    results = [
        FoldResult(
            Fit(recipes[at], run.predictor(), scales[at]),
            np.stack([kept[rounds][at] for rounds in checkpoints]),
        )
        for at, run in enumerate(runs)
    ]
    return Pilot(results, checkpoints, stopper.curve, stopper.curve.losses[stopper.best], stopper.hit_limit)


def run_fold(cache: FoldCache, request: FitRequest, fold: int | None, checkpoints: list[int]) -> FoldResult:
    job, recipe, scale = cache.job(request.settings, fold, seed_of(cache, request, fold))
    family = request.learner
    if not isinstance(family, BoostedFamily):
        job.wants_out_of_bag = fold == len(cache.training.folds) - 1 and not cache.training.rows.has_scale
        predictor = family.fit(job)
        prediction = _finish(predictor.predict(job.valid), scale) * cache.scales(fold)
        return FoldResult(Fit(recipe, predictor, scale), prediction[None], _out_of_bag_loss(job, scale))
    run, predictions = family.start(job), []
    for step in np.diff([0, *checkpoints]).tolist():
        run.grow(step)
        predictions.append(_finish(run.valid_prediction(), scale) * cache.scales(fold))
    return FoldResult(Fit(recipe, run.predictor(), scale), np.stack(predictions))


def trimmed(fit: Fit, rounds: int) -> Fit:
    return replace(fit, predictor=fit.predictor.first(rounds)) if rounds else fit  # type: ignore[attr-defined]


def seed_of(cache: FoldCache, request: FitRequest, fold: int | None) -> int:
    return derive_seed(cache.training.rows.seed, request.family, request.number, str(fold))


def _finish(prediction: np.ndarray, scale: TargetScale) -> np.ndarray:
    prediction = scale.undo(prediction)
    if not np.isfinite(prediction).all():
        raise ValueError("the learner predicted values that are not finite")
    return prediction.astype(np.float32) if prediction.shape[1] > 1 else prediction


def _pooled_losses(
    cache: FoldCache, request: FitRequest, folds: list[int], predictions: list[np.ndarray]
) -> tuple[float, float]:
    """The loss in the task's metric, and a smooth loss, which may be the same."""
    task, (y, weight) = cache.training.rows.task, cache.training.truth(folds)
    pooled = np.concatenate(predictions)
    pooled = fit_correction(task, request.settings.get("target", "plain"), y, pooled, weight).apply(pooled)
    smooth = metrics.smooth_loss(task, y, pooled, weight)
    is_smooth = metrics.describe(task.metric, task).kind == "smooth"
    loss = smooth if is_smooth else metrics.loss(task, y, pooled, weight)
    return (loss if np.isfinite(loss) else smooth), smooth


def _out_of_bag_loss(job: Job, scale: TargetScale) -> float | None:
    if job.out_of_bag is None:
        return None
    rows = np.flatnonzero(~np.isnan(job.out_of_bag[:, 0]))
    y, prediction = scale.undo(job.y[rows]), scale.undo(job.out_of_bag[rows])
    return metrics.loss(job.task, y, prediction, pick(job.weight, rows))


def _schedule(limit: int) -> Iterator[tuple[int, int]]:
    """The rounds to add, and the total that they reach."""
    rounds = 0
    while rounds < limit:
        step = min(max(round(rounds * (_GROWTH - 1)), 4), limit - rounds)
        rounds += step
        yield step, rounds


class _Stopper:
    """Stops once neither the metric nor the smooth loss improves: a rank or label metric can stall early."""

    def __init__(self, is_on: bool, before: int) -> None:
        self.curve = Curve()
        self.best = 0
        self._is_on, self._before = is_on, before if is_on else 0
        self._records = np.full(2, np.inf)
        self._improved_at = 0

    def record(self, rounds: int, loss: float, smooth: float) -> None:
        self.curve.rounds.append(rounds)
        self.curve.losses.append(loss)
        if not self._is_on or loss <= min(self.curve.losses):
            self.best = len(self.curve.rounds) - 1
        latest = np.array([loss, smooth])
        if (latest + _LEAST_GAIN * np.abs(latest) < self._records).any():
            self._improved_at = rounds
        self._records = np.fmin(self._records, latest)

    @property
    def has_fired(self) -> bool:
        patience = max(self._improved_at * _PATIENCE, self._improved_at + _LEAST_PATIENCE)
        return self._is_on and self.curve.rounds[-1] >= patience

    @property
    def hit_limit(self) -> bool:
        return self._is_on and not self.has_fired and self.best == len(self.curve.rounds) - 1

    @property
    def candidates(self) -> list[int]:
        return self.curve.rounds[max(self.best - self._before, 0) : self.best + 2]

    @property
    def still_needed(self) -> list[int]:
        return sorted({*self.candidates, *self.curve.rounds[-1 - self._before :]})
