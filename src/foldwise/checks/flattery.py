"""Wording what the probe found: both scores, and what the run does about it."""

from foldwise.core.wording import joined
from foldwise.splitting.probe.choosing import Discovery


def describe_flattery(found: Discovery, safe_split: str) -> str:
    """`safe_split` completes "a quick model scores so much when ..."."""
    scores = found.scores
    text = (
        f"A random split would flatter: a quick model scores {scores.metric} {scores.random:.3f} with it, "
        f"and {scores.safe:.3f} when {safe_split}."
    )
    if found.plan is None:
        return f"{text} The table has too few groups or periods for that split, so its scores are too good."
    keys = [f"split.{key}" for key in found.changed_keys]
    return f"{text} This run uses that split" + (f", which cannot follow {joined(keys)}." if keys else ".")
