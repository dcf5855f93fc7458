"""Predicting one row from a dict, without the cost of a DataFrame.

Only plain numbers and ISO dates are read here. Any other value goes once through the reader that files go
through, and what it meant is remembered. A row that needs more than that is left to the reader whole.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from foldwise.inference.kernels.interpreter import Interpreter
from foldwise.inference.matrix import UNKNOWN
from foldwise.inference.model import Model, records_of
from foldwise.inference.tracing.model import trace
from foldwise.schema.columns import Column, Rules, Schema
from foldwise.schema.conform import conform_inputs

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?)?", re.ASCII)
_SEPARATOR = re.compile(r"\W")
_REMEMBERED = 4096  # values of each column
_LONGEST_REMEMBERED = 256
_EXACT = 2.0**53


class RowPredictor:
    def __init__(self, model: Model) -> None:
        traced, schema = trace(model), model.schema
        self._classes, self._names = model.task.classes, list(traced.outputs)
        self._readers = [_Reader(c, schema, traced.codes.get(c.name)) for c, _ in traced.inputs]
        self._carried = {name: _Reader(c, schema, None) for name, c in model.carried(self._names).items()}
        self._known = {column.name for column in schema.columns}
        inputs = np.concatenate([registers for _, registers in traced.inputs])
        self._run = Interpreter(traced.program, inputs, np.array(list(traced.outputs.values())))
        self._run(np.nan)  # compiles now, if it must, and not for the first row
        # A feature that the matrix has no line for is still checked.
        read = {reader.name for reader in self._readers}
        self._checked = [_Reader(c, schema, None) for c in schema.inputs if c.name not in read]

    def __call__(self, row: Mapping[str, Any]) -> dict[str, Any] | None:
        """None if the row is one for the full reader, which also words any refusal."""
        try:
            inputs = [field for reader in self._readers for field in reader.fields(row[reader.name])]
            carried = {name: r.carry(row[r.name]) for name, r in self._carried.items() if r.name in row}
            for reader in self._checked:
                reader.carry(row[reader.name])
        except KeyError, ValueError:
            return None
        if len(carried) < len(self._carried) and not row.keys() <= self._known:
            return None  # the absent one may be there under another spelling
        result = carried | dict(zip(self._names, self._run(inputs).tolist(), strict=True))
        if self._classes:
            result["prediction"] = self._classes[int(result["prediction"])]
        return result


class _Reader:
    """Of one column. It raises a ValueError for a cell that it cannot read alone."""

    def __init__(self, column: Column, schema: Schema, codes: dict[str, int] | None) -> None:
        self.name, self._column, self._codes = column.name, column, codes
        self._schema = replace(schema, columns=(column,))
        self._remembered = lru_cache(_REMEMBERED, typed=True)(self._conformed)
        self._low, self._high = _plain_range(column)
        # Whether 1,234 or 01/02 has one reading or the other may show in the row's other cells.
        is_alone = sum(each.kind == column.kind for each in schema.inputs) == 1
        self._shares_format = column.kind in ("number", "date") and not is_alone
        self._reads_iso = column.kind == "date" and not (column.rules or column.missing)

    def fields(self, cell: Any) -> tuple[float, ...]:
        if (
            type(cell) in (int, float)
            and self._low <= cell <= self._high
            and cell not in self._column.missing
        ):
            return (cell,)
        value = self._typed(cell)
        if value is None:
            return (math.nan,) * (4 if self._column.kind == "date" else 1)
        if isinstance(value, datetime):
            seconds = 3600 * value.hour + 60 * value.minute + value.second
            return value.year, value.month, value.day, 1e6 * seconds + value.microsecond
        return (value if self._codes is None else self._codes.get(value, UNKNOWN),)

    def carry(self, cell: Any) -> Any:
        is_as_given = self._column.kind == "identifier" and not self._column.rules
        return cell if is_as_given and type(cell) in (str, int) else self._typed(cell)

    def _typed(self, cell: Any) -> Any:
        if isinstance(cell, str):
            if self._reads_iso and _ISO.fullmatch(cell):
                return datetime.fromisoformat(cell)
            if len(cell) > _LONGEST_REMEMBERED or (self._shares_format and _SEPARATOR.search(cell)):
                raise ValueError
        elif isinstance(cell, float) and math.isnan(cell):
            cell = math.nan  # only the same NaN is found again
        elif not (cell is None or isinstance(cell, int | float | date | np.generic)):
            raise ValueError
        return self._remembered(cell)

    def _conformed(self, cell: Any) -> Any:
        frame = conform_inputs(pd.DataFrame({self.name: [cell]}, dtype=object), self._schema).frame
        return records_of(frame)[0][self.name]


def _plain_range(column: Column) -> tuple[Any, Any]:
    """The numbers that mean just what they say in this column, and keep its rules. There may be none."""
    rules = column.rules or Rules()
    low, high = -_EXACT if rules.min is None else rules.min, _EXACT if rules.max is None else rules.max
    needs_parsing = any(isinstance(each, str) for each in (low, high, *column.missing))
    is_plain = column.kind == "number" and not (rules.allowed or column.unit or needs_parsing)
    return (low, high) if is_plain else (math.inf, -math.inf)
