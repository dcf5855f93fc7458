"""Fitting a model's members once more, on all the training rows."""

from concurrent.futures import wait
from dataclasses import replace

import numpy as np

from foldwise.core.cores import count_cores
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.core.progress import Console
from foldwise.core.wording import counted
from foldwise.features.rows import TrainingSet
from foldwise.inference.fingerprints import fingerprints
from foldwise.inference.member import Fit, Member
from foldwise.inference.model import Model
from foldwise.selection.selector import Validation
from foldwise.selection.stumps import merge_stumps
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.executors.store import TrialStore
from foldwise.tuning.executors.threads import Executor, Failure, Threads
from foldwise.tuning.last_fit import LastFit, plan_last_fit, run_last_fit, side_by_side_at_most, was_cut_short

_SMALL_ROWS = 20_000  # on more, the fifth that a fold's fit lacks makes no measurable difference
_LEAST_WEIGHT = 0.1


def refit(
    model: Model, training: TrainingSet, params: Params, console: Console, store: TrialStore | None = None
) -> Model:
    """The model with each member's fold fits replaced by one on all these rows."""
    planned = [plan_last_fit(member, training, params, may_refine=False) for member in model.members]
    fits = _whole_fits(planned, training, params, console, store)
    members = [replace(member, fits=[fits[member.name]], whole=None) for member in model.members]
    seen = np.sort(fingerprints(training.rows.matrix))
    return replace(model, encoder=training.rows.encoder, members=members, seen=seen)


def fit_last(
    model: Model,
    validation: Validation,
    training: TrainingSet,
    params: Params,
    console: Console,
    store: TrialStore | None = None,
) -> Model:
    """Fits on all the rows replace the fold fits, or else join them for the members that gain by one.

    It needs no table, so a large one can leave memory first.
    """
    if validation.fold_members:
        return refit(model, training, params, console, store)

    def gains(member: Member) -> bool:
        is_hungry = not _is_light(member) and was_cut_short(member.settings, member.rounds)
        return len(training.rows) <= _SMALL_ROWS or is_hungry

    if not (chosen := list(filter(gains, model.members))):
        return model
    planned = [plan_last_fit(member, training, params, may_refine=not _is_light(member)) for member in chosen]
    fits = _whole_fits(planned, training, params, console, store)
    # With much noise, the average of the folds' fits is the steadier. With little, every row counts.
    share = round(0.2 + 0.55 * _explained_share(validation, training), 2)
    members = [
        replace(member, whole=fits.get(member.name), whole_share=1.0 if _is_light(member) else share)
        for member in model.members
    ]
    return replace(model, members=members)


def _is_light(member: Member) -> bool:
    """A fit's noise counts by the square of its weight, so one plain fit is enough for such a member."""
    return member.weight < _LEAST_WEIGHT


def _explained_share(validation: Validation, training: TrainingSet) -> float:
    """Of the target's variance, out of fold."""
    rows = training.rows
    truth, weight = rows.y[validation.rows, None], rows.weights[validation.rows]
    truth = truth if rows.task.is_regression else truth == np.arange(rows.task.width)
    guesses = (validation.prediction, np.average(truth, axis=0, weights=weight))
    error, variance = (weight @ np.square(truth - guess).sum(axis=1) for guess in guesses)
    return float(1 - error / variance) if error < variance else 0.0


def _whole_fits(
    planned: list[LastFit], training: TrainingSet, params: Params, console: Console, store: TrialStore | None
) -> dict[str, Fit]:
    for fit in planned:
        if (rows := fit.request.settings.get("max_rows") or np.inf) < len(training.rows):
            console.say(f"{fit.name} is fitted on {rows:,} of the {len(training.rows):,} training rows.")
    cores = count_cores(params.compute.cores)
    workers = min(cores, side_by_side_at_most(planned, training))
    cache = FoldCache(training, params.features, threads=cores // workers)
    cache.awaited.update(fit.request.settings["features"] for fit in planned)
    executor: Executor = Threads(cache, workers)
    executor, progress = store.around(executor) if store else executor, console.progress("last fit")
    try:
        # The longest go first, and those that share their features follow each other.
        order = sorted(planned, key=lambda fit: (-fit.cells, fit.request.settings["features"], -fit.work))
        futures = {f.name: executor.submit(run_last_fit, f.request, f.rounds, f.is_refined) for f in order}

        def share_done(fit: LastFit) -> float:
            return futures[fit.name].done() or cache.shares_grown.get(fit.name, 0)

        while wait(futures.values(), timeout=1).not_done:
            share = np.average([share_done(fit) for fit in planned], weights=[fit.work for fit in planned])
            progress.update(float(share), counted(len(planned), "member"))
    finally:
        progress.close()
        executor.close()
    for fit in planned:
        if isinstance(result := futures[fit.name].result(), Failure):
            advice = f"Check families.{fit.request.family}. The cause:\n{result.message}"
            raise FoldwiseError(f"{fit.name} failed on all the training rows. {advice}")
    return {name: merge_stumps(future.result()) for name, future in futures.items()}
