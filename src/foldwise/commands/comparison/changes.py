"""What differs between two candidates in their params, data, code and members."""

import re
from typing import NamedTuple

from foldwise.commands.comparison.sources import Candidate
from foldwise.core.params import Params
from foldwise.inference.model import Model
from foldwise.monitoring.movement import shifted_columns
from foldwise.project import git
from foldwise.tracking.records import flatten_params

_HASH = re.compile(r"[0-9a-f]{32,}(\.dir)?")
_EMPTY = ("null", "{}", "[]")


class Change(NamedTuple):
    what: str
    before: str | None  # None where it is not set
    after: str | None


def changed_params(first: Candidate, second: Candidate) -> list[Change] | None:
    """None if the params of either are unknown."""
    if not (first.params and second.params):
        return None
    # A run that was logged before a key existed had that key's default.
    least = Params.model_validate({"data": {"path": "", "target": ""}, "families": {"linear": {}}})
    defaults = {key: value for key, value in flatten_params(least).items() if not key.startswith("families.")}

    def settings(params: dict[str, str]) -> dict[str, str]:
        families = sorted({key.split(".")[1] for key in params if key.startswith("families.")})
        given = {key: value for key, value in (defaults | params).items() if value not in _EMPTY}
        return {"families": ", ".join(families)} | given

    return _differences(settings(first.params), settings(second.params))


def changed_data(first: Candidate, second: Candidate) -> list[Change]:
    def facts(candidate: Candidate) -> dict[str, str]:
        model = candidate.model
        hashes = {f"table's {kind}": candidate.data[kind] for kind in sorted(shared)[-1:]}
        columns = {f"feature {column.name}": column.kind for column in model.schema.features}
        return hashes | {"training rows": f"{len(model.seen):,}"} | columns

    shared = first.data.keys() & second.data.keys()
    shifted = [
        Change(f"values of {name}", "as before", "shifted")
        for name in shifted_columns(second.model, first.model)
    ]
    return _differences(facts(first), facts(second)) + shifted


def changed_code(first: Candidate, second: Candidate) -> list[Change] | None:
    """None if nothing is known of both."""
    if not (shared := first.code.keys() & second.code.keys()):
        return None
    return _differences(*({key: each.code[key] for key in sorted(shared)} for each in (first, second)))


def changed_files(first: Candidate, second: Candidate) -> list[str]:
    """The files that differ between the two commits, if this clone has both."""
    commits = [each.code.get("commit", "") for each in (first, second)]
    return list(git.changed_files(*commits)) if all(map(_HASH.fullmatch, commits)) else []


def changed_model(first: Model, second: Model) -> list[Change]:
    def facts(model: Model) -> dict[str, str]:
        members = sorted(model.members, key=lambda member: -member.weight)
        threshold = (
            {"threshold": f"{model.postprocessor.threshold:.3g}"} if model.task.kind == "binary" else {}
        )
        listed = ", ".join(f"{member.name} {member.weight:.0%}" for member in members)
        return {"metric": model.task.metric, "members": listed} | threshold

    return _differences(facts(first), facts(second))


def _differences(before: dict[str, str], after: dict[str, str]) -> list[Change]:
    def short(value: str | None) -> str | None:
        return value[:10] if value and _HASH.fullmatch(value) else value

    keys = [key for key in before | after if before.get(key) != after.get(key)]
    return [Change(key, short(before.get(key)), short(after.get(key))) for key in keys]
