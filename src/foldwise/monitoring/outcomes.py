"""Which new rows can be scored: those with a target that the model knows, and a usable weight."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldwise.schema.columns import Schema
from foldwise.schema.conform import Notice
from foldwise.schema.target import encode_target

_NEW_CLASS = "a class that training did not have, which the scores leave out"
_NO_WEIGHT = "a blank or negative weight, which the scores leave out"


class Outcomes(NamedTuple):
    rows: np.ndarray  # positions in the frame
    y: np.ndarray
    weight: np.ndarray
    notices: Counter[Notice]


def known_outcomes(typed: pd.DataFrame, schema: Schema) -> Outcomes:
    name = schema.target.name
    target, notices = typed[name], Counter[Notice]()
    if schema.classes:
        is_new = target.notna() & ~target.isin(schema.classes)
        notices[Notice(name, _NEW_CLASS)] = int(is_new.sum())
        target = target.mask(is_new)
    y, weight = encode_target(target.to_frame(), schema), np.ones(len(typed))
    for column in schema.with_role("weight"):
        if column.name in typed:
            weight = typed[column.name].to_numpy(float, na_value=np.nan)
            notices[Notice(column.name, _NO_WEIGHT)] = int((~np.isnan(y) & ~(weight >= 0)).sum())
    rows = np.flatnonzero(~np.isnan(y) & (weight > 0) & np.isfinite(weight))
    return Outcomes(rows, y[rows], weight[rows], +notices)
