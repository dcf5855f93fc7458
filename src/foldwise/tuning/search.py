"""One family's search: draw trials, race their pilots, and cross-validate those that stay in.

On many rows, a heat on a sample comes first, so that a trial meets more rows the longer it stays in.

Pilots are judged in the order of their numbers, and a trial is admitted on what was known `LAG` trials
before it. So workers stay busy, yet their number and speed never change a decision.
"""

import math
import time
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise.core import metrics
from foldwise.core.progress import Progress
from foldwise.families.base import BoostedFamily
from foldwise.inference.member import Fit
from foldwise.tuning.executors.threads import Executor, Failure
from foldwise.tuning.fitting import FitRequest, FoldResult, Pilot, run_fold, run_pilot, trimmed
from foldwise.tuning.schedule import Schedule
from foldwise.tuning.target import fit_correction
from foldwise.tuning.trial import Trial

LAG = 3
_DRAW_MARGIN = 0.02


@dataclass
class Entry:
    """A trial in progress."""

    request: FitRequest
    pilot: Future[Any]
    rest: list[Future[Any]] = field(default_factory=list)


class Searcher:
    def __init__(self, schedule: Schedule, executor: Executor, max_seconds: float | None = None) -> None:
        self.entries: list[Entry] = []
        self.timed_out = False
        self._schedule, self._executor = schedule, executor
        self._training = schedule.budget.training
        self._judged: list[Trial] = []
        self._losers: dict[int, Entry] = {}
        self._deadline = time.monotonic() + (max_seconds or math.inf)
        # With time-ordered folds, the last have the most to learn from.
        folds = list(range(len(self._training.folds)))
        pilots = math.ceil(0.4 * sum(fold.repeat == 0 for fold in self._training.folds))
        self._rest_folds, self._pilot_folds = folds[:-pilots], folds[-pilots:]
        self._task = self._training.rows.task
        self._perfect_loss = metrics.perfect_loss(self._task, *self._training.truth(self._pilot_folds))

    def run(self, progress: Progress) -> list[tuple[Trial, list[Fit]]]:
        self._losers = self._run_heats()
        while self._submit_pilots() and self._finishes_in_time(self.entries[len(self._judged)].pilot):
            self._judged.append(self._judge(self.entries[len(self._judged)]))
            spent = sum(trial.work for trial in self._judged)
            progress.update(self._schedule.share_done(len(self._judged), spent), f"trial {len(self._judged)}")
        finished = []
        for trial, entry in zip(self._judged, self.entries, strict=False):
            if all(self._finishes_in_time(future, entry) for future in entry.rest):
                finished.append(self._assemble(trial, entry))
        return finished

    def pilot_fit(self, number: int) -> Fit:
        """A trial's fit on the last fold, before it was cut down to the chosen round."""
        return self.entries[number].pilot.result().results[-1].fit

    def _enter(self, request: FitRequest) -> Entry:
        return Entry(request, self._executor.submit(run_pilot, request, self._pilot_folds))

    def _run_heats(self) -> dict[int, Entry]:
        """The trials that end here, by number. The margin is wide, as few rows favour simple models."""
        entries = [self._enter(request) for request in self._schedule.heats()]
        pilots = {entry.request.number: entry.pilot.result() for entry in entries}
        losses = {number: pilot.loss for number, pilot in pilots.items() if not isinstance(pilot, Failure)}
        margin = 2 * self._schedule.budget.family.start_margin
        return {
            number: entries[number]
            for number, loss in losses.items()
            if self._trails(loss, min(losses.values()), margin)
        }

    def _submit_pilots(self) -> bool:
        """Whether there is a next trial to judge. Spare workers start pilots that may not be admitted."""
        judged = len(self._judged)
        ahead = LAG if self._schedule.strategy.is_adaptive else max(LAG, self._executor.workers)
        for number in range(len(self.entries), judged + ahead):
            if not self._is_admitted(number):
                break
            known = self._judged[: max(number - LAG + 1, 0)]
            losses = [math.nan if trial.pilot_loss is None else trial.pilot_loss for trial in known]
            self.entries.append(
                self._losers.get(number) or self._enter(self._schedule.request(number, losses))
            )
        return judged < len(self.entries) and self._is_admitted(judged)

    def _is_admitted(self, number: int) -> bool:
        known = self._judged[: max(number - LAG + 1, 0)]
        unknown = [entry.request for entry in self.entries[len(known) : number]]
        # A pilot that is too far ahead to decide on is given the benefit of the doubt.
        expected = sum(map(self._schedule.expected_work, unknown[-(LAG - 1) :]))
        return self._schedule.admits(number, sum(trial.work for trial in known) + expected)

    def _finishes_in_time(self, future: Future[Any], entry: Entry | None = None) -> bool:
        """The first trial that stays in always finishes, so that the search has a result."""
        first = next((self.entries[t.number] for t in self._judged if t.status == "complete"), None)
        if math.isinf(self._deadline) or first is None or entry is first:
            return True
        try:
            future.exception(timeout=max(self._deadline - time.monotonic(), 0))
        except TimeoutError:
            self.timed_out = True
            return False
        return True

    def _judge(self, entry: Entry) -> Trial:
        request, pilot = entry.request, entry.pilot.result()
        if isinstance(pilot, Failure):
            work = self._schedule.expected_work(request)
            return Trial(request.family, request.number, request.settings, "failed", work, pilot.message)
        stays_in = request.number not in self._losers and self._stays_in(request.number, pilot.loss)
        folds = self._rest_folds if stays_in else []
        entry.rest = [self._executor.submit(run_fold, request, fold, pilot.checkpoints) for fold in folds]
        return Trial(
            request.family, request.number, request.settings, "complete" if stays_in else "raced_out",
            work=self._work(request, pilot, len(folds)), pilot_loss=pilot.loss, curve=pilot.curve,
            hit_round_limit=pilot.hit_round_limit, out_of_bag_loss=pilot.results[-1].out_of_bag_loss,
        )  # fmt: skip

    def _stays_in(self, number: int, loss: float) -> bool:
        earlier = [trial.pilot_loss or 0.0 for trial in self._judged if trial.status == "complete"]
        if self._schedule.strategy.is_exhaustive or not earlier:
            return True
        is_start = number < self._schedule.strategy.starts
        margin = self._schedule.budget.family.start_margin if is_start else _DRAW_MARGIN
        return not self._trails(loss, min(earlier), margin)

    def _trails(self, loss: float, best: float, margin: float) -> bool:
        metric, perfect = metrics.describe(self._task.metric, self._task), self._perfect_loss
        rows = sum(len(self._training.folds[fold].valid) for fold in self._pilot_folds)
        noise = (0.5 if metric.kind == "smooth" else 2) / math.sqrt(rows)
        return loss > best and loss - perfect > (best - perfect) * (1 + margin + noise)

    def _work(self, request: FitRequest, pilot: Pilot, more_folds: int) -> float:
        family, shape = self._schedule.budget.family, self._schedule.budget.shape(request.settings)
        if not isinstance(family, BoostedFamily):
            return family.work(request.settings, shape) * (len(pilot.results) + more_folds)
        rounds = pilot.curve.rounds[-1] * len(pilot.results) + pilot.checkpoints[-1] * more_folds
        return family.round_work(request.settings, shape) * rounds

    def _assemble(self, trial: Trial, entry: Entry) -> tuple[Trial, list[Fit]]:
        """Choose the round on all folds together."""
        if trial.status != "complete":
            return trial, []
        pilot = entry.pilot.result()
        results: list[FoldResult] = [*(future.result() for future in entry.rest), *pilot.results]
        for result in results:
            if isinstance(result, Failure):
                return replace(trial, status="failed", error=result.message), []
        task, (y, weight) = self._task, self._training.truth()
        raw = np.concatenate([result.predictions for result in results], axis=1)
        corrections = [fit_correction(task, trial.settings.get("target", "plain"), y, p, weight) for p in raw]
        predictions = np.stack([correction.apply(p) for correction, p in zip(corrections, raw, strict=True)])
        losses = [metrics.loss(task, y, prediction, weight) for prediction in predictions]
        chosen = int(np.argmin(losses))
        kept = [chosen] if self._training.is_large else list(range(len(losses)))
        trial = replace(
            trial, loss=losses[chosen], checkpoints=[pilot.checkpoints[at] for at in kept],
            chosen=kept.index(chosen), predictions=predictions[kept], correction=corrections[chosen],
        )  # fmt: skip
        return trial, [trimmed(result.fit, trial.rounds) for result in results]
