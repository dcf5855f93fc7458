"""A whole model as one program, from each column's value to the columns of `foldwise predict`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from foldwise.inference.matrix import LAST_DIGITS, LAST_DIGITS_OF, Input, Matrix
from foldwise.inference.member import blend
from foldwise.inference.tracing.program import Program, Untraceable
from foldwise.inference.tracing.traced import Traced
from foldwise.io.cells import from_objects, write
from foldwise.schema.columns import Column
from foldwise.schema.parsing.numbers import POINT, parse_numbers

if TYPE_CHECKING:
    from foldwise.inference.model import Model

_DAY = 86_400e6  # microseconds
_EPOCH = 719_469  # the `_day_number` of 1970-01-01, which was a Thursday


@dataclass(frozen=True)
class TracedModel:
    """The caller reads each column into its registers, with NaN for a blank.

    A number or a boolean has one register. A category has one too, for its code in `codes`. A date has four:
    the year, the month, the day, and the microseconds since midnight.
    """

    program: Program
    inputs: list[tuple[Column, np.ndarray]]
    codes: dict[str, dict[str, int]]  # by column and level
    outputs: dict[str, int]  # a classifier's `prediction` is the index of a class


def trace(model: Model) -> TracedModel:
    """Raises `Untraceable` with what stands in the way and, if the step knows, how to train without it."""
    if obstacles := set(_obstacles(model)):
        whats, fixes = zip(*sorted(obstacles), strict=True)
        raise Untraceable(" or ".join(whats), ". ".join(fixes))
    program, items = Program(), model.encoder.inputs
    columns = [model.schema[name] for name in dict.fromkeys(item.column for item in items)]
    fields = {column.name: Traced.inputs(program, 4 if column.kind == "date" else 1) for column in columns}
    cells = {column.name: _without_markers(fields[column.name], column) for column in columns}
    lines = np.stack([_line(item, cells[item.column]) for item in items]).astype(np.float32)
    unread = {at: _Unread(item) for at, item in enumerate(items) if item.kind not in ("number", "category")}
    matrix = Matrix(lines, unread)
    outputs: dict[str, Any] = model.outputs(model.postprocessor.apply(blend(model.members, matrix)), matrix)
    return TracedModel(
        program,
        [(column, fields[column.name].registers.ravel()) for column in columns],
        {item.column: item.codes for item in items if item.kind == "category"},
        {name: output.registers.item() for name, output in outputs.items()},
    )


def _obstacles(model: Model) -> Iterator[tuple[str, str]]:
    yield from (part.untraceable for part in model.parts() if hasattr(part, "untraceable"))
    for item in model.encoder.inputs:
        if model.schema[item.column].kind == "text":
            yield f"the text column {item.column!r}", f"Add {item.column!r} to data.ignore"


class _Unread:
    """Stands for a category's letters or meanings, which matter only if some step asks for them."""

    def __init__(self, item: Input) -> None:
        self._name = item.name

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable(f"the feature {self._name!r}", "Set features.categorical.encoding to target")


def _without_markers(fields: Any, column: Column) -> Any:
    """A number such as -999 is a blank if `data.columns` says so."""
    if column.kind == "number" and column.missing:
        for marker in parse_numbers(from_objects([write(each) for each in column.missing]), POINT):
            fields = np.where(fields == marker, np.nan, fields)
    return fields


def _line(item: Input, fields: Traced) -> Any:
    if item.kind != "number":
        return fields[0]
    return item.code(_number_part(item.part, *fields) if len(fields) == 1 else _date_part(item.part, *fields))


def _number_part(part: str | None, value: Any) -> Any:
    if part not in (None, LAST_DIGITS):
        raise Untraceable(f"the {part} of a number")
    return value % LAST_DIGITS_OF if part else value


def _date_part(part: str | None, year: Any, month: Any, day: Any, time: Any) -> Any:
    """What pandas gives for a date, in arithmetic alone."""
    days = _day_number(year, month, day) - _EPOCH
    moment = (days * _DAY + time) / _DAY
    parts = {
        None: moment,
        LAST_DIGITS: moment % LAST_DIGITS_OF,
        "month": month,
        "day": day,
        "day_of_week": (days + 3) % 7,
        "day_of_year": days + _EPOCH - _day_number(year, 1, 0),
        "hour": np.floor(time / (_DAY / 24)),
    }
    if part not in parts:
        raise Untraceable(f"the {part} of a date")
    return parts[part]


def _day_number(year: Any, month: Any, day: Any) -> Any:
    """Years are counted from March, which puts the leap day last."""
    is_early = np.floor((14 - month) / 12)
    year, month = year - is_early, month + 12 * is_early - 3
    leap_days = np.floor(year / 4) - np.floor(year / 100) + np.floor(year / 400)
    return 365 * year + leap_days + np.floor((153 * month + 2) / 5) + day
