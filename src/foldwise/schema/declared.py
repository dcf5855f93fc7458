"""What params.yaml says about the columns: their roles, types and rules."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import ColumnParams, DataParams
from foldwise.core.task import ColumnKind
from foldwise.io.header import unknown_column
from foldwise.schema.columns import Column, Role, Rules, Schema
from foldwise.schema.parsing.numbers import STYLES

_DIRECTIONS = {"increasing": 1, "decreasing": -1, None: 0}
_KEYS: dict[Role, str] = {
    "target": "data.target",
    "weight": "data.weight",
    "baseline": "evaluate.baseline",
    "group": "split.group",
    "time": "split.time",
}


@dataclass(frozen=True)
class Declared:
    data: DataParams
    group: str | None = None
    time: str | None = None
    baseline: str | None = None

    @property
    def roles(self) -> dict[Role, str]:
        names = (self.data.target, self.data.weight, self.baseline, self.group, self.time)
        return {role: name for role, name in zip(_KEYS, names, strict=True) if name is not None}

    def check_names(self, names: Collection[str]) -> None:
        named = [(_KEYS[role], name) for role, name in self.roles.items()]
        for key in ("ignore", "features", "columns"):
            named += [(f"data.{key}", name) for name in getattr(self.data, key) or ()]
        unknown = [(key, name) for key, name in named if name not in names]
        problems = [str(unknown_column(key, name, self.data.path, names)) for key, name in unknown[:20]]
        if problems := problems or list(self._conflicts()):
            raise FoldwiseError("\n".join(problems))

    def _conflicts(self) -> Iterator[str]:
        taken: dict[str, Role] = {}
        for role, name in self.roles.items():
            if name in taken and (taken[name], role) != ("group", "time"):
                yield f"{_KEYS[taken[name]]} and {_KEYS[role]} both name {name!r}. Give each its own column."
            taken.setdefault(name, role)
            if role != "time" and name in (self.data.features or ()):
                yield f"data.features lists {name!r}, which is {_KEYS[role]} and never a feature. Remove it."
        if self.data.target in self.data.ignore:
            yield f"data.ignore lists the target {self.data.target!r}. Remove it from the list."

    def column(self, name: str) -> Column:
        """Until it is inferred, a kind that is not declared is `category`."""
        given = self.data.columns.get(name, ColumnParams())
        role = self._role(name)
        kind = given.type or _kind_of_format(given.format)
        if kind is None and (role == "weight" or (role == "target" and self.data.task == "regression")):
            kind = "number"
        _check_format(name, kind, given.format)
        allowed = None if given.allowed is None else tuple(given.allowed)
        rules = Rules(given.min, given.max, allowed, given.nullable, given.unique)
        return Column(
            name,
            kind or "category",
            role,
            given.format,
            _DIRECTIONS[given.monotone],
            rules=None if rules == Rules() else rules,
            missing=tuple(given.missing),
            is_declared=kind is not None,
        )

    def may_identify(self, column: Column) -> bool:
        """A column that the user asks the model to use is no identifier, however unique it is."""
        is_asked_for = (
            column.monotone or column.name in (self.data.features or ()) or column.name == self.time
        )
        return column.role in ("feature", "ignored", "group") and not is_asked_for

    def _role(self, name: str) -> Role:
        role: Role = next((role for role, named in self.roles.items() if named == name), "ignored")
        is_allowed = name not in self.data.ignore and (
            self.data.features is None or name in self.data.features
        )
        return "feature" if is_allowed and role in ("ignored", "time") else role

    def check_kinds(self, schema: Schema) -> None:
        if problems := list(self._wrong_kinds(schema)):
            raise FoldwiseError("\n".join(problems))

    def _wrong_kinds(self, schema: Schema) -> Iterator[str]:
        needs = {"weight": ("number",), "time": ("date", "number")}
        needs["target"] = ("number",) if schema.task == "regression" else ()
        for role, name in self.roles.items():
            if needs.get(role) and schema[name].kind not in needs[role]:
                yield (
                    f"{_KEYS[role]}: {name!r} must be a {' or '.join(needs[role])}, but its type is "
                    f"{schema[name].kind}. Set data.columns.{name}.type, and its format if it is a date."
                )
        for column in schema.columns:
            key = f"data.columns.{column.name}"
            if column.monotone and schema.task == "multiclass":
                yield f"{key}.monotone needs a binary or regression target, not multiclass."
            elif column.monotone and column.kind not in ("number", "date", "boolean"):
                yield f"{key}.monotone needs numbers, dates or booleans, but its type is {column.kind}."
            if column.kind == "identifier" and column.name in (self.data.features or ()):
                yield f"data.features lists {column.name!r}, but {key}.type keeps it out."
        if not schema.features:
            yield (
                f"{self.data.path} has no column left to learn from. Check data.ignore and data.features, or "
                "give an identifier another type in data.columns."
            )


def _kind_of_format(pattern: str | None) -> ColumnKind | None:
    if pattern is None:
        return None
    return "number" if pattern in STYLES else "date"


def _check_format(name: str, kind: ColumnKind | None, pattern: str | None) -> None:
    if pattern is None or (kind == "number" and pattern in STYLES):
        return
    if kind != "date" or not _is_date_pattern(pattern):
        raise FoldwiseError(
            f"data.columns.{name}.format cannot be {pattern!r}. A number takes '1,234.5' or '1.234,5', "
            "a date takes a pattern such as '%d/%m/%Y', and other types take none."
        )


def _is_date_pattern(pattern: str) -> bool:
    try:
        pd.to_datetime(["1"], format=pattern, errors="coerce")
    except ValueError, re.error:
        return False
    return "%" in pattern
