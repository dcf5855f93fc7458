"""Measure which columns matter, and how, on out-of-fold rows."""

from foldwise.core import archive
from foldwise.core.files import write_json
from foldwise.evaluation.plain import plain
from foldwise.features.rows import TrainingSet
from foldwise.inference.storage import load_trusted
from foldwise.io.spreadsheet import save_csv
from foldwise.project import paths
from foldwise.project.searches import load_fits, load_searches
from foldwise.selection.selector import Validation
from foldwise.stages.stamps import stage_params
from foldwise.workflow.explain import explain


def run() -> None:
    params, _ = stage_params()
    made = explain(
        archive.load(paths.TRAINING_SET, TrainingSet, is_mapped=True), load_searches(params), load_fits,
        load_trusted(paths.CANDIDATE), archive.load(paths.VALIDATION, Validation), params,
    )  # fmt: skip
    save_csv(made.importance, paths.IMPORTANCE)
    write_json(paths.EXPLANATION, plain(made.inspection))
