"""A family's output folder: its Search, and beside it the fold fits, which few readers need."""

from foldwise.core import archive
from foldwise.core.params import Params
from foldwise.inference.member import Fit
from foldwise.project import paths
from foldwise.tuning.trial import Search


def save_search(search: Search, fits: dict[int, list[Fit]]) -> None:
    archive.save(search, paths.TUNED / search.family / "search")
    archive.save(fits, paths.TUNED / search.family / "fits")


def load_searches(params: Params) -> list[Search]:
    """By params.yaml, not by folder: DVC leaves a removed family's output on disk."""
    return [archive.load(paths.TUNED / family / "search", Search) for family in params.families]


def load_fits(family: str) -> dict[int, list[Fit]]:
    """Each complete trial's fits, by its number."""
    return archive.load(paths.TUNED / family / "fits", dict)
