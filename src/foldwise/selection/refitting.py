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
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.executors.store import TrialStore
from foldwise.tuning.executors.threads import Executor, Failure, Threads
from foldwise.tuning.last_fit import LastFit, plan_last_fit, run_last_fit, side_by_side_at_most

_MOST_JOINED_ROWS = 20_000  # on more, the fifth that a fold's fit lacks makes no measurable difference


def refit(
    model: Model, training: TrainingSet, params: Params, console: Console, store: TrialStore | None = None
) -> Model:
    """The model with each member's fold fits replaced by one on all these rows."""
    fits = _whole_fits(model.members, training, params, console, store)
    members = [replace(m, fits=[fit], whole=None) for m, fit in zip(model.members, fits, strict=True)]
    seen = np.sort(fingerprints(training.rows.matrix))
    return replace(model, encoder=training.rows.encoder, members=members, seen=seen)


def join_whole_fits(
    model: Model, training: TrainingSet, params: Params, console: Console, store: TrialStore | None = None
) -> Model:
    """On a small table, the model with a fit on all the rows beside each member's fold fits."""
    if len(training.rows) > _MOST_JOINED_ROWS:
        return model
    fits = _whole_fits(model.members, training, params, console, store)
    return replace(model, members=[replace(m, whole=fit) for m, fit in zip(model.members, fits, strict=True)])


def _whole_fits(
    members: list[Member], training: TrainingSet, params: Params, console: Console, store: TrialStore | None
) -> list[Fit]:
    planned = [plan_last_fit(member, training, params) for member in members]
    for fit in planned:
        if (rows := fit.request.settings.get("max_rows") or np.inf) < len(training.rows):
            console.say(f"{fit.name} is fitted on {rows:,} of the {len(training.rows):,} training rows.")
    cores = count_cores(params.compute.cores)
    workers = min(cores, side_by_side_at_most(planned))
    cache = FoldCache(training, params.features, threads=cores // workers)
    executor: Executor = Threads(cache, workers)
    executor, progress = store.around(executor) if store else executor, console.progress("last fit")
    try:
        # The longest go first, and those that share their features follow each other.
        order = sorted(planned, key=lambda fit: (-fit.cells, fit.request.settings["features"], -fit.work))
        futures = {fit.name: executor.submit(run_last_fit, fit.request, fit.rounds) for fit in order}

        def share_done(fit: LastFit) -> float:
            return futures[fit.name].done() or cache.shares_grown.get(fit.name, 0)

        while wait(futures.values(), timeout=1).not_done:
            share = np.average([share_done(fit) for fit in planned], weights=[fit.work for fit in planned])
            progress.update(float(share), counted(len(members), "member"))
    finally:
        progress.close()
        executor.close()
    results = [futures[member.name].result() for member in members]
    for member, result in zip(members, results, strict=True):
        if isinstance(result, Failure):
            advice = f"Check families.{member.family}. The cause:\n{result.message}"
            raise FoldwiseError(f"{member.name} failed on all the training rows. {advice}")
    return results
