"""What a column says reaches the matrix."""

import numpy as np
import pandas as pd
import pytest

from foldwise.features.inputs import fit_encoder
from foldwise.inference.documents import grams_of
from foldwise.schema.columns import Column

RNG = np.random.default_rng(0)


def encoded(cells, column):
    frame = pd.DataFrame({"x": cells})
    encoder = fit_encoder(frame, [column])
    return encoder, encoder.encode(frame).values


@pytest.mark.parametrize(
    ("starts", "step"), [([2001234500017, 2907654300015], 10), ([15e8, 17e8], 30), ([20190304, 20240304], 1)]
)
def test_long_numbers_stay_apart(starts, step):
    _, values = encoded(RNG.choice(starts, 200) + step * RNG.integers(2, size=200), Column("x", "number"))
    assert np.unique(values, axis=1).shape[1] == 4


def test_ordinary_numbers_are_one_line_and_no_row_sets_the_offset():
    for cells in (RNG.normal(size=5000), RNG.integers(10**9, size=5000)):
        assert len(encoded(cells, Column("x", "number"))[1]) == 1
    seconds = 1.7e9 + RNG.uniform(0, 1000, 99)
    assert encoded(seconds, Column("x", "number"))[0].inputs[0].offset % 100 == 0


def test_lists_give_their_items_or_a_summary():
    _, items = encoded(["[1, 2.5]", None, "[-3, 4]"], Column("x", "text", format="list of 2"))
    np.testing.assert_array_equal(items, [[1, np.nan, -3], [2.5, np.nan, 4]])
    _, summary = encoded(["[1, 2.5, 1]", None, "[]", "[4]", "[]"], Column("x", "text", format="list"))
    blank = [np.nan] * 3
    np.testing.assert_array_equal(
        summary.T, [[3, 1.5, 1, 2.5], [np.nan, *blank], [0, *blank], [1, 4, 4, 4], [0, *blank]]
    )


def test_words_of_any_script():
    assert {"iphone", "很 好", "5"} <= grams_of("iPhone很好5星")
    assert grams_of("हिन्दी भाषा।") == {"हिन्दी", "भाषा", "हिन्दी भाषा"}
