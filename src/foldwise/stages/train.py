"""Weight the best trials, calibrate them, and save the candidate model."""

from functools import cache

from foldwise.core import archive
from foldwise.features.rows import TrainingSet
from foldwise.project import paths
from foldwise.project.searches import load_fits, load_searches
from foldwise.project.table_file import load_table
from foldwise.splitting.plan import Plan
from foldwise.stages.stamps import stage_params
from foldwise.workflow.train import train


def run() -> None:
    params, reused = stage_params()
    table, plan = load_table(), archive.load(paths.PLAN, Plan)
    training = archive.load(paths.TRAINING_SET, TrainingSet)
    model, validation = train(table, plan, training, load_searches(params), cache(load_fits), params, reused)
    archive.save(model, paths.CANDIDATE)
    archive.save(validation, paths.VALIDATION)
    members = sorted(model.members, key=lambda member: -member.weight)
    print("Members: " + ", ".join(f"{member.name} {member.weight:.0%}" for member in members))
