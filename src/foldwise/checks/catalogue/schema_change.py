"""Features, types or classes that differ from the champion's."""

from collections.abc import Iterator

from foldwise.checks.context import Context, columns_are
from foldwise.core.errors import listing
from foldwise.core.findings import Finding
from foldwise.schema.columns import Schema


def run(context: Context) -> Iterator[Finding]:
    schema, champion = context.schema, context.champion
    if champion is None:
        return
    now, before = ({column.name: column.kind for column in each.features} for each in (schema, champion))
    added, gone = [name for name in now if name not in before], [name for name in before if name not in now]
    retyped = [name for name in now if before.get(name, now[name]) != now[name]]
    changes = []
    if added:
        message = f"{columns_are(added)} new among the features since the champion."
        changes.append((message, "To keep new columns out, set data.features or data.ignore.", added))
    if gone:
        message = f"{columns_are(gone)} among the champion's features, but not among today's."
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
