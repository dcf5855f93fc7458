"""Rows without a target, which are left out."""

from collections.abc import Iterator

import numpy as np

from foldwise.checks.context import Context
from foldwise.core.findings import Finding


def run(context: Context) -> Iterator[Finding]:
    y = context.y[context.has_weight]
    if missing := int(np.isnan(y).sum()):
        name = context.schema.target.name
        yield Finding(
            "missing_target",
            "warning",
            f"The target {name!r} is blank or infinite in {missing:,} of {len(y):,} rows. They are left out.",
            "Fill them in if a blank has a meaning, such as zero or no.",
            (name,),
        )
