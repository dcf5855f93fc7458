"""Finding the rows on which two models are compared: those of a file, or the project's test rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.features.rows import pick
from foldwise.inference.model import Model
from foldwise.monitoring import gate
from foldwise.monitoring.gate import PairedRows, TypedRows, Verdict
from foldwise.project import paths
from foldwise.project.table_file import load_table
from foldwise.schema.conform import conform
from foldwise.schema.reading import read_batches
from foldwise.splitting.groups import find_groups
from foldwise.splitting.plan import Plan


def compare(current: Model, champion: Model, file: Path | None, time: str | None = None) -> Verdict:
    """Compare by the current model's metric and weights, on the file's rows or else on the test rows."""
    return gate.judge(paired_rows(current, champion, file, time))


def paired_rows(current: Model, champion: Model, file: Path | None, time: str | None = None) -> PairedRows:
    """`time` names the column that orders the file's rows. By default it is the current model's own."""
    gate.shared_task(current, champion)  # refuses before any row is read
    if file is None:
        typed = _test_rows(current, champion)
    else:
        typed = _file_rows(file, current, champion, time or current.profile.time)
    is_seen = np.zeros(len(typed.current), bool)
    for model, frame in ((current, typed.current), (champion, typed.champion)):
        if file is None or gate.recognises_rows(model):
            is_seen |= gate.has_seen(model, frame)
        else:
            print(f"Too few distinct rows are possible to recognise a model's own, so {file} counts as new.")
    return gate.pair_rows(current, champion, typed, is_seen)


def _test_rows(current: Model, champion: Model) -> TypedRows:
    plan = archive.load(paths.PLAN, Plan)
    frame = load_table().frame.iloc[plan.test]
    try:
        theirs = conform(frame, champion.schema).frame
    except FoldwiseError as error:
        raise FoldwiseError(
            f"The champion cannot read the test rows. {error}\nPass rows that both can read with --on FILE."
        ) from error
    ours = conform(frame, current.schema).frame
    return TypedRows(ours, theirs, plan.groups[plan.test], pick(plan.times, plan.test))


def _file_rows(file: Path, current: Model, champion: Model, time: str | None) -> TypedRows:
    # Predicting skips a time column that is no feature. As a group, it is read where the file has it.
    ours, theirs = (
        pd.concat(batch.frame for batch in read_batches(file, schema))
        for schema in (current.schema.recast("time", to="group"), champion.schema)
    )
    if current.schema.target.name not in ours:
        raise FoldwiseError(
            f"{file} lacks the target {current.schema.target.name!r}, which a comparison needs."
        )
    named = [ours[column.name] for column in current.schema.with_role("group") if column.name in ours]
    groups = find_groups(ours[[c.name for c in current.schema.features]], next(iter(named), None))
    return TypedRows(ours, theirs, groups, pd.factorize(ours[time], sort=True)[0] if time in ours else None)
