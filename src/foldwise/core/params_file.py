"""Reading params.yaml, and saying what is wrong with it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from foldwise.core import paths
from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.params import FAMILIES, Params


def read_params(path: Path = paths.PARAMS) -> Params:
    if not path.is_file():
        raise FoldwiseError(f"There is no {path} here. Go to a project, or make one with `foldwise init`.")
    try:
        return parse_params(YAML(typ="safe").load(path))
    except YAMLError as error:
        raise FoldwiseError(f"{path} is not valid YAML: {error}") from error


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
        by_key.setdefault(_locate(detail["loc"])[0], []).append(detail)
    for name, details in by_key.items():
        first = details[0]
        if first["type"] == "extra_forbidden":
            known = _locate(first["loc"][:-1])[1].model_fields
            yield f"{name}.{first['loc'][-1]} is not a key. {suggest(first['loc'][-1], known)}".lstrip(".")
            yield from (f"{name}.{other['loc'][-1]} is not a key.".lstrip(".") for other in details[1:])
        elif first["type"] == "missing":
            yield f"{name} is missing."
        elif all(detail["type"] == "literal_error" for detail in details):
            options = re.findall(r"'(\w+)'", first["ctx"]["expected"])
            yield f"{name} cannot be {first['input']!r}. {suggest(first['input'], options)}"
        else:
            wanted = dict.fromkeys(
                re.sub(r"^Input should be | or instance of \w+", "", d["msg"]) for d in details
            )
            yield f"{name} cannot be {first['input']!r}. Expected: {'; or '.join(wanted)}."


def _locate(location: tuple[int | str, ...]) -> tuple[str, Any]:
    """The dotted key and the section that pydantic's location points at, up to the first unknown part."""
    parts: list[str] = []
    section: Any = Params
    is_named_block = False
    for part in location:
        if is_named_block:
            is_named_block = False
        elif section is not None and part in section.model_fields:
            annotation = section.model_fields[part].annotation
            is_named_block = getattr(annotation, "__origin__", None) is dict
            kinds = (annotation, *get_args(annotation))
            section = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None)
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
