"""Checks for rows that are not independent: copies, the same entity, or an order in time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.params import SplitParams
from foldwise.io.labels import words_of
from foldwise.schema.columns import Column
from foldwise.schema.parsing.kinds import is_named_as_key
from foldwise.schema.table import Table
from foldwise.splitting.groups import find_groups
from foldwise.splitting.plan import Plan

_CHANCE_REPEATS = 0.002  # a large clean table has a few equal rows
_ENTITIES = {"customer", "client", "user", "patient", "subject", "account", "member", "household", "device"}
_ENTITY_SUFFIXES = {"no", "nr", "number", "code", "name"}
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "year", "month", "week", "day", "period", "epoch"}


def find_duplicates(table: Table, plan: Plan, split: SplitParams) -> Iterator[Finding]:
    rows = np.concatenate([plan.train, plan.test])
    if split.group_column is None and not table.own_test_rows:
        copies = plan.groups[rows]
    else:
        names = [column.name for column in table.schema.with_role("feature", "time")]
        copies = find_groups(table.frame[names].iloc[rows], None)
    repeats = len(rows) - len(pd.unique(copies))
    straddling = int(np.isin(copies[len(plan.train) :], copies[: len(plan.train)]).sum())
    if not straddling and repeats < _CHANCE_REPEATS * len(rows):
        return
    message = (
        f"Duplicate rows: {repeats:,} of {len(rows):,} repeat the features of another row. "
        f"Test rows with a copy among the training rows: {straddling:,}."
    )
    if straddling:
        advice = "These flatter the test score. Remove them from the test rows."
    else:
        advice = "Copies stay on one side of each split. Remove them if they are not separate cases."
    is_serious = straddling or repeats > len(rows) / 4
    yield Finding("duplicate_rows", "warning" if is_serious else "note", message, advice)


def find_entities(rows: pd.DataFrame, columns: list[Column]) -> Iterator[Finding]:
    for column in columns:
        values = rows[column.name]
        if not _may_be_entity(column, values):
            continue
        counts = values.value_counts()
        repeating = int(counts[counts > 1].sum())
        if len(counts) >= 10 and repeating >= len(rows) / 10:
            yield Finding(
                "repeated_entity",
                "warning",
                f"Column {column.name!r} looks like an entity that repeats: {len(counts):,} values cover "
                f"{int(counts.sum()):,} training rows.",
                f"If the model will meet new ones, set split.group to {column.name!r}, or the scores will "
                "be too good.",
                (column.name,),
            )


def _may_be_entity(column: Column, values: pd.Series) -> bool:
    if column.kind not in ("number", "category", "identifier"):
        return False
    words = set(words_of(column.name))
    is_named = is_named_as_key(column.name) or bool(
        words & _ENTITIES and words <= _ENTITIES | _ENTITY_SUFFIXES
    )
    if is_named or column.kind != "category":
        return is_named or column.kind == "identifier"
    # Many codes such as P0417, each on a few rows.
    are_codes = values.head(100).dropna().str.fullmatch(r"[A-Za-z]+[-_ ]?\d+").all()
    return bool(are_codes) and values.nunique() >= max(30, len(values) / 50)


def find_time_order(rows: pd.DataFrame, columns: list[Column]) -> Iterator[Finding]:
    """`rows` are in the file's order."""
    dates = [column for column in columns if column.kind == "date"]
    numbers = [c for c in columns if c.kind == "number" and _TIME_WORDS.intersection(words_of(c.name))]
    for column in dates + numbers:
        steps = np.diff(rows[column.name].dropna().to_numpy()).astype(float)
        rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
        # Dates may start again for each entity. A number that starts again is a season.
        slack = (rising + falling) / 10 if column.kind == "date" else 0
        if rising + falling >= 5 and min(rising, falling) <= slack:
            yield Finding(
                "time_order",
                "warning",
                f"The rows are in the order of {column.name!r}, but the split ignores time.",
                f"If the model will predict later rows, set split.time to {column.name!r}, or the scores "
                "will be too good.",
                (column.name,),
            )
            return
