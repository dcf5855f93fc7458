"""A member's fit on all the training rows, which may be many times those that its trial learnt from."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.params import Params
from foldwise.families.base import BoostedFamily
from foldwise.features.rows import TrainingSet
from foldwise.features.views import TREE_VIEWS
from foldwise.inference.member import Fit, Hyperparameters, Member
from foldwise.tuning.budget import Budget
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.fitting import FitRequest, run_fold, seed_of

_MOST_EXTRA_ROUNDS = 1.4
_LEAST_CELLS, _MOST_CELLS = 300_000_000, 660_000_000
_CELLS_PER_INPUT = 10
_SCALED_COPIES = 5  # features before and after scaling, with flags for blanks, and the learner's own copy
_NEAR_THE_LIMIT = 0.85
_REFINED_KEYS = {"rounds", "early_stopping", "learning_rate", "members"}  # what params.yaml sets must stay
_STEPS = 50  # in which a long fit reports its progress


@dataclass(frozen=True)
class LastFit:
    name: str
    request: FitRequest
    rounds: int
    is_refined: bool = False
    work: float = 1.0
    cells: int = 1  # about the most that it holds in memory


def plan_last_fit(member: Member, training: TrainingSet, params: Params, may_refine: bool) -> LastFit:
    """More rows take a few more rounds."""
    block, settings = params.families[member.family], member.settings
    request = FitRequest(member.family, block.estimator, member.number, settings)
    if training.is_sampled and "max_rows" not in block.space:
        return _after_a_sample(member, request, training, params)
    usual = np.mean([len(fold.train) for fold in training.folds])
    growth = min((len(training.rows) / usual) ** 0.5, _MOST_EXTRA_ROUNDS)
    is_refined = may_refine and _REFINED_KEYS.isdisjoint(block.space)
    return LastFit(member.name, request, round(member.rounds * growth), is_refined)


def _after_a_sample(member: Member, request: FitRequest, training: TrainingSet, params: Params) -> LastFit:
    """The members share a budget by their weights."""
    family, settings = request.learner, member.settings
    budget = Budget(family, training, params.search.effort)
    searched, allowance = budget.shape(settings), member.weight * budget.for_last_fits
    copies = 1 if settings["features"] in TREE_VIEWS else _SCALED_COPIES
    whole = replace(searched, rows=min(len(training.rows), _room(training) // (copies * searched.features)))
    settings, rounds = settings | {"max_rows": whole.rows}, 0
    if isinstance(family, BoostedFamily):
        wanted = max(round(member.rounds * (whole.rows / searched.rows) ** 0.5), 1)
        rounds, settings = family.lengthen(settings, whole, member.rounds, wanted, allowance)
        work = rounds * family.round_work(settings, whole)
    else:
        settings = budget.afford(settings, list(params.families[member.family].space), whole, allowance)
        work = family.work(settings, replace(whole, rows=settings["max_rows"]))
    cells = copies * settings["max_rows"] * whole.features
    return LastFit(member.name, replace(request, settings=settings), rounds, work=work, cells=cells)


def side_by_side_at_most(fits: list[LastFit], training: TrainingSet) -> int:
    return max(_room(training) // max(fit.cells for fit in fits), 1)


def _room(training: TrainingSet) -> int:
    """The float32 values that the fits may hold at one time."""
    return min(max(_CELLS_PER_INPUT * training.rows.matrix.values.size, _LEAST_CELLS), _MOST_CELLS)


def was_cut_short(settings: Hyperparameters, rounds: int) -> bool:
    """Whether a trial was still improving near the last round that its budget allowed."""
    return bool(rounds and settings["early_stopping"] and rounds >= _NEAR_THE_LIMIT * settings["rounds"])


def run_last_fit(cache: FoldCache, request: FitRequest, rounds: int, is_refined: bool) -> Fit:
    family, settings = request.learner, request.settings
    if not isinstance(family, BoostedFamily):
        return run_fold(cache, request, None, [0]).fit
    if is_refined:
        rounds, settings = family.refine(settings, rounds, was_cut_short(settings, rounds))
    job, recipe, scale = cache.job(settings, None, seed_of(cache, request, None))
    run, steps = family.start(job), _STEPS if cache.training.is_sampled else 1
    del job  # a run has its own, smaller form of the features
    for done, step in enumerate(np.diff(np.arange(steps + 1) * rounds // steps).tolist(), 1):
        if step:
            run.grow(step)
        cache.shares_grown[f"{request.family}-{request.number}"] = done / steps
    return Fit(recipe, run.predictor().first(rounds), scale)
