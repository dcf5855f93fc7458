"""Swap the evaluated candidate into models/final, so that a failed run leaves the last model usable."""

from foldwise.core import archive
from foldwise.project import paths
from foldwise.stages.stamps import stage_params


def run() -> None:
    params, _ = stage_params()
    if params.model.refit != "all":
        archive.copy(paths.CANDIDATE, paths.FINAL)
        return
    # Other runs only copy files, and need not wait for these imports.
    from foldwise.core.progress import Console
    from foldwise.inference.storage import load_trusted
    from foldwise.project.table_file import load_table
    from foldwise.splitting.plan import Plan
    from foldwise.workflow.refit import refit_on_every_row

    plan, model = archive.load(paths.PLAN, Plan), load_trusted(paths.CANDIDATE)
    archive.save(refit_on_every_row(load_table(), plan, model, params, Console()), paths.FINAL)
