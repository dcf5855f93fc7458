"""Weight the best trials, calibrate them, and save the candidate model."""

from functools import cache

import foldwise.model.storage  # noqa: F401  (the fits' classes)
from foldwise.core import archive, paths
from foldwise.features.rows import TrainingSet
from foldwise.model.training import train
from foldwise.stages.stamps import stage_params
from foldwise.table.plan import Plan
from foldwise.table.table import load_table
from foldwise.tuning.results import load_fits, load_searches


def run() -> None:
    params, reused = stage_params()
    table, plan = load_table(), archive.load(paths.PLAN, Plan)
    training, fits = archive.load(paths.TRAINING_SET, TrainingSet), cache(load_fits)
    model, validation = train(
        table.schema, table.frame.iloc[plan.train], training, load_searches(params),
        lambda trial: fits(trial.family)[trial.number], params, reused,
    )  # fmt: skip
    archive.save(model, paths.CANDIDATE)
    archive.save(validation, paths.VALIDATION)
    members = sorted(model.members, key=lambda member: -member.weight)
    print("Members: " + ", ".join(f"{member.name} {member.weight:.0%}" for member in members))
