"""What a model may keep of the table's schema."""

from dataclasses import replace

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.io.cells import write
from foldwise.io.labels import fold
from foldwise.schema.columns import Column, Schema
from foldwise.schema.selection import Selection


def shareable_schema(schema: Schema, training: Selection) -> Schema:
    """Of the levels, only the classes, those that params.yaml lists, and a feature's common ones."""
    for weight in schema.with_role("weight"):
        training = training.where(training[weight.name].to_numpy() > 0)

    def shareable(column: Column) -> Column:
        if column.role == "target" or not column.levels:
            return column
        listed = {fold(str(write(value))) for value in (column.rules and column.rules.allowed) or ()}
        counts = training[column.name].value_counts()
        common = set(counts.index[counts >= FEWEST_ROWS]) if column.role in ("feature", "source") else ()
        kept = [level for level in column.levels if level in common or (listed and fold(level) in listed)]
        pooled = counts.sum() - counts.reindex(kept).sum()
        return replace(column, levels=tuple(kept), pooled_share=float(pooled / len(training)))

    return replace(schema, columns=tuple(map(shareable, schema.columns)))
