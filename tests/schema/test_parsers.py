"""The value parsers, against Python's own formatting."""

import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.io.cells import TEXT
from foldwise.io.labels import Spellings, choose_levels, fold
from foldwise.schema.parsing.dates import FORMATS, ISO, formats_shaped_like, parse_dates
from foldwise.schema.parsing.numbers import COMMA, POINT, STYLES, parse_numbers

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
DRESSES = ["{sign}{n}", "{sign}${n}", "€ {sign}{n}", "{sign}{n} %", "{sign}{n}\xa0EUR", "{n}{sign}"]


def text(*cells):
    return pa.array(cells, TEXT)


@seeded
@given(
    st.integers(-(10**14), 10**14),
    st.sampled_from(STYLES),
    st.sampled_from(["", "mark", " ", "'", "\u202f"]),
    st.sampled_from(DRESSES),
)
def test_a_written_number_is_read_back(cents, style, grouping, dress):
    decimal, mark = ".," if style == POINT else ",."
    digits = f"{abs(cents) // 100:_}{decimal}{abs(cents) % 100:02}".replace(
        "_", grouping.replace("mark", mark)
    )
    assert parse_numbers(text(dress.format(sign="-" * (cents < 0), n=digits)), style)[0] == cents / 100


@seeded
@given(st.floats(allow_nan=False))
def test_a_float_is_exact_also_beside_a_word(value):
    assert parse_numbers(text(repr(value), "word"), POINT)[0] == value
    assert parse_numbers(text(repr(value).replace(".", ","), "word"), COMMA)[0] == value


@seeded
@given(st.lists(st.text("0123456789.,-+eE$%() '", min_size=1, max_size=8).map(str.strip), max_size=20))
def test_a_number_does_not_depend_on_its_neighbours(cells):
    for style in STYLES:
        alone = [parse_numbers(text(cell), style)[0] for cell in cells]
        np.testing.assert_array_equal(parse_numbers(text(*cells, "word"), style)[:-1], alone)


@pytest.mark.parametrize(
    ("cell", "value"),
    [("(1,234.50)", -1234.5), ("−3", -3), ("12,34,567", 1234567), ("1e-3", 0.001), ("+5", 5), (".5", 0.5)]
    + [
        (cell, np.nan)
        for cell in ("1,23", "0,123", "1.2.3", "0x1F", "735-739", "36 months", "-5-", "$", "1 2")
    ],
)
def test_numbers_and_what_only_looks_like_one(cell, value):
    np.testing.assert_equal(parse_numbers(text(cell), POINT)[0], value)


@seeded
@given(
    st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2060, 1, 1)),
    st.sampled_from([pattern for pattern in FORMATS if "%d" in pattern]),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S.%f", " %I:%M:%S %p", "T%H%M%S", " %H:%M:%S%z", "T%H:%M%z"]),
    st.integers(-48, 56),
)
def test_a_written_date_is_read_back(moment, pattern, time, quarters):
    zone = datetime.timezone(datetime.timedelta(minutes=15 * quarters))
    written = moment.replace(tzinfo=zone).strftime(pattern + time)
    expected = datetime.datetime.strptime(written, pattern + time)
    if expected.tzinfo:
        expected = expected.astimezone(datetime.UTC).replace(tzinfo=None)
    assert pattern in formats_shaped_like([written])
    assert parse_dates(text(written), pattern)[0] == np.datetime64(expected)
    assert parse_dates(text(written, "word"), pattern)[0] == np.datetime64(expected)


@seeded
@given(
    st.lists(st.text(max_size=12) | st.text("0123/-:T .", max_size=20), max_size=10), st.sampled_from(FORMATS)
)
def test_any_text_gives_a_value_or_a_blank(cells, pattern):
    assert len(parse_dates(text(*cells), pattern)) == len(parse_numbers(text(*cells), COMMA)) == len(cells)


@pytest.mark.parametrize("cell", ["2023-02-30", "2023-13-01", "2023-01-01 25:00", "today", "2023-01-01 x"])
def test_an_impossible_date_is_not_moved_to_a_possible_one(cell):
    assert np.isnat(parse_dates(text(cell), ISO)[0])


@seeded
@given(st.lists(st.text("aAßé 07.", min_size=1, max_size=4).filter(str.strip), min_size=1))
def test_every_spelling_finds_its_level(cells):
    levels = choose_levels((cell, 1) for cell in cells)
    assert len(levels) == len(set(map(fold, cells)))
    assert all(fold(Spellings(levels).find(cell)) == fold(cell) for cell in cells)


def test_a_code_without_its_zeros_is_found_only_if_that_is_certain():
    spellings = Spellings(["007", "01", "001", "1.50"])
    assert [spellings.find(cell) for cell in ("7", "7.0", "1", "01", "1.5")] == [
        "007",
        "007",
        None,
        "01",
        "1.50",
    ]
