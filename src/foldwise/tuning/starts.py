"""The trials that a family runs after its defaults, and before it draws any."""

from foldwise.families.base import Family
from foldwise.inference.member import Hyperparameters
from foldwise.tuning.portfolio import PORTFOLIO
from foldwise.tuning.space import Space

SMALL_ROWS = 4000


def starts_of(family: Family, space: Space, rows: int) -> list[Hyperparameters]:
    """The family's own starts, among the learned portfolio's for a table of this size."""
    if (learned := PORTFOLIO.get(type(family).__module__.removeprefix("foldwise.families."))) is None:
        return family.starts
    (keys,), entries = learned["keys"], learned["small" if rows < SMALL_ROWS else "large"]
    first, *others = [dict(zip(keys, entry, strict=True)) for entry in entries]
    # These are for features that the portfolio was learned without, and that a search may not have.
    own = [start for start in family.starts if start["features"] in space["features"]]
    return [first, *own, *others]
