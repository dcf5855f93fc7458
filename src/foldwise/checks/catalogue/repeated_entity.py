"""Rows that belong to one entity, such as a customer, which the probe finds."""

from collections.abc import Iterator

import numpy as np

from foldwise.checks.context import Context
from foldwise.checks.flattery import describe_flattery
from foldwise.core.errors import listing
from foldwise.core.findings import Finding


def run(context: Context) -> Iterator[Finding]:
    if not (found := context.discovery("entities")):
        return
    key, groups = found.design.group, found.design.groups[context.train]
    shared = (
        f"Column {key!r} names an entity that repeats"
        if key
        else f"Rows with the same {listing(found.columns)} look like one entity"
    )
    sizes = f"{len(np.unique(groups)):,} of them cover {len(groups):,} training rows"
    message = f"{shared}: {sizes}. " + describe_flattery(found, "each entity stays on one side")
    if (
        key
        and found.plan
        and (known := context.table.frame[key].iloc[context.test].dropna().isin(context.training[key]).sum())
    ):
        message += f" But {known:,} rows of data.test_path belong to entities that training has too."
    column = repr(key) if key else "a column that names the entity"
    advice = (
        f"To confirm it, set split.group to {column}. "
        "If new rows will be of these same entities, set split.group to none."
    )
    yield Finding("repeated_entity", "warning", message, advice, (key,) if key else found.columns)
