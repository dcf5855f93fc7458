"""Ranges and segments hold enough rows, and their names give no row away."""

import doctest

import numpy as np
import pandas as pd
import pytest

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.evaluation import pooling
from foldwise.evaluation.segments.cutting import by_value, cut

SOURCES = {
    "salaries": lambda rng, rows: rng.lognormal(10, 1, rows),
    "counts": lambda rng, rows: rng.poisson(1.5, rows).astype(float),
    "mostly zero": lambda rng, rows: rng.gamma(2, 500, rows) * (rng.random(rows) < 0.1),
    "mostly one": lambda rng, rows: np.where(rng.random(rows) < 0.9, 1, rng.random(rows)),
    "tiny": lambda rng, rows: 1e-12 * rng.normal(size=rows),
    "huge": lambda rng, rows: 1e300 * rng.normal(size=rows),
}


def test_the_examples():
    assert doctest.testmod(pooling) == (0, 1)


@pytest.mark.parametrize("source", SOURCES)
def test_no_range_is_small_and_no_edge_is_one_rows_value(source):
    rng = np.random.default_rng(0)
    for rows in [5, 9, 10, 11, *rng.integers(12, 2000, 25)]:
        values = np.sort(SOURCES[source](rng, rows))
        edges = pooling.even_edges(values, int(rng.integers(2, 100)))
        assert np.bincount(edges.searchsorted(values)).min() >= FEWEST_ROWS
        assert not any(edge % 1 and edge in values for edge in edges)


def test_ranges_are_about_even_and_named_by_round_numbers():
    salaries = pd.Series(SOURCES["salaries"](np.random.default_rng(0), 5000))
    segments = cut(salaries, 4)
    assert segments.names == ["up to 11,000", "11,000 to 20,000", "20,000 to 40,000", "over 40,000"]
    assert (segments.of_row == pd.cut(salaries, [0, 11e3, 20e3, 40e3, np.inf], labels=False)).all()
    assert np.bincount(segments.of_row) == pytest.approx(1250, rel=0.2)


@pytest.mark.parametrize(("source", "name"), [("mostly zero", "0"), ("mostly one", "1")])
def test_a_common_value_has_a_range_to_itself(source, name):
    cells = pd.Series(SOURCES[source](np.random.default_rng(0), 1000))
    segments = cut(cells)
    assert ((segments.of_row == segments.names.index(name)) == (cells == int(name))).all()


def test_small_levels_are_pooled_and_a_small_pool_is_left_out():
    cells = pd.Series(["a"] * 9 + ["b"] * 5 + ["ann"] * 4 + ["bob"] + [None] * 2)
    segments = by_value(cells, 20)
    assert segments.names == ["a", "b", "(others)"] and list(map(len, segments.members())) == [9, 5, 7]
    fewer = segments.take(np.arange(13))
    assert fewer.names == ["a"] and fewer.of_row.tolist() == [0] * 9 + [-1] * 4


@pytest.mark.parametrize("dtype", ["float", "str", "datetime64[us]", "boolean"])
def test_a_blank_column_is_one_segment(dtype):
    assert cut(pd.Series([None] * 8, dtype=dtype)).names == ["(blank)"]
