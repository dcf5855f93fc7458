"""The checks before training. Each finding says what to do, and clean data has none."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.checks.leaks import find_leaks
from foldwise.checks.structure import find_duplicates, find_entities, find_time_order
from foldwise.core.errors import listing
from foldwise.core.findings import Finding
from foldwise.core.params import Params
from foldwise.core.seeds import generator
from foldwise.io.labels import BLANK_WORDS, fold
from foldwise.schema.columns import Schema
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.splitting.plan import Plan

_SAMPLE_ROWS = 20_000
_ENOUGH_UNITS = 100
_RARE_ROWS = 5
_IMBALANCE = 20  # the commonest class over the rarest
_SEVERITIES = ("error", "warning", "note")


def run_checks(table: Table, plan: Plan, params: Params, champion: Schema | None = None) -> list[Finding]:
    """The findings, gravest first. Those in `checks.fail_on` are errors."""
    schema, split = table.schema, params.split
    y = encode_target(table.frame, schema)
    training = table.frame.iloc[np.sort(plan.train)]
    sample = _sample(plan, y, schema, split.seed)
    others = schema.with_role("feature", "identifier", "ignored")
    findings = [
        *find_leaks(table.frame.iloc[sample], y[sample], schema),
        *find_duplicates(table, plan, split),
        *(find_entities(training, others) if split.group_column is None else ()),
        *(find_time_order(training, others) if split.time_column is None else ()),
        *_useless_columns(training, schema),
        *_infinities(schema),
        *_missing_targets(y, schema),
        *_class_sizes(y[plan.train], schema),
        *_doubts_about_task(training[schema.target.name], schema),
        *(_schema_changes(schema, champion) if champion else ()),
    ]
    findings = [_as_error(each) if each.check in params.checks.fail_on else each for each in findings]
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def _as_error(finding: Finding) -> Finding:
    advice = f"{finding.advice} To train anyway, take {finding.check} out of checks.fail_on."
    return replace(finding, severity="error", advice=advice)


def _sample(plan: Plan, y: np.ndarray, schema: Schema, seed: int) -> np.ndarray:
    """Training rows, one for each unit: copies would let any column seem to predict."""
    rows = generator(seed, "checks").permutation(plan.train)
    firsts = rows[~pd.Series(plan.groups[rows]).duplicated().to_numpy()]
    rows = firsts if len(firsts) >= _ENOUGH_UNITS else rows
    is_kept = np.arange(len(rows)) < _SAMPLE_ROWS
    if schema.task != "regression":
        is_kept |= pd.Series(rows).groupby(y[rows]).cumcount().to_numpy() < _RARE_ROWS * 4
    return rows[is_kept]


def _useless_columns(training: pd.DataFrame, schema: Schema) -> Iterator[Finding]:
    found: dict[str, list[str]] = {"empty": [], "constant": []}
    for column in schema.features:
        values = training[column.name]
        if values.head(100).nunique(dropna=False) == 1 and values.nunique(dropna=False) == 1:
            found["empty" if pd.isna(values.iloc[0]) else "constant"].append(column.name)
    for state, names in found.items():
        if names:
            yield Finding(
                f"{state}_column",
                "note",
                f"{_columns_are(names)} {state} in the training rows, which gives nothing to learn from.",
                "Check the export, or add to data.ignore.",
                tuple(names),
            )


def _columns_are(names: list[str]) -> str:
    return f"Column {names[0]!r} is" if len(names) == 1 else f"Columns {listing(names, 10)} are"


def _infinities(schema: Schema) -> Iterator[Finding]:
    if columns := [column for column in schema.features if column.infinities]:
        names, cells = [column.name for column in columns], sum(column.infinities for column in columns)
        message = f"{_columns_are(names)} infinite in {cells:,} of the cells, which are read as blanks."
        yield Finding("infinite_values", "note", message, "Look for a division by zero.", tuple(names))


def _missing_targets(y: np.ndarray, schema: Schema) -> Iterator[Finding]:
    if missing := int(np.isnan(y).sum()):
        name = schema.target.name
        yield Finding(
            "missing_target",
            "warning",
            f"The target {name!r} is blank or infinite in {missing:,} of {len(y):,} rows. They are left out.",
            "Fill them in if a blank has a meaning, such as zero or no.",
            (name,),
        )


def _class_sizes(y: np.ndarray, schema: Schema) -> Iterator[Finding]:
    if schema.task == "regression":
        return
    name = schema.target.name
    counts = np.bincount(y.astype(np.intp), minlength=len(schema.classes))
    if len(rare := np.flatnonzero(counts < _RARE_ROWS)):
        sizes = ", ".join(f"{str(schema.classes[at])!r} has {counts[at]}" for at in rare[:10])
        yield Finding(
            "rare_class",
            "warning",
            f"Rare classes, with fewer than {_RARE_ROWS} training rows: {sizes}"
            + (f", and {len(rare) - 10} more." if len(rare) > 10 else "."),
            "Their probabilities and scores are unreliable. Collect more rows, or merge classes.",
            (name,),
        )
    if counts.max() > _IMBALANCE * max(int(counts.min()), 1):
        metric = "average_precision" if schema.task == "binary" else "balanced_accuracy"
        yield Finding(
            "imbalance",
            "note",
            f"The classes are imbalanced: {str(schema.classes[counts.argmin()])!r} has {counts.min():,} of "
            f"{len(y):,} training rows.",
            f"Judge the model by log_loss or {metric}, not by accuracy"
            + (", and set model.costs if one error costs more." if schema.task == "binary" else "."),
            (name,),
        )


def _doubts_about_task(target: pd.Series, schema: Schema) -> Iterator[Finding]:
    name = schema.target.name
    if schema.is_task_guessed:
        is_regression = schema.task == "regression"
        taken, other = ("amounts", "multiclass") if is_regression else ("classes", "regression")
        yield Finding(
            "task_guess",
            "note",
            f"The target {name!r} has {target.nunique()} whole values, which are taken for {taken}.",
            f"If that is wrong, set data.task to {other}.",
            (name,),
        )
    if markers := [label for label in schema.classes if fold(str(label)) in BLANK_WORDS - {"none"}]:
        yield Finding(
            "blank_class",
            "warning",
            f"The target {name!r} has a class that may mean a blank: {listing(markers)}.",
            f"If so, list it in data.columns.{name}.missing.",
            (name,),
        )


def _schema_changes(schema: Schema, champion: Schema) -> Iterator[Finding]:
    now, before = ({column.name: column.kind for column in each.features} for each in (schema, champion))
    added, gone = [name for name in now if name not in before], [name for name in before if name not in now]
    retyped = [name for name in now if before.get(name, now[name]) != now[name]]
    changes = []
    if added:
        message = f"{_columns_are(added)} new among the features since the champion."
        changes.append((message, "To keep new columns out, set data.features or data.ignore.", added))
    if gone:
        message = f"{_columns_are(gone)} among the champion's features, but not among today's."
        changes.append((message, "Check the export, data.features and data.ignore.", gone))
    for name in retyped:
        message = f"Column {name!r} has the type {now[name]}, but had {before[name]} for the champion."
        changes.append((message, f"Check its cells, or set data.columns.{name}.type.", [name]))
    if _predicts(schema) != _predicts(champion):
        message = f"The target is {_predicts(schema)}, but the champion's is {_predicts(champion)}."
        changes.append((message, "Check its cells, data.target and data.task.", [schema.target.name]))
    for message, advice, names in changes:
        yield Finding("schema_change", "warning", message, advice, tuple(names))


def _predicts(schema: Schema) -> str:
    values = f"the classes {listing(schema.classes, len(schema.classes))}" if schema.classes else "numbers"
    return f"{schema.target.name!r}, with {values}"
