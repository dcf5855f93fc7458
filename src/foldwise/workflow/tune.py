"""Step 3: search one family's hyperparameters by cross-validation."""

from collections import Counter

from foldwise.core import metrics
from foldwise.core.cores import count_cores
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import ComputeParams, Params
from foldwise.core.progress import Console
from foldwise.core.seeds import generator
from foldwise.core.task import Task
from foldwise.core.wording import counted
from foldwise.features.rows import TrainingSet, pick
from foldwise.inference.member import Fit
from foldwise.inference.spec import ModelSpec
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.executors.stopwatch import Stopwatch
from foldwise.tuning.executors.store import TrialStore
from foldwise.tuning.executors.threads import Executor, Threads
from foldwise.tuning.fitting import trimmed
from foldwise.tuning.schedule import make_schedule, reason_to_leave_out
from foldwise.tuning.search import Searcher
from foldwise.tuning.trial import Curve, Search, Trial

_CURVE_ROWS = 2000


def tune(
    name: str,
    params: Params,
    training: TrainingSet,
    console: Console,
    reused: ModelSpec | None = None,
    store: TrialStore | None = None,
    stopwatch: Stopwatch | None = None,
) -> tuple[Search, dict[int, list[Fit]]]:
    """The Search, and its complete trials' fits. A `store` keeps finished trials between runs."""
    schedule = make_schedule(name, params, training, reused)
    if reason := reason_to_leave_out(schedule):
        console.say(f"{name} is left out: {reason}.")
        return Search(name, left_out=reason), {}

    cache = FoldCache(training, params.features)
    executor = open_executor(cache, params.compute)
    executor = stopwatch.around(executor) if stopwatch else executor
    executor = store.around(executor) if store else executor
    searcher, progress = Searcher(schedule, executor, params.search.max_seconds), console.progress(name)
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
    curve = _training_curve(best, searcher.pilot_fit(best.number), cache)
    kept = sum(searcher.entries[trial.number].pilot in store.reused for trial in trials) if store else 0
    console.say(_summary(trials, kept, best, training.rows.task, seconds))
    if searcher.timed_out:
        console.say(f"{name} stopped at search.max_seconds, so this run is not reproducible.")
    starts = schedule.strategy.starts
    return Search(name, trials, schedule.space, curve, starts, timed_out=searcher.timed_out), fits


def _training_curve(trial: Trial, fit: Fit, cache: FoldCache) -> Curve:
    """The last fold's fit, on a sample of its training features. Those never saw their own row's target."""
    _, data = cache.prepared(trial.settings, len(cache.training.folds) - 1)
    rows = generator("training curve").permutation(len(data.y))[:_CURVE_ROWS]
    features, y, weight = data.train[rows], data.y[rows], pick(data.weight, rows)
    steps = [rounds for rounds in trial.curve.rounds if rounds <= trial.rounds]
    predictions = (trial.correction.apply(trimmed(fit, rounds).predict(features)) for rounds in steps)
    return Curve(steps, [metrics.loss(cache.training.rows.task, y, p, weight) for p in predictions])


def _summary(trials: list[Trial], kept: int, best: Trial, task: Task, seconds: float) -> str:
    statuses = Counter(trial.status for trial in trials)
    counts = {"reused": kept, "raced out": statuses["raced_out"], "failed": statuses["failed"]}
    details = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    score = -(best.loss or 0) if metrics.describe(task.metric, task).higher_is_better else best.loss
    number = counted(len(trials), "trial") + (f" ({details})" if details else "")
    return f"{best.family}: {number} in {seconds:.1f} s, best {task.metric} {score:.5g}"


def open_executor(cache: FoldCache, compute: ComputeParams) -> Executor:
    if compute.cluster:
        from foldwise.tuning.executors.cluster import Cluster

        return Cluster(cache, compute.cluster)
    return Threads(cache, count_cores(compute.cores))
