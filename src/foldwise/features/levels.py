"""A category as one numbered feature, for learners that count each value apart."""

import numpy as np

from foldwise.features.categories import Lookup
from foldwise.features.coding import value_bits
from foldwise.features.recipe import Encoded
from foldwise.features.rows import Rows


def number_levels(rows: Rows, index: int) -> Encoded:
    """A level that these rows lack becomes a blank."""
    keys, at = np.unique(value_bits(rows.coded.values[index]).astype(np.uint64), return_inverse=True)
    table = np.append(np.arange(len(keys)), np.nan).astype(np.float32)[None]
    return Lookup((index,), keys, table, ["level"]), table[:, at]
