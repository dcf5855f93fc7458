"""Measure which columns matter, and how, on out-of-fold rows."""

from dataclasses import replace

from foldwise.core import archive
from foldwise.core.files import kept_json, read_json, write_json
from foldwise.evaluation.plain import plain
from foldwise.features.rows import TrainingSet
from foldwise.inference.storage import load_trusted
from foldwise.io.spreadsheet import save_csv
from foldwise.project import paths
from foldwise.project.results import load_inspection
from foldwise.project.searches import load_fits, load_searches
from foldwise.selection.selector import Validation
from foldwise.stages.stamps import stage_params
from foldwise.workflow.explain import Explained, explain


def run() -> None:
    params, _ = stage_params()
    model, validation = load_trusted(paths.CANDIDATE), archive.load(paths.VALIDATION, Validation)
    # Nothing here depends on the threshold, so an edit of that alone keeps the last results.
    fitted = [model.schema, model.members, validation.fold_members, replace(model.postprocessor, threshold=0)]
    folders = [paths.TRAINING_SET, *(paths.TUNED / family / "search" for family in params.families)]
    context = [read_json(paths.stamp("explain")), archive.digest(fitted), *map(archive.saved_digest, folders)]
    with kept_json(paths.state() / "explanation.json", context) as found:
        if not found:
            training = archive.load(paths.TRAINING_SET, TrainingSet, is_mapped=True)
            found |= plain(
                explain(training, load_searches(params), load_fits, model, validation, params).inspection
            )
    write_json(paths.EXPLANATION, found)
    save_csv(Explained(load_inspection()).importance, paths.IMPORTANCE)
