"""Infinite cells, which are read as blanks."""

from collections.abc import Iterator

from foldwise.checks.context import Context, columns_are
from foldwise.core.findings import Finding


def run(context: Context) -> Iterator[Finding]:
    counts = {
        column.name: min(column.infinities, context.table.frame[column.name][context.has_weight].isna().sum())
        for column in context.schema.features
        if column.infinities
    }
    if names := [name for name, count in counts.items() if count]:
        cells = sum(counts.values())
        message = f"{columns_are(names)} infinite in {cells:,} of the cells, which are read as blanks."
        yield Finding("infinite_values", "note", message, "Look for a division by zero.", tuple(names))
