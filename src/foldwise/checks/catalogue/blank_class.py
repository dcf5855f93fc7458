"""A class such as `?`, which may stand for a blank."""

from collections.abc import Iterator

from foldwise.checks.context import Context
from foldwise.core.errors import listing
from foldwise.core.findings import Finding
from foldwise.io.labels import BLANK_WORDS, fold


def run(context: Context) -> Iterator[Finding]:
    name = context.schema.target.name
    if markers := [label for label in context.class_sizes if fold(label) in BLANK_WORDS - {"none"}]:
        yield Finding(
            "blank_class",
            "warning",
            f"The target {name!r} has a class that may mean a blank: {listing(markers)}.",
            f"If so, list it in data.columns.{name}.missing.",
            (name,),
        )
