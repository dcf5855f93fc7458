"""A target of whole numbers, which could be classes or amounts."""

from collections.abc import Iterator

from foldwise.checks.context import Context
from foldwise.core.findings import Finding


def run(context: Context) -> Iterator[Finding]:
    schema, name = context.schema, context.schema.target.name
    if schema.is_task_guessed:
        is_regression, values = schema.task == "regression", context.training[name].nunique()
        taken, other = ("amounts", "multiclass") if is_regression else ("classes", "regression")
        yield Finding(
            "task_guess",
            "note",
            f"The target {name!r} has {values} whole values, which are taken for {taken}.",
            f"If that is wrong, set data.task to {other}.",
            (name,),
        )
