"""Finding the rows on which two models are compared: those of a file, or the project's test rows."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.features.rows import pick
from foldwise.inference.model import Model
from foldwise.monitoring import gate
from foldwise.monitoring.gate import PairedRows, TypedRows
from foldwise.project import paths
from foldwise.project.related import with_project_tables
from foldwise.project.table_file import load_table
from foldwise.schema.conform import as_new_rows, conform
from foldwise.schema.reading import read_batches
from foldwise.splitting.groups import find_groups
from foldwise.splitting.plan import Plan


def paired_rows(current: Model, champion: Model, file: Path | None, time: str | None = None) -> PairedRows:
    """`time` names the column that orders the file's rows. By default it is the current model's own."""
    gate.shared_task(current, champion)  # refuses before any row is read
    if file is None:
        return _test_rows(current, champion)
    return _file_rows(file, current, champion, time or current.profile.time)


def _test_rows(current: Model, champion: Model) -> PairedRows:
    plan, loaded = archive.load(paths.PLAN, Plan), load_table()
    table = as_new_rows(loaded.frame, loaded.schema)
    frame = table.iloc[plan.test]
    try:
        theirs = with_project_tables(conform(frame, champion.schema).frame, champion.schema)
    except FoldwiseError as error:
        raise FoldwiseError(
            f"The older model cannot read the test rows. {error}\nPass rows that both read with --on FILE."
        ) from error
    ours = with_project_tables(conform(frame, current.schema).frame, current.schema)
    is_seen = np.zeros(len(frame), bool)
    for model, typed in ((current, ours), (champion, theirs)):
        matches = gate.has_seen(model, typed)
        # A model of exactly these training rows has seen no test row, whatever matches by chance.
        is_plain = not model.schema.table_names
        if matches.any() and not (is_plain and gate.has_learnt_only(model, table.iloc[plan.train])):
            is_seen |= matches
    rows = TypedRows(ours, theirs, plan.groups[plan.test], pick(plan.times, plan.test))
    return gate.pair_rows(current, champion, rows, is_seen)


def _file_rows(file: Path, current: Model, champion: Model, time: str | None) -> PairedRows:
    # Predicting skips a time column that is no feature. As a group, it is read where the file has it.
    ours, theirs = (
        with_project_tables(pd.concat(batch.frame for batch in read_batches(file, schema)), schema)
        for schema in (current.schema.recast("time", to="group"), champion.schema)
    )
    if current.schema.target.name not in ours:
        raise FoldwiseError(
            f"{file} lacks the target {current.schema.target.name!r}, which a comparison needs."
        )
    named = [ours[column.name] for column in current.schema.with_role("group") if column.name in ours]
    groups = find_groups(ours[[c.name for c in current.schema.features]], next(iter(named), None))
    times = pd.factorize(ours[time], sort=True)[0] if time in ours else None
    is_seen = np.zeros(len(ours), bool)
    for model, typed in ((current, ours), (champion, theirs)):
        if gate.recognises_rows(model):
            is_seen |= gate.has_seen(model, typed)
        else:
            notice = f"A model's rows repeat too often to be recognised, so {file} counts as new."
            print(notice, file=sys.stderr)
    return gate.pair_rows(current, champion, TypedRows(ours, theirs, groups, times), is_seen)
