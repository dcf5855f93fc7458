"""Rows that belong to one entity, such as a customer, which the probe finds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.checks.context import Context
from foldwise.checks.flattery import describe_flattery
from foldwise.core.errors import listing
from foldwise.core.findings import Finding


def run(context: Context) -> Iterator[Finding]:
    if not (found := context.discovery("entities")):
        return
    key, groups = found.design.group, found.design.groups[context.train]
    if key:
        what = f"Column {key!r} names an entity that repeats"
    else:
        what = f"Rows with the same {listing(found.columns)} look like one entity"
    flattery = describe_flattery(found, "each entity stays on one side")
    message = f"{what}: {len(pd.unique(groups)):,} of them cover {len(groups):,} training rows. {flattery}"
    if key and context.table.own_test_rows:
        entities = pd.factorize(context.table.frame[key])[0]
        tested = entities[context.test]
        if known := np.isin(tested[tested >= 0], entities[context.train]).sum():
            message += f" But {known:,} rows of data.test_path belong to entities that training has too."
    advice = (
        f"To confirm it, set split.group to {repr(key) if key else 'a column that names the entity'}. "
        "If new rows will be of these same entities, set split.group to none."
    )
    yield Finding("repeated_entity", "warning", message, advice, (key,) if key else found.columns)
