"""The target: which task it sets, and its values as numbers."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.core.errors import FoldwiseError, listing
from foldwise.core.params import DataParams
from foldwise.core.task import Label, TaskKind
from foldwise.io.cells import Origin, is_text, spread, write
from foldwise.io.labels import Spellings, fold, words_of
from foldwise.io.limits import MAX_CLASSES
from foldwise.schema.columns import Column, Schema
from foldwise.schema.parsing.convert import are_plain_integers
from foldwise.schema.parsing.kinds import as_category
from foldwise.schema.parsing.numbers import without_blank_words
from foldwise.schema.selection import Columns

_CLASS_WORDS = {"class", "label", "category", "type", "code", "cluster", "species", "digit"}
_MOST_CODES = 10
_FEW_VALUES = 20


def describe_target(column: Column, cells: pa.Array, task: str) -> Column:
    """Classes come back as they were written: integers stay integers, and yes and no stay text."""
    if column.kind == "category" and column.is_declared and are_plain_integers(cells):
        return replace(column, kind="number", levels=())
    if column.is_declared or not is_text(cells) or column.kind not in ("boolean", "number"):
        return column
    if column.kind == "boolean":
        labels = as_category(column, without_blank_words(cells))
        return (
            labels
            if len(labels.levels) == 2 and set(map(fold, labels.levels)) != {"true", "false"}
            else column
        )
    if not (twins := _spellings_of_one_number(cells, _FEW_VALUES if task == "auto" else MAX_CLASSES)):
        return column
    if task == "auto":
        raise FoldwiseError(
            f"The target {column.name!r} has {listing(twins)}, which are one number but may be different "
            "classes. Set data.task to multiclass or to regression."
        )
    return as_category(column, without_blank_words(cells))


def _spellings_of_one_number(cells: pa.Array, most_values: int) -> list[str]:
    """Such as 2.1 and 2.10, in a column of few values. A spelling on a single row is a slip."""
    if len(spread(cells).unique()) > most_values:
        return []
    counts: Counter[str] = Counter()
    for each in cells.drop_null().value_counts().to_pylist():
        counts[fold(each["values"])] += each["counts"]
    spellings = Spellings([text for text, count in counts.items() if count > 1])
    return next((twins for twins in map(spellings.with_value, counts) if len(twins) > 1), [])


def encode_target(frame: Columns, schema: Schema, origin: Origin | None = None) -> np.ndarray:
    """Each row's class index or number, and NaN where the target is blank or infinite."""
    values = _without_infinities(frame[schema.target.name])
    if schema.task == "regression":
        return values.to_numpy(float, na_value=np.nan)
    codes, labels = pd.factorize(values)
    index = {label: at for at, label in enumerate(schema.classes)}
    if unknown := [at for at, label in enumerate(labels) if label not in index]:
        rows = np.flatnonzero(np.isin(codes, unknown))
        place = origin.locate(rows) if origin else f"{len(rows):,} of the rows"
        raise FoldwiseError(
            f"The target {schema.target.name!r} is {listing(write(labels[at]) for at in unknown)} "
            f"in {place}, but its classes are {listing(schema.classes, 10)}. Correct or blank those cells."
        )
    return np.array([*(index[label] for label in labels), np.nan])[codes]


def with_task(schema: Schema, frame: pd.DataFrame, data: DataParams) -> Schema:
    """The schema with the task and the classes of these rows."""
    column = schema.target
    values = _without_infinities(frame[column.name]).dropna()
    distinct = values.drop_duplicates().sort_values()
    _check_variety(column, distinct, len(values))
    declared = data.columns.get(column.name)
    kind = declared.type if declared else None
    task, is_guess = data.task, False
    if task == "auto" and column.kind == "number" and len(distinct) > 2 and kind != "category":
        task, is_guess = (
            ("regression", False) if kind else _guess(column.name, distinct.to_numpy(), len(values))
        )
    if task == "regression":
        return replace(schema, task="regression", is_task_guessed=is_guess)
    _check_classes(column, distinct, task)
    task = "binary" if len(distinct) == 2 else "multiclass"
    return replace(schema, task=task, classes=_as_labels(distinct), is_task_guessed=is_guess)


def _without_infinities(values: pd.Series) -> pd.Series:
    return values.mask(np.isinf(values)) if values.dtype.kind == "f" else values


def _guess(name: str, distinct: np.ndarray, rows: int) -> tuple[TaskKind, bool]:
    if (distinct != np.round(distinct)).any():
        return "regression", False
    counts_up = distinct[0] in (0, 1) and distinct[-1] <= _MOST_CODES
    is_named = bool(_CLASS_WORDS.intersection(words_of(name)[-1:])) and len(distinct) <= MAX_CLASSES
    if (counts_up or is_named) and rows >= 3 * len(distinct):
        return "multiclass", not is_named
    return "regression", len(distinct) <= _FEW_VALUES


def _as_labels(distinct: pd.Series) -> tuple[Label, ...]:
    labels = distinct.tolist()
    if all(isinstance(label, float) and label.is_integer() for label in labels):
        return tuple(map(int, labels))
    return tuple(labels)


def _check_variety(column: Column, distinct: pd.Series, rows: int) -> None:
    target = f"The target {column.name!r}"
    if not rows:
        raise FoldwiseError(f"{target} is blank in every row. Fill it, or set data.target to another column.")
    if len(distinct) == 1:
        raise FoldwiseError(
            f"{target} has only one class or value, {write(distinct.iloc[0])!r}: nothing to learn. "
            "Add rows with other outcomes, or check data.target."
        )
    if column.kind == "date":
        raise FoldwiseError(f"{target} holds dates. Predict a number instead, such as the days until then.")
    is_mostly_distinct = column.kind == "category" and len(distinct) > max(_FEW_VALUES, rows / 2)
    if column.kind in ("text", "identifier") or is_mostly_distinct:
        raise FoldwiseError(
            f"{target} is free text: {len(distinct):,} different values in {rows:,} rows, such as "
            f"{listing(str(text)[:40] for text in distinct[:2])}. Set data.target to a column of classes "
            "or numbers."
        )


def _check_classes(column: Column, distinct: pd.Series, task: str) -> None:
    if len(distinct) > MAX_CLASSES:
        raise FoldwiseError(
            f"The target {column.name!r} has {len(distinct):,} classes, and the limit is {MAX_CLASSES}. "
            "Merge the rare ones, or set data.task to regression if they are amounts."
        )
    if task == "binary" and len(distinct) > 2:
        raise FoldwiseError(
            f"data.task is binary, but the target {column.name!r} has {len(distinct)} classes: "
            f"{listing(map(write, distinct))}. Set data.task to multiclass, or list what means a blank in "
            f"data.columns.{column.name}.missing."
        )
