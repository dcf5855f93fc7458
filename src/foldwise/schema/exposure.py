"""`data.exposure`: the model learns a rate, and multiplies it by each row's exposure."""

from dataclasses import replace

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.schema.table import Table


def with_exposure(table: Table, params: Params) -> Table:
    """The contract has refused a blank or negative exposure. In new rows, 0 is allowed and predicts 0."""
    name = params.data.exposure
    if name is None:
        return table
    if table.schema.task != "regression":
        raise FoldwiseError(
            f"data.exposure is for counts and amounts, but data.task is {table.schema.task}. Remove one."
        )
    if table.schema[name].role != "feature":
        raise FoldwiseError(
            f"data.exposure: {name!r} is the {table.schema[name].role} too. Give each its own column."
        )
    if len(empty := np.flatnonzero(table.frame[name] <= 0)):
        raise FoldwiseError(
            f"data.exposure: {name!r} is 0 in {len(empty):,} of the rows, first in data row "
            f"{', '.join(str(row + 1) for row in empty[:5])}. They say nothing about a rate, so remove them."
        )
    if len(table.schema.features) == 1 and not params.data.related:
        raise FoldwiseError(
            "The table has no column to learn from but data.exposure. Check data.ignore and data.features."
        )
    return replace(table, schema=replace(table.schema, scale=name))
