"""Classes of very different sizes, which make accuracy misleading."""

from collections.abc import Iterator

from foldwise.checks.context import Context
from foldwise.core.findings import Finding

_IMBALANCE = 20  # the commonest class over the rarest


def run(context: Context) -> Iterator[Finding]:
    sizes, is_binary = context.class_sizes, context.schema.task == "binary"
    if sizes and max(sizes.values()) > _IMBALANCE * max(min(sizes.values()), 1):
        rarest, rows = min(sizes, key=sizes.__getitem__), len(context.train)
        metric = "average_precision" if is_binary else "balanced_accuracy"
        yield Finding(
            "imbalance",
            "note",
            f"The classes are imbalanced: {rarest!r} has {sizes[rarest]:,} of {rows:,} training rows.",
            f"Judge the model by log_loss or {metric}, not by "
            + ("accuracy, and set model.costs if one error costs more." if is_binary else "accuracy."),
            (context.schema.target.name,),
        )
