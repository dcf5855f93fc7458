"""Results as JSON can hold them, and back."""

import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

Record = dict[str, Any]

_field_types: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def plain(value: Any) -> Any:
    """Arrays become lists, dataclasses dicts, and an undefined number None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value


def restore(kind: Any, value: Any) -> Any:
    """The reverse of `plain`, guided by type annotations. Where a float is due, None becomes NaN."""
    container, inner = get_origin(kind), get_args(kind)
    if value is None:
        return math.nan if kind is float else None
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: restore(own, value[name]) for name, own in _field_types(kind).items()})
    if container is dict:
        return {key: restore(inner[1], item) for key, item in value.items()}
    if container in (list, tuple):
        return container(restore(inner[0], item) for item in value)
    return restore(inner[0], value) if container is UnionType and NoneType in inner else value


def as_saved[T](result: T) -> T:
    """The result as it comes back from its file, so that a run in memory gives the same report."""
    return restore(type(result), plain(result))
