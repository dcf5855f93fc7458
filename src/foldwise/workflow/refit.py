"""Step 6, with `model.refit: all`: fit the evaluated model again, on the test rows too."""

from dataclasses import replace

import numpy as np

from foldwise.core.params import Params
from foldwise.core.progress import Console
from foldwise.features.training_set import make_training_set
from foldwise.inference.model import Model
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.selection.domain import target_domain
from foldwise.selection.refitting import refit
from foldwise.selection.sharing import shareable_schema
from foldwise.splitting.plan import Plan


def refit_on_every_row(table: Table, plan: Plan, model: Model, params: Params, console: Console) -> Model:
    table = plan.applied_to(table)
    # The training rows keep their positions, so the folds still point at them.
    others = np.setdiff1d(np.flatnonzero(~np.isnan(encode_target(table.frame, table.schema))), plan.train)
    if not len(others):
        return model
    plan = replace(plan, train=np.concatenate([plan.train, others]))
    console.say(
        f"Refitting on all {len(plan.train):,} rows. The scores describe the model before this refit."
    )
    training = make_training_set(table, plan, model.task, params, model.encoder)
    schema = shareable_schema(table.schema, table.take(plan.train))
    postprocessor = model.postprocessor
    if model.task.is_regression:
        postprocessor = replace(postprocessor, clip=target_domain(training.rows, params.model.clip))
    return refit(replace(model, schema=schema, postprocessor=postprocessor), training, params, console)
