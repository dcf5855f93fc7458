"""Tuning one family from start to end."""

from collections import Counter
from pathlib import Path

from foldwise.core import metrics
from foldwise.core.blueprint import Blueprint
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.core.progress import Progress
from foldwise.core.seeds import generator
from foldwise.core.wording import counted
from foldwise.features.rows import TrainingSet, pick
from foldwise.tuning.executor import open_executor
from foldwise.tuning.fitting import trimmed
from foldwise.tuning.schedule import make_schedule, reason_to_leave_out
from foldwise.tuning.search import Searcher
from foldwise.tuning.store import TrialStore
from foldwise.tuning.trial import Curve, Fit, Search, Trial
from foldwise.tuning.workbench import Workbench

_CURVE_ROWS = 2000


def tune(
    name: str,
    params: Params,
    training: TrainingSet,
    store: Path,
    context: str,
    reused: Blueprint | None = None,
) -> tuple[Search, dict[int, list[Fit]]]:
    """The Search, and its complete trials' fits. `context` names the training set and the code."""
    schedule = make_schedule(name, params, training, reused)
    if reason := reason_to_leave_out(schedule):
        print(f"{name} is left out: {reason}.")
        return Search(name, left_out=reason), {}

    bench = Workbench(training, params.features)
    workers = open_executor(bench, params.compute)
    executor = TrialStore(workers, store, [context, params.features.model_dump()])
    searcher, progress = Searcher(schedule, executor, params.search.max_seconds), Progress(name)
    try:
        finished = searcher.run(progress)
    finally:
        seconds = progress.close()
        executor.close()

    trials, fits = [trial for trial, _ in finished], {trial.number: f for trial, f in finished if f}
    if not fits:
        cause = Counter(trial.error for trial in trials if trial.error).most_common(1)[0][0]
        raise FoldwiseError(f"Every trial of {name} failed. Check families.{name}. The cause:\n{cause}")
    best = Search(name, trials).best
    curve = _training_curve(best, fits[best.number][-1], bench)
    kept = sum(searcher.entries[trial.number].pilot in executor.reused for trial in trials)
    print(_summary(trials, kept, best, training.rows.task.metric, seconds))
    if searcher.timed_out:
        print(f"{name} stopped at search.max_seconds, so this run is not reproducible.")
    starts = 1 + len(schedule.budget.family.starts)
    return Search(name, trials, schedule.space, curve, starts, timed_out=searcher.timed_out), fits


def _training_curve(trial: Trial, fit: Fit, bench: Workbench) -> Curve:
    """The last fold's fit, on a sample of its training features. Those never saw their own row's target."""
    data = bench.prepared(trial.settings, len(bench.training.folds) - 1)
    rows = generator("training curve").permutation(len(data.y))[:_CURVE_ROWS]
    features, y, weight = data.train[rows], data.y[rows], pick(data.weight, rows)
    steps = [rounds for rounds in trial.curve.rounds if rounds <= trial.rounds]
    predictions = (trial.correction.apply(trimmed(fit, rounds).predict(features)) for rounds in steps)
    return Curve(steps, [metrics.loss(bench.training.rows.task, y, p, weight) for p in predictions])


def _summary(trials: list[Trial], kept: int, best: Trial, metric: str, seconds: float) -> str:
    statuses = Counter(trial.status for trial in trials)
    counts = {"reused": kept, "raced out": statuses["raced_out"], "failed": statuses["failed"]}
    details = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    score = -(best.loss or 0) if metrics.METRICS[metric].higher_is_better else best.loss
    number = counted(len(trials), "trial") + (f" ({details})" if details else "")
    return f"{best.family}: {number} in {seconds:.1f} s, best {metric} {score:.5g}"
