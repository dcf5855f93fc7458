"""Copies and near copies of rows, and test rows that have a copy among the training rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.checks.context import Context
from foldwise.checks.flattery import describe_flattery
from foldwise.core.findings import Finding
from foldwise.splitting.groups import describing_columns, find_copies
from foldwise.splitting.probe.candidates import Targets, frequent_copies

_CHANCE_REPEATS = 0.002  # a large clean table has a few equal rows
_TO_PART = "If new rows will repeat these, set split.group to none."


def run(context: Context) -> Iterator[Finding]:
    found, rows = context.discovery("copies", "near copies"), np.concatenate([context.train, context.test])
    is_near = found is not None and found.cause == "near copies"
    copies = found.design.groups[rows] if found and is_near else _copies(context, rows)
    repeats = len(rows) - len(pd.unique(copies))
    straddling = int(np.isin(copies[len(context.train) :], copies[: len(context.train)]).sum())
    if not (found or straddling or repeats >= _CHANCE_REPEATS * len(rows)):
        return
    message = (
        f"Duplicate rows: {repeats:,} of {len(rows):,} are {'near ' * is_near}copies of another row. "
        f"Test rows with a copy among the training rows: {straddling:,}."
    )
    is_serious = bool(found or straddling > (0 if context.table.own_test_rows else len(context.test) / 100))
    if context.params.split.group == "none":
        is_serious, advice = False, "With split.group set to none, copies may fall on both sides of a split."
    elif straddling and context.table.own_test_rows:
        advice = "These flatter the test score. Remove them from the test rows."
    elif straddling:
        advice = "Remove them if they are not separate cases. To balance the classes, use data.weight."
    else:
        advice = (
            f"Copies stay on one side of each split. Remove them if they are not separate cases. {_TO_PART}"
        )
    if found:
        message += " " + describe_flattery(found, "copies stay on one side")
    yield Finding("duplicate_rows", "warning" if is_serious else "note", message, advice)


def _copies(context: Context, rows: np.ndarray) -> np.ndarray:
    """A row that occurs very often is a common case, unless many do, each with one target."""
    frame = context.table.take(rows).only([column.name for column in describing_columns(context.schema)])
    frequent = frequent_copies(frame)
    if frequent.max() + 1 == len(rows):
        return frequent
    targets = Targets(context.y[context.train], context.schema.task == "regression")
    copies = find_copies(frame)
    are_many = context.discovery("copies") or copies.max() - frequent.max() > len(rows) / 20
    return frequent if are_many and targets.are_same_within(frequent[: len(context.train)]) else copies
