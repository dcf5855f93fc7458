"""From the content of params.yaml to Params, or to lines that say what is wrong with it."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.modules import module_names
from foldwise.core.params import FamilyParams, Params, every_key, is_by_name, section_in
from foldwise.families.registry import family_names

_PYDANTIC_WORDS = re.compile(r"^Input should be |^Value error, | or instance of \w+")


def parse_params(content: Any) -> Params:
    try:
        params = Params.model_validate(content)
    except ValidationError as error:
        problems = list(_describe(error))
    else:
        problems = list(_conflicts(params))
    if problems:
        raise FoldwiseError("\n".join(f"params.yaml: {problem}" for problem in problems))
    return params


def _describe(error: ValidationError) -> Iterator[str]:
    """One line for each wrong key. pydantic reports each branch of a union apart."""
    by_key: dict[str, list[Any]] = {}
    for detail in error.errors():
        if detail["type"] in ("extra_forbidden", "invalid_key"):
            yield _unknown_key(detail["loc"])
        else:
            by_key.setdefault(_locate(detail["loc"])[0] or "it", []).append(detail)
    for name, details in by_key.items():
        first = details[0]
        if first["type"] == "missing":
            yield f"{name} is missing."
        elif all(detail["type"] in ("literal_error", "string_pattern_mismatch") for detail in details):
            options = re.findall(r"'(\w+)'", first["ctx"]["expected"])
            yield f"{name} cannot be {first['input']!r}. {suggest(first['input'], options)}"
        else:
            wanted = dict.fromkeys(_PYDANTIC_WORDS.sub("", detail["msg"]) for detail in details)
            yield f"{name} cannot be {first['input']!r}. Expected: {'; or '.join(wanted)}."


def _unknown_key(location: tuple[int | str, ...]) -> str:
    (parent, section), name = _locate(location[:-1]), location[-1]
    hint = suggest(name, section.model_fields)
    homes = [key for key, _ in every_key() if key.rpartition(".")[2] == name]
    if section is FamilyParams and not hint.startswith("Did"):
        hint = f"Hyperparameters go under {parent}.space."
    elif homes and not hint.startswith("Did"):
        hint = f"Did you mean {homes[0]!r}?"
    return f"{parent}.{name} is not a key. {hint}".lstrip(".")


def _locate(location: tuple[int | str, ...]) -> tuple[str, Any]:
    """The dotted key and the section that pydantic's location points at, up to the first unknown part."""
    parts: list[str] = []
    section: Any = Params
    is_name = False
    for part in location:
        if is_name:
            is_name = False
        elif section is not None and part in section.model_fields:
            field = section.model_fields[part]
            section, is_name = section_in(field), is_by_name(field)
        else:
            break
        parts.append(str(part))
    return ".".join(parts), section


def _conflicts(params: Params) -> Iterator[str]:
    built_in = family_names()
    for name, family in params.families.items():
        # DVC pastes a family's name into a shell command.
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
            yield f"families: {name!r} must be one word of letters, digits and underscores."
        elif name not in built_in and family.estimator is None:
            yield f"families.{name} is not a family. {suggest(name, built_in)}"
        elif name in built_in and family.estimator is not None:
            yield f"families.{name} is built in. Give the family with your own estimator another name."
    checks = module_names("foldwise.checks.catalogue")
    for name in set(params.checks.fail_on).difference(checks):
        yield f"checks.fail_on cannot be {name!r}. {suggest(name, checks)}"
    low, high = params.model.clip
    if low is not None and high is not None and low >= high:
        yield f"model.clip must be [lowest, highest], not [{low:g}, {high:g}]."
