"""Reading params.yaml, and saying what is wrong with it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from foldwise.core import paths
from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.params import FAMILIES, FamilyParams, Params, every_key, is_by_name, section_in

_PYDANTIC_WORDS = re.compile(r"^Input should be |^Value error, | or instance of \w+")


def read_params(path: Path = paths.PARAMS) -> Params:
    if not path.is_file():
        raise FoldwiseError(f"There is no {path} here. Go to a project, or make one with `foldwise init`.")
    try:
        content = YAML(typ="safe").load(path)
    except (YAMLError, ValueError) as error:  # the second for a date that no calendar has
        raise FoldwiseError(f"{path} is not valid YAML: {error}") from error
    if isinstance(content, dict) and (others := content.keys() - Params.model_fields.keys()):
        theirs = others & _sections_of_own_stages(path.with_name("dvc.yaml"))
        content = {name: section for name, section in content.items() if name not in theirs}
    return parse_params(content)


def _sections_of_own_stages(pipeline: Path) -> set[str]:
    """What the user's stages list under `params`. Ours list no key."""
    stages = YAML(typ="safe").load(pipeline)["stages"].values() if pipeline.is_file() else []
    keys = [key for stage in stages for key in stage.get("do", stage).get("params", [])]
    return {key.partition(".")[0] for key in keys if isinstance(key, str)}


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
        elif all(detail["type"] == "literal_error" for detail in details):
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
    for name, family in params.families.items():
        # DVC pastes a family's name into a shell command.
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
            yield f"families: {name!r} must be one word of letters, digits and underscores."
        elif name not in FAMILIES and family.estimator is None:
            yield f"families.{name} is not a family. {suggest(name, FAMILIES)}"
        elif name in FAMILIES and family.estimator is not None:
            yield f"families.{name} is built in. Give the family with your own estimator another name."
    low, high = params.model.clip
    if low is not None and high is not None and low >= high:
        yield f"model.clip must be [lowest, highest], not [{low:g}, {high:g}]."
