"""New rows, typed as the training rows were."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError, listing, suggest
from foldwise.io.cells import Origin, as_float64
from foldwise.io.frames import FRAME, Frame, columns_of, from_column
from foldwise.io.header import match_names
from foldwise.schema.blanked import as_in_training, label_of_blanks, refuse_blanked_labels
from foldwise.schema.columns import Column, Schema
from foldwise.schema.contract import breaches_in, enforce
from foldwise.schema.derived import derive
from foldwise.schema.parsing.convert import Typed, convert
from foldwise.schema.parsing.formats import Formats
from foldwise.schema.parsing.measures import MULTIPLES, PERCENT

NEW_CATEGORY = "a category that is new, or was rare in training"
INFINITY = "an infinity, which is read as a blank"
NEW_BLANK = "a blank, where training had none"
NEW_CURRENCY = "a currency, where training had plain numbers"
NO_DATA = "no data, and no prediction: empty rows and repeated headers are skipped"
_OPTIONAL = ("target", "weight", "identifier", "group", "baseline")


class Notice(NamedTuple):
    column: str | None
    what: str


@dataclass(frozen=True)
class Conformed:
    frame: pd.DataFrame
    counts: Counter[Notice]  # rows affected; add them up across batches

    @property
    def notices(self) -> list[str]:
        return describe_notices(self.counts)


def describe_notices(counts: Mapping[Notice, int]) -> list[str]:
    return [
        ("" if notice.column is None else f"Column {notice.column!r}: ")
        + f"{rows:,} {'row has' if rows == 1 else 'rows have'} {notice.what}."
        for notice, rows in counts.items()
    ]


def conform(frame: Frame, schema: Schema) -> Conformed:
    """The features, and whichever of the target, weight, identifier, group and baseline columns are there."""
    names, given_columns, index = columns_of(frame)
    series = dict(zip(names, given_columns, strict=True))
    found = find_columns(schema, series, "The DataFrame")
    if len(series) < len(names) and (repeated := [name for _, name in found if names.count(name) > 1]):
        raise FoldwiseError(f"The DataFrame has more than one column named {listing(repeated)}. Drop one.")
    formats = Formats((column for column, _ in found), is_new_rows=True)
    cells, as_given = {}, {}
    for column, given in found:
        values = series[given]
        dtype = getattr(values, "dtype", None)
        if column.kind == "number" and isinstance(dtype, np.dtype) and dtype.kind in "fiub":
            cells[column.name] = as_float64(values.to_numpy())
        else:
            if isinstance(values, pd.Series):
                refuse_blanked_labels(values, column)
            cells[column.name] = from_column(values)
            formats.observe(column.name, cells[column.name])
        if column.kind == "identifier":
            as_given[column.name] = (values if isinstance(values, pd.Series) else values.to_pandas()).array
    columns = [formats.settle(column) for column, _ in found]
    return type_rows(cells, schema, columns, Origin.of(FRAME, index), index, as_given)


def conform_inputs(frame: Frame, schema: Schema) -> Conformed:
    """As `conform`, for predicting alone: a placeholder in the target's column is no mistake."""
    return conform(frame, schema.recast("target", "weight", "baseline", to="ignored"))


def as_new_rows(typed: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Typed rows, written so that typing them again leaves no doubt about a blank or a scale."""
    written = {}
    for column in schema.columns:
        if column.name in typed and not column.is_generated:
            written[column.name] = values = typed[column.name]
            if column.unit in (PERCENT, *MULTIPLES):
                written[column.name] = values.astype("str") + column.unit
            elif column.na_labels:
                written[column.name] = values.astype(object)
    return pd.DataFrame(written, typed.index)


def find_columns(schema: Schema, present: Collection[Any], source: str) -> list[tuple[Column, Any]]:
    """The columns that new rows are read for, each with the name that it has among them."""
    inputs = schema.inputs
    needed = {column.name for column in inputs}
    wanted = [column for column in schema.columns if column.name in needed or column.role in _OPTIONAL]
    known = {column.name for column in schema.columns}
    names = match_names([column.name for column in wanted], present, known)
    require(inputs, names, set(present) - known, source)
    return [(column, names[column.name]) for column in wanted if column.name in names]


def require(columns: Sequence[Column], found: Collection[str], spare: Collection[Any], source: str) -> None:
    if absent := [column.name for column in columns if column.name not in found]:
        hint = suggest(absent[0], sorted(map(str, spare)))
        raise FoldwiseError(
            f"{source} lacks the column{'s' * (len(absent) > 1)} {listing(absent, 20)} of the model. "
            + (hint if hint.startswith("Did") else "Add what is missing, with blanks for unknown values.")
        )


def type_rows(
    cells: Mapping[str, Any],
    schema: Schema,
    columns: Sequence[Column],
    origin: Origin,
    index: pd.Index,
    as_given: Mapping[str, Any],
) -> Conformed:
    """Types the cells and enforces the contract. Columns in `as_given` are handed back as they are there."""
    values, checked, breaches = {}, [], []
    counts: Counter[Notice] = Counter()
    for column in columns:
        if column.name in as_given and not column.rules:
            values[column.name] = as_given[column.name]
            continue
        given = cells[column.name]
        if column.kind == "category" and given.null_count and (label := label_of_blanks(column)):
            counts[Notice(column.name, f"a blank, which is read as the label {label!r}")] = given.null_count
        typed = convert(as_in_training(given, column), column)
        values[column.name] = typed.values
        if not _is_lenient(column):
            breaches += breaches_in(column, typed, given)
        if column.role in ("feature", "source"):
            _count_notices(column, typed, counts)
        # A target that is not known yet often comes as an empty column.
        if column.role in ("feature", "source") or typed.blanks < len(index):
            checked.append(column)
    frame = pd.DataFrame(values, index=index, copy=False)
    enforce(frame, checked, origin, breaches)
    for column in columns:
        if column.name in as_given and column.rules:
            frame[column.name] = as_given[column.name]
    return Conformed(derive(frame, schema), counts)


def _is_lenient(column: Column) -> bool:
    """A third answer in a column that only looked like yes or no is a new category, not a mistake."""
    if column.is_declared or column.rules:
        return False
    return column.role == "ignored" or (column.role == "feature" and column.kind == "boolean")


def _count_notices(column: Column, typed: Typed, counts: Counter[Notice]) -> None:
    blanks = 0 if column.blanks else typed.blanks - len(typed.unreadable)
    new_labels = typed.new_labels + len(typed.unreadable)
    expected = column.pooled_share * len(typed.values)
    if new_labels <= 1.25 * expected + 4 * expected**0.5 + (column.pooled_share > 0.01):
        new_labels = 0  # about as many rare labels as training had
    found = {
        NEW_CATEGORY: new_labels,
        INFINITY: typed.infinities,
        NEW_BLANK: blanks,
        NEW_CURRENCY: typed.new_currencies,
    }
    for what, rows in found.items():
        if rows:
            counts[Notice(column.name, what)] = rows
