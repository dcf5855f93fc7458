"""Measure which columns matter, and how, on out-of-fold rows."""

from foldwise.core import archive, paths
from foldwise.core.files import write_json
from foldwise.core.spreadsheet import save_csv
from foldwise.evaluation.explanation import explain, importance_table
from foldwise.features.rows import TrainingSet
from foldwise.model.selection import Validation
from foldwise.model.storage import load_trusted
from foldwise.stages.stamps import stage_params
from foldwise.tuning.results import load_fits, load_searches


def run() -> None:
    params, _ = stage_params()
    found = explain(
        archive.load(paths.TRAINING_SET, TrainingSet), load_searches(params), load_fits,
        load_trusted(paths.CANDIDATE), archive.load(paths.VALIDATION, Validation), params,
    )  # fmt: skip
    save_csv(importance_table(found["importance"]), paths.IMPORTANCE)
    write_json(paths.EXPLANATION, found)
