"""Swap the evaluated candidate into models/final, so that a failed run leaves the last model usable."""

from foldwise.core import archive, paths
from foldwise.stages.stamps import stage_params


def run() -> None:
    params, _ = stage_params()
    if params.model.refit != "all":
        archive.copy(paths.CANDIDATE, paths.FINAL)
        return
    from foldwise.stages.refit_all import refit_on_every_row

    archive.save(refit_on_every_row(params), paths.FINAL)
