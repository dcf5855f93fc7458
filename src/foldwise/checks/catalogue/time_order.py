"""Rows that drift over a date, which the probe finds."""

from collections.abc import Iterator

from foldwise.checks.context import Context
from foldwise.checks.flattery import describe_flattery
from foldwise.core.findings import Finding


def run(context: Context) -> Iterator[Finding]:
    if found := context.discovery("drift"):
        (name,) = found.columns
        flattery = describe_flattery(found, "it learns from the past and predicts later rows")
        fix = f"To confirm it, set split.time to {name!r}." if found.plan else "Add rows from more dates."
        advice = f"{fix} If the model will not predict later rows, set split.time to none."
        yield Finding("time_order", "warning", f"The rows drift over {name!r}. {flattery}", advice, (name,))
