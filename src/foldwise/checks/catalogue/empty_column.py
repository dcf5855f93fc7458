"""Features that are blank in all the training rows."""

from collections.abc import Iterator

from foldwise.checks.context import Context, columns_are
from foldwise.core.findings import Finding


def run(context: Context) -> Iterator[Finding]:
    if names := [name for name in context.unvarying_features if context.training[name].isna().iloc[0]]:
        message = f"{columns_are(names)} empty in the training rows, which gives nothing to learn from."
        yield Finding(
            "empty_column", "note", message, "Check the export, or add to data.ignore.", tuple(names)
        )
