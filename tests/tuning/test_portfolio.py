"""The learned settings that families try first."""

import pytest

from foldwise.families.registry import find_family
from foldwise.tuning.portfolio import PORTFOLIO
from foldwise.tuning.space import parse_space
from foldwise.tuning.starts import SMALL_ROWS, starts_of
from foldwise.tuning.strategies import RandomSearch


@pytest.mark.parametrize("rows", [SMALL_ROWS - 1, SMALL_ROWS])
@pytest.mark.parametrize("name", PORTFOLIO)
def test_a_search_runs_each_entry_as_it_was_learned_and_then_draws(name, rows):
    family = find_family(name, None)
    space = parse_space(family.space)
    starts = starts_of(family, space, rows)
    search = RandomSearch(family.defaults, starts, space, seed=0)
    _, *tried, drawn = [search.propose(number, []) for number in range(len(starts) + 2)]
    assert all(start.items() <= settings.items() for start, settings in zip(starts, tried, strict=True))
    assert drawn not in tried


def test_starts_that_store_rows_are_left_out_of_a_search_without_that_view():
    family = find_family("booster", None)
    for views in (["plain"], ["plain", "neighbours"]):
        starts = starts_of(family, parse_space(family.space | {"features": views}), 100)
        assert any(start["features"] == "neighbours" for start in starts) == ("neighbours" in views)
