"""A member's fit on all the training rows, which may be many times those that its trial learnt from."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.params import Params
from foldwise.families.base import BoostedFamily
from foldwise.families.registry import find_family
from foldwise.features.rows import TrainingSet
from foldwise.features.views import TREE_VIEWS
from foldwise.inference.member import Fit, Member
from foldwise.tuning.budget import Budget
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.fitting import FitRequest, run_fold, seed_of

_MOST_EXTRA_ROUNDS = 1.4  # unless the folds held only a sample
_MOST_CELLS = 660_000_000  # float32 values that fits may hold at one time
_STEPS = 50  # in which a long fit reports its progress


@dataclass(frozen=True)
class LastFit:
    name: str
    request: FitRequest
    rounds: int
    work: float
    cells: int  # about the most that it holds in memory


def plan_last_fit(member: Member, training: TrainingSet, params: Params) -> LastFit:
    """More rows take more rounds. After a search on a sample, the members share a budget by their weights."""
    block = params.families[member.family]
    family = find_family(member.family, block.estimator)
    budget, settings = Budget(family, training, params.search.effort), member.settings
    shape = budget.shape(settings)
    copies = 1 if settings["features"] in TREE_VIEWS else 3  # before scaling, after it, and the learner's own
    rows = min(len(training.rows), settings.get("max_rows") or len(training.rows))
    rounds = round(member.rounds * min((rows / shape.rows) ** 0.5, _MOST_EXTRA_ROUNDS))
    if training.is_sampled and "max_rows" not in block.space:
        rows = min(len(training.rows), _MOST_CELLS // (copies * shape.features))
        allowance, whole = member.weight * budget.for_last_fits, replace(shape, rows=rows)
        settings = settings | {"max_rows": rows}
        if isinstance(family, BoostedFamily):
            wanted = max(round(member.rounds * (rows / shape.rows) ** 0.5), 1)
            rounds, settings = family.lengthen(settings, whole, member.rounds, wanted, allowance)
        else:
            settings = budget.afford(settings, list(block.space), whole, allowance)
            rows = settings["max_rows"]
    shape = replace(shape, rows=rows)
    is_boosted = isinstance(family, BoostedFamily)
    work = rounds * family.round_work(settings, shape) if is_boosted else family.work(settings, shape)  # type: ignore[attr-defined]
    request = FitRequest(member.family, block.estimator, member.number, settings)
    return LastFit(member.name, request, rounds, work, copies * rows * shape.features)


def side_by_side_at_most(fits: list[LastFit]) -> int:
    return max(_MOST_CELLS // max(fit.cells for fit in fits), 1)


def run_last_fit(cache: FoldCache, request: FitRequest, rounds: int) -> Fit:
    family = request.learner
    if not isinstance(family, BoostedFamily):
        return run_fold(cache, request, None, [0]).fit
    job, recipe, scale = cache.job(request.settings, None, seed_of(cache, request, None))
    run, steps = family.start(job), _STEPS if cache.training.is_sampled else 1
    for done, step in enumerate(np.diff(np.arange(steps + 1) * rounds // steps).tolist(), 1):
        if step:
            run.grow(step)
        cache.shares_grown[f"{request.family}-{request.number}"] = done / steps
    return Fit(recipe, run.predictor().first(rounds), scale)
