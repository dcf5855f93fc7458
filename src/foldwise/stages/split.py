"""Plan the test rows and the folds, check the data, and encode the training rows."""

from dataclasses import asdict

from foldwise.core import archive
from foldwise.core.files import write_json
from foldwise.core.findings import FailedChecks
from foldwise.core.progress import Console
from foldwise.project import paths
from foldwise.project.table_file import load_table
from foldwise.schema.columns import Schema
from foldwise.stages.stamps import stage_params
from foldwise.workflow.split import split


def run() -> None:
    params, _ = stage_params()
    has_champion = (paths.champion() / archive.MANIFEST).is_file()
    champion = archive.load(paths.champion(), Schema) if has_champion else None
    try:
        plan, training, findings = split(load_table(), params, Console(), champion)
    except FailedChecks as failure:
        write_json(paths.CHECKS, list(map(asdict, failure.findings)))
        raise
    write_json(paths.CHECKS, list(map(asdict, findings)))
    archive.save(plan, paths.PLAN)
    archive.save(training, paths.TRAINING_SET)
