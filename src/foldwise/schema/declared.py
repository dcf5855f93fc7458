"""What params.yaml says about the columns: their roles, types and rules."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from unicodedata import normalize

import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import ColumnParams, DataParams, ForecastParams, Params
from foldwise.core.task import ColumnKind
from foldwise.io.header import unknown_column
from foldwise.schema.columns import Column, Role, Rules, Schema
from foldwise.schema.derived import names_read
from foldwise.schema.parsing.numbers import STYLES
from foldwise.schema.related.description import HISTORY

_DIRECTIONS = {"increasing": 1, "decreasing": -1, None: 0}
_KEYS: dict[Role, str] = {
    "target": "data.target",
    "weight": "data.weight",
    "baseline": "evaluate.baseline",
    "group": "split.group",
    "time": "split.time",
}


class FeatureListError(FoldwiseError):
    """`data.features` lists a column that the table lacks, or that cannot be a feature."""


def _problem(key: str, message: str) -> FoldwiseError:
    return (FeatureListError if key == "data.features" else FoldwiseError)(message)


def _refuse(problems: Sequence[FoldwiseError]) -> None:
    if problems:
        is_about_features = any(isinstance(problem, FeatureListError) for problem in problems)
        raise (FeatureListError if is_about_features else FoldwiseError)("\n".join(map(str, problems)))


@dataclass(frozen=True)
class Declared:
    data: DataParams
    group: str | None = None
    time: str | None = None
    baseline: str | None = None
    protected: tuple[str, ...] = ()
    derived: Mapping[str, str] = field(default_factory=dict)
    forecast: ForecastParams = ForecastParams()

    @classmethod
    def of(cls, params: Params) -> Declared:
        group, time, evaluate = params.split.group_column, params.split.time_column, params.evaluate
        data, protected = params.data, tuple(evaluate.protected)
        if data.task == "auto" and (data.exposure or params.forecast.horizon):
            data = data.model_copy(update={"task": "regression"})
        return cls(data, group, time, evaluate.baseline, protected, params.features.derived, params.forecast)

    @property
    def times(self) -> set[str | None]:
        """The columns whose times are compared across rows or tables."""
        return {self.time, *(block.cutoff for block in self.data.related.values())}

    @property
    def tables(self) -> list[str]:
        """The related tables, whose names start those of their features."""
        return [*self.data.related, *[HISTORY] * bool(self.forecast.horizon)]

    @property
    def roles(self) -> dict[Role, str]:
        names = (self.data.target, self.data.weight, self.baseline, self.group, self.time)
        return {role: name for role, name in zip(_KEYS, names, strict=True) if name is not None}

    def respell(self, names: Iterable[str]) -> list[str]:
        """A file's names, with their accents stored as params.yaml stores them: in the letter, or apart."""
        ours = {normalize("NFC", name): name for _, name in self._named()}
        return [ours.get(normalize("NFC", name), name) for name in names]

    def _named(self) -> list[tuple[str, str]]:
        """Each key that names a column of the table, with the name."""
        named = [(_KEYS[role], name) for role, name in self.roles.items()]
        for key in ("ignore", "features", "columns"):
            named += [
                (f"data.{key}", name) for name in getattr(self.data, key) or () if name not in self.derived
            ]
        generated = tuple(f"{table}: " for table in self.tables)
        named = [(key, name) for key, name in named if key != "data.ignore" or not name.startswith(generated)]
        for table, block in self.data.related.items():
            named += [(f"data.related.{table}.key", name) for name in block.key if name not in self.derived]
            named += [(f"data.related.{table}.cutoff", block.cutoff)] if block.cutoff else []
        named += [("forecast.series", name) for name in self.forecast.series]
        named += [("data.exposure", self.data.exposure)] if self.data.exposure else []
        return named + [("evaluate.protected", name) for name in self.protected]

    def check_names(self, names: Collection[str], source: object) -> None:
        names = dict.fromkeys(self.respell(names))
        unknown = [(key, name) for key, name in self._named() if name not in names][:20]
        _refuse([_problem(key, str(unknown_column(key, name, source, names))) for key, name in unknown])
        _refuse([*self._conflicts(), *self._derived_conflicts(names)])

    def _conflicts(self) -> Iterator[FoldwiseError]:
        taken: dict[str, Role] = {}
        for role, name in self.roles.items():
            if name in taken and (taken[name], role) != ("group", "time"):
                yield FoldwiseError(
                    f"{_KEYS[taken[name]]} and {_KEYS[role]} both name {name!r}. Give each its own column."
                )
            taken.setdefault(name, role)
        never = {name: _KEYS[role] for role, name in self.roles.items() if role != "time"}
        never |= dict.fromkeys(self.protected, "in evaluate.protected")
        for name in self.data.features or ():
            if name in never:
                yield FeatureListError(
                    f"data.features lists {name!r}, which is {never[name]} and never a feature. Remove it."
                )
        if self.data.target in self.protected:
            yield FoldwiseError(
                f"evaluate.protected lists the target {self.data.target!r}. Remove it from the list."
            )
        if self.data.target in self.data.ignore:
            yield FoldwiseError(
                f"data.ignore lists the target {self.data.target!r}. Remove it from the list."
            )

    def _derived_conflicts(self, names: Collection[str]) -> Iterator[FoldwiseError]:
        taken = {name.lower() for name in names}  # SQL ignores the case of names
        for name in self.derived:
            if name.lower() in taken:
                yield FoldwiseError(
                    f"features.derived.{name}: the table has a column of that name. Choose another."
                )
            if name in self.data.columns and self.data.columns[name].model_fields_set - {"monotone"}:
                yield FoldwiseError(f"data.columns.{name}: a derived column takes no key but monotone.")

    def derived_columns(self) -> list[Column]:
        """Each is a feature unless data.ignore lists it, which leaves it for later expressions to read."""
        return [
            replace(
                self.column(name), role="source" if name in self.data.ignore else "feature", expression=sql
            )
            for name, sql in self.derived.items()
        ]

    def column(self, name: str) -> Column:
        """Until it is inferred, a kind that is not declared is `category`."""
        given = self.data.columns.get(name, ColumnParams())
        role = self._role(name)
        kind = given.type or _kind_of_format(given.format)
        if kind is None and (role == "weight" or (role == "target" and self.data.task == "regression")):
            kind = "number"
        kind = kind or ("category" if name in self.forecast.series else None)
        if name == self.data.exposure:
            kind, given = "number", given.model_copy(update={"min": given.min or 0, "nullable": False})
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
            column.monotone
            or column.name in (self.data.features or ())
            or column.name in (self.time, *self.protected)
        )
        return column.role in ("feature", "source", "ignored", "group") and not is_asked_for

    def _role(self, name: str) -> Role:
        role: Role = next((role for role, named in self.roles.items() if named == name), "ignored")
        is_allowed = name not in (*self.data.ignore, *self.protected) and (
            self.data.features is None or name in self.data.features
        )
        if (is_allowed or name == self.data.exposure) and role in ("ignored", "time"):
            return "feature"
        is_read = any(name.lower() in names_read(*derived) for derived in self.derived.items())
        return "source" if role == "ignored" and is_read and name not in self.protected else role

    def check_kinds(self, schema: Schema, source: object) -> None:
        _refuse(list(self._wrong_kinds(schema, source)))

    def _wrong_kinds(self, schema: Schema, source: object) -> Iterator[FoldwiseError]:
        needs = {"weight": ("number",), "time": ("date", "number")}
        needs["target"] = ("number",) if schema.task == "regression" else ()
        for role, name in self.roles.items():
            if needs.get(role) and schema[name].kind not in needs[role]:
                yield FoldwiseError(
                    f"{_KEYS[role]}: {name!r} must be a {' or '.join(needs[role])}, but its type is "
                    f"{schema[name].kind}. Set data.columns.{name}.type, and its format if it is a date."
                )
        for column in schema.columns:
            key = f"data.columns.{column.name}"
            if column.monotone and schema.task == "multiclass":
                yield FoldwiseError(f"{key}.monotone needs a binary or regression target, not multiclass.")
            elif column.monotone and column.kind not in ("number", "date", "boolean"):
                yield FoldwiseError(
                    f"{key}.monotone needs numbers, dates or booleans, but its type is {column.kind}."
                )
            if column.kind == "identifier" and column.name in (self.data.features or ()):
                yield FeatureListError(f"data.features lists {column.name!r}, but {key}.type keeps it out.")
        if not schema.features and not self.tables:
            yield FoldwiseError(
                f"{source} has no column left to learn from. Check data.ignore and data.features, or "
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
