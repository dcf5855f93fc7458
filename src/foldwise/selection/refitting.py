"""Fitting a model's members once more, on all the training rows."""

from dataclasses import replace

import numpy as np

from foldwise.core.cores import count_cores
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.features.rows import TrainingSet
from foldwise.inference.fingerprints import fingerprints
from foldwise.inference.member import Fit, Member
from foldwise.inference.model import Model
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.executors.threads import Failure, Threads
from foldwise.tuning.fitting import FitRequest, run_fold

_MOST_EXTRA_ROUNDS = 1.4
_MOST_JOINED_ROWS = 20_000  # on more, the fifth that a fold's fit lacks makes no measurable difference


def refit(model: Model, training: TrainingSet, params: Params) -> Model:
    """The model with each member's fold fits replaced by one on all these rows."""
    fits = _whole_fits(model.members, training, params)
    members = [replace(m, fits=[fit], whole=None) for m, fit in zip(model.members, fits, strict=True)]
    seen = np.sort(fingerprints(training.rows.matrix))
    return replace(model, encoder=training.rows.encoder, members=members, seen=seen)


def join_whole_fits(model: Model, training: TrainingSet, params: Params) -> Model:
    """On a small table, the model with a fit on all the rows beside each member's fold fits."""
    if len(training.rows) > _MOST_JOINED_ROWS:
        return model
    fits = _whole_fits(model.members, training, params)
    return replace(model, members=[replace(m, whole=fit) for m, fit in zip(model.members, fits, strict=True)])


def _whole_fits(members: list[Member], training: TrainingSet, params: Params) -> list[Fit]:
    """More rows take a few more rounds."""
    usual = np.mean([len(fold.train) for fold in training.folds])
    growth = min((len(training.rows) / usual) ** 0.5, _MOST_EXTRA_ROUNDS)
    executor = Threads(FoldCache(training, params.features), count_cores(params.compute.cores))
    try:
        futures = []
        for member in members:
            request = FitRequest(
                member.family, params.families[member.family].estimator, member.number, member.settings
            )
            futures.append(executor.submit(run_fold, request, None, [round(member.rounds * growth)]))
        results = [future.result() for future in futures]
    finally:
        executor.close()
    for member, result in zip(members, results, strict=True):
        if isinstance(result, Failure):
            advice = f"Check families.{member.family}. The cause:\n{result.message}"
            raise FoldwiseError(f"{member.name} failed on all the training rows. {advice}")
    return [result.fit for result in results]
