"""Classes with too few training rows to learn or score."""

from collections.abc import Iterator

from foldwise.checks.context import Context
from foldwise.core.findings import Finding

_RARE_ROWS = 5


def run(context: Context) -> Iterator[Finding]:
    if rare := [f"{label!r} has {size}" for label, size in context.class_sizes.items() if size < _RARE_ROWS]:
        yield Finding(
            "rare_class",
            "warning",
            f"Rare classes, with fewer than {_RARE_ROWS} training rows: {', '.join(rare[:10])}"
            + (f", and {len(rare) - 10} more." if len(rare) > 10 else "."),
            "Their probabilities and scores are unreliable. Collect more rows, or merge classes.",
            (context.schema.target.name,),
        )
