"""Single fits, for testing a family without a project."""

from functools import partial

import numpy as np

from foldwise.core.task import Task
from foldwise.families.base import BoostedFamily, Job
from foldwise.families.registry import find_family
from foldwise.splitting.folds import inner_folds
from foldwise.tuning.cache import SEARCH_KEYS
from foldwise.tuning.space import parse_space
from foldwise.tuning.strategies import RandomSearch

TASKS = {
    "binary": Task("binary", (0, 1)),
    "multiclass": Task("multiclass", (0, 1, 2)),
    "regression": Task("regression", metric="rmse"),
}


def make_rows(kind, rows=300, seed=0, blanks=False):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 4)).astype(np.float32)
    signal = (features[:, 0] + features[:, 1] * features[:, 2] / 2 + rng.normal(size=rows) / 3) / 1.2
    if blanks:
        features[:, :2][rng.random((rows, 2)) < 0.15] = np.nan
    y = {"binary": signal > 0, "multiclass": np.digitize(signal, [-0.5, 0.5]), "regression": signal}[kind]
    return np.asfortranarray(features), y.astype(np.float64)


def make_job(family, kind, train, y, valid=None, weight=None, loss=None, monotone=(), **changes):
    defaults = RandomSearch(family.defaults, [], parse_space(family.space), 0).propose(0, [])
    settings = {name: value for name, value in (defaults | changes).items() if name not in SEARCH_KEYS}
    loss = loss or ("squared" if kind == "regression" else "log_loss")
    valid = train if valid is None else valid
    return Job(
        task=TASKS[kind],
        train=train,
        y=y,
        weight=weight,
        valid=valid,
        loss=loss,
        monotone=monotone,
        settings=settings,
        inner_folds=partial(inner_folds, np.arange(len(y)), None, 0, 0),
    )


def fit(name, kind, train, y, rounds=20, estimator=None, **options):
    family = find_family(name, estimator)
    job = make_job(family, kind, train, y, **options)
    if not isinstance(family, BoostedFamily):
        return family.fit(job)
    run = family.start(job)
    run.grow(rounds)
    return run.predictor()
