"""The contract: the rules of `data.columns` as a pandera schema, and one message for all that break it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.core.errors import FoldwiseError, listing
from foldwise.io.cells import Origin, from_objects, write
from foldwise.schema.columns import Column, Rules
from foldwise.schema.parsing.convert import Typed, convert

_SHOWN_BREACHES = 100
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false", "text": "numbers"}


@dataclass(frozen=True)
class Breach:
    column: str
    fault: str
    positions: np.ndarray
    examples: list[str]
    fix: str

    def describe(self, origin: Origin) -> str:
        count = len(self.positions)
        such_as = f", such as {listing(text[:60] for text in self.examples)}" if self.examples else ""
        return (
            f"Column {self.column!r}: {count:,} {'cell is' if count == 1 else 'cells are'} {self.fault}"
            f"{such_as} ({origin.locate(self.positions)}). {self.fix}"
        )


def _breach(column: Column, fault: str, positions: np.ndarray, cells: Any, fix: str) -> Breach:
    shown = cells.take(positions[:100])
    values = shown.to_pylist() if isinstance(shown, pa.Array) else list(shown)
    examples = [text for text in dict.fromkeys(map(write, values)) if text is not None][:3]
    return Breach(column.name, fault, positions, examples, fix)


def breaches_in(column: Column, typed: Typed, cells: Any) -> list[Breach]:
    """The cells that could not be typed, or whose meaning is in doubt."""
    found = [_breach(column, fault, positions, cells, fix) for positions, fault, fix in typed.doubts]
    if not len(typed.unreadable):
        return found
    key = f"data.columns.{column.name}"
    fault = f"not {_NOUNS[column.kind]}" + (f" in the format {column.format}" if column.format else "")
    fix = f"Correct the cells, list what means a blank in {key}.missing, or set {key}.type or {key}.format."
    return [_breach(column, fault, typed.unreadable, cells, fix), *found]


def enforce(frame: pd.DataFrame, columns: Sequence[Column], origin: Origin, found: list[Breach]) -> None:
    """Refuse the rows if they break a declared rule, or if breaches were found while typing them."""
    ruled = [column for column in columns if column.rules]
    breaches = [*found, *(_broken_rules(frame, ruled, found) if ruled else ())]
    if not breaches:
        return
    lines = [each.describe(origin) for each in breaches[:_SHOWN_BREACHES]]
    if len(breaches) > 1:
        lines = [f"The data breaks {len(breaches):,} rules:", *(f"- {line}" for line in lines)]
    raise FoldwiseError("\n".join(lines))


def pandera_schema(columns: Sequence[Column]) -> Any:
    """The declared rules, for a typed frame. A model's are `pandera_schema(model.schema.columns)`."""
    import pandera.pandas as pandera

    def checks(column: Column, rules: Rules) -> Iterator[Any]:
        if rules.min is not None:
            (low,) = _declared(column, "min", [rules.min])
            yield pandera.Check(lambda values: _ordered(values) >= low, error="min")
        if rules.max is not None:
            (high,) = _declared(column, "max", [rules.max])
            yield pandera.Check(lambda values: _ordered(values) <= high, error="max")
        if rules.allowed is not None:
            allowed = _declared(column, "allowed", rules.allowed)
            as_kind = str if column.kind == "identifier" else allowed.dtype
            yield pandera.Check(lambda values: values.astype(as_kind).isin(allowed), error="allowed")
        if rules.unique:  # pandera's own would count two blanks as a repeat
            yield pandera.Check(lambda values: ~values.duplicated(keep=False), error="unique")

    return pandera.DataFrameSchema(
        {
            column.name: pandera.Column(
                checks=list(checks(column, column.rules)),
                nullable=column.rules.nullable,
                required=column.role == "feature",
            )
            for column in columns
            if column.rules
        }
    )


def _ordered(values: pd.Series) -> pd.Series:
    """Identifiers that were integers in training may be any text in new rows."""
    return values if values.dtype.kind == "M" else pd.to_numeric(values, errors="coerce")


def _declared(column: Column, rule: str, values: Sequence[Any]) -> pd.Series:
    """The values of params.yaml, typed as the column is."""
    key = f"data.columns.{column.name}.{rule}"
    kind = "number" if column.kind == "identifier" and rule != "allowed" else column.kind
    if rule != "allowed" and kind not in ("number", "date"):
        raise FoldwiseError(f"{key} needs numbers or dates, but the column's type is {column.kind}.")
    typed = convert(
        from_objects(list(values)),
        Column(column.name, kind, "ignored", levels=column.levels, unit=column.unit),
    )
    if len(typed.unreadable):
        wanted = "a date such as 2024-01-31" if kind == "date" else _NOUNS[kind]
        raise FoldwiseError(f"{key} must be {wanted}, not {values[typed.unreadable[0]]!r}.")
    return pd.Series(typed.values)


def _broken_rules(frame: pd.DataFrame, columns: list[Column], found: list[Breach]) -> Iterator[Breach]:
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors

    rows = frame[[column.name for column in columns]].reset_index(drop=True)
    try:
        # Left to itself, pandera takes these settings from environment variables.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            pandera_schema(columns).validate(rows, lazy=True, inplace=True)
    except SchemaErrors as errors:
        by_name = {column.name: column for column in columns}
        for error in errors.schema_errors:
            column = by_name[error.schema.name]
            rule = getattr(error.check, "error", "nullable")
            positions = error.failure_cases["index"].to_numpy(np.intp)
            reported = [each.positions for each in found if each.column == column.name]
            if len(positions := np.setdiff1d(positions, np.concatenate([[], *reported]))):
                fix = f"Correct the cells, or change data.columns.{column.name}.{rule}."
                yield _breach(column, _fault(column.rules, rule), positions, rows[column.name], fix)


def _fault(rules: Any, rule: str) -> str:
    return {
        "min": f"below the minimum {write(rules.min)}",
        "max": f"above the maximum {write(rules.max)}",
        "allowed": f"not among the allowed values ({listing(rules.allowed or ())})",
        "unique": "not unique",
        "nullable": "blank",
    }[rule]
