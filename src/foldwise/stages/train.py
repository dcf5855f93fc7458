"""Weight the best trials, calibrate them, and save the candidate model."""

from functools import cache

import pyarrow as pa

from foldwise.core import archive
from foldwise.core.progress import Console
from foldwise.features.rows import TrainingSet
from foldwise.project import paths
from foldwise.project.searches import load_fits, load_searches
from foldwise.project.table_file import load_table
from foldwise.project.trial_store import open_trial_store
from foldwise.selection.refitting import fit_last
from foldwise.splitting.plan import Plan
from foldwise.stages.stamps import stage_params
from foldwise.workflow.train import train


def run() -> None:
    params, reused = stage_params()
    plan, training = (
        archive.load(paths.PLAN, Plan),
        archive.load(paths.TRAINING_SET, TrainingSet, is_mapped=True),
    )
    searches = load_searches(params)
    model, validation = train(load_table(), plan, training, searches, cache(load_fits), params, reused)
    del plan
    pa.default_memory_pool().release_unused()  # the table's, which the last fit needs
    model = fit_last(model, validation, training, params, Console(), open_trial_store("train", params))
    archive.save(model, paths.CANDIDATE)
    archive.save(validation, paths.VALIDATION)
    members = sorted(model.members, key=lambda member: -member.weight)
    print("Members: " + ", ".join(f"{member.name} {member.weight:.0%}" for member in members))
