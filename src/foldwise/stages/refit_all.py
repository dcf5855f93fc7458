"""The part of `persist` for `model.refit: all`, apart so that other runs need not import it."""

from dataclasses import replace

import numpy as np

from foldwise.core import archive, paths
from foldwise.core.params import Params
from foldwise.features.training_set import make_training_set
from foldwise.model.model import Model
from foldwise.model.refitting import refit
from foldwise.model.storage import load_trusted
from foldwise.table.plan import Plan
from foldwise.table.table import load_table
from foldwise.table.target import encode_target


def refit_on_every_row(params: Params) -> Model:
    model, table, plan = load_trusted(paths.CANDIDATE), load_table(), archive.load(paths.PLAN, Plan)
    # The training rows keep their positions, so the folds still point at them.
    others = np.setdiff1d(np.flatnonzero(~np.isnan(encode_target(table.frame, table.schema))), plan.train)
    if not len(others):
        return model
    plan = replace(plan, train=np.concatenate([plan.train, others]))
    coder = model.coder.with_levels_of(table.frame.iloc[others])
    print(f"Refitting on all {len(plan.train):,} rows. The scores describe the model before this refit.")
    return refit(model, make_training_set(table, plan, model.task, coder, params.split.seed), params)
