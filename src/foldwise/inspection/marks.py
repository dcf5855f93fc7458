"""From a line of the matrix back to the user's values, and to the marks of a chart along them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.task import Task
from foldwise.evaluation.segments.cutting import BLANK, OTHERS, as_floats, cut
from foldwise.inference.matrix import Input
from foldwise.inspection.results import Effect, Line
from foldwise.schema.columns import Schema

_LEVELS, _CLASSES = 8, 4


class Marks(NamedTuple):
    """Places along a column, and the rows that each stands for. There are always enough of those."""

    name: str
    kind: str
    values: list[str] | list[float]
    rows: list[np.ndarray]


def kind_of(item: Input, schema: Schema) -> str:
    """A part of a date, such as its month, is a number."""
    return schema[item.column].kind if item.kind == "number" and not item.part else item.kind


def decode(values: np.ndarray, item: Input, schema: Schema) -> pd.Series:
    """The cells behind a line of numbers or of levels' codes."""
    codes, distinct = pd.factorize(values)
    if (kind := kind_of(item, schema)) in ("category", "boolean"):
        labels = [item.label(code) if kind == "category" else str(bool(code)).lower() for code in distinct]
        return pd.Series(np.array([*labels, None])[codes], dtype="str")
    # Through its text, the float32 of 0.3 becomes 0.3 again, and not 0.30000001.
    numbers = np.append(distinct.astype(str).astype(float) * item.unit + item.offset, np.nan)[codes]
    return pd.Series(np.floor(numbers).astype("datetime64[D]") if kind == "date" else numbers)


def find_marks(values: np.ndarray, item: Input, schema: Schema, most: int) -> Marks:
    """The commonest levels, or the middles of up to about `most` ranges."""
    cells, kind = decode(values, item, schema), kind_of(item, schema)
    segments = cut(cells, most, _LEVELS)
    members = dict(zip(segments.names, segments.members(), strict=True))
    members = {name: rows for name, rows in members.items() if name not in (BLANK, OTHERS)}
    if kind in ("category", "boolean"):
        return Marks(item.name, kind, list(members), list(members.values()))
    numbers = as_floats(cells)
    middles = [_middle(rows[np.argsort(numbers[rows], kind="stable")]) for rows in members.values()]
    return Marks(item.name, kind, [float(numbers[rows].mean()) for rows in middles], middles)


def as_effects(task: Task, marks: list[Marks], means: list[np.ndarray]) -> list[Effect]:
    """`means` are (values, width). Of many classes, all the charts show the same few that move most."""
    moved = sum((np.ptp(each, axis=0) for each in means), start=np.zeros(task.width))
    outputs = sorted(np.argsort(-moved, kind="stable")[:_CLASSES].tolist())
    if task.kind == "binary":
        outputs = [task.positive]
    return [
        Effect(name, kind, values, [Line(output, each[:, output].tolist()) for output in outputs])
        for (name, kind, values, _), each in zip(marks, means, strict=True)
    ]


def _middle(rows: np.ndarray) -> np.ndarray:
    """The middle half, so that an outlier does not pull the mark."""
    trimmed = min(len(rows) // 4, (len(rows) - FEWEST_ROWS) // 2)
    return rows[trimmed : len(rows) - trimmed]
