"""A traced program as one SELECT that DuckDB, SQLite and PostgreSQL all run. NULL stands for NaN.

A value that is used once is written where it is used. Any other becomes a column of a stage. The stages are
materialised, or a database would paste each expression into every place that uses it.
"""

import math
from collections.abc import Sequence
from string.templatelib import Template
from typing import Any

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.export.spellings import markers, spelling_table
from foldwise.export.translating import refusal, traced_for
from foldwise.inference.model import Model, unused_name
from foldwise.inference.tracing.model import TracedModel
from foldwise.inference.tracing.program import ELEMENTWISE, Instruction
from foldwise.inference.trees.trees import Trees
from foldwise.schema.columns import Column

MOST_TERMS = 300_000  # splits and weights
_MOST_COLUMNS = 1600  # of a PostgreSQL table
_LONGEST_INLINE = 400  # characters, which bounds how deeply expressions nest
_SMALLER = (
    "Set model.ensemble to false and model.refit to true, keep only linear, additive or booster in families"
)
_FORMS = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / NULLIF({1}, 0))",
    "maximum": "CASE WHEN {0} < {1} THEN {1} ELSE {0} END",
    "minimum": "CASE WHEN {0} > {1} THEN {1} ELSE {0} END",
    "greater": "CASE WHEN {0} > {1} THEN 1e0 ELSE 0e0 END",
    "equal": "CASE WHEN {0} = {1} THEN 1e0 ELSE 0e0 END",
    "isnan": "CASE WHEN {0} IS NULL THEN 1e0 ELSE 0e0 END",
    "where": "CASE WHEN {0} <> 0 THEN {1} ELSE {2} END",
    "single": "({0} * 536870913e0 - ({0} * 536870913e0 - {0}))",  # Veltkamp's rounding: SQLite has no float32
    "absolute": "ABS({0})",
    "floor": "FLOOR({0})",
    "sqrt": "SQRT({0})",
    "exp": "EXP(CASE WHEN {0} < -300 THEN -300 ELSE {0} END)",  # PostgreSQL takes an underflow for an error
    "log": "LN({0})",
    "tanh": "TANH({0})",
}


def to_sql(model: Model, table: str, keep: Sequence[str] = ()) -> str:
    """The query reads `table`, and gives its identifier, group and `keep` columns with the predictions."""
    traced = traced_for("SQL", model)
    query = _Query(traced, is_in_turn=False)
    if query.width > _MOST_COLUMNS:
        query = _Query(traced, is_in_turn=True)
    if query.width > _MOST_COLUMNS:
        raise refusal(
            "SQL", f"{query.width:,} values at once, as PostgreSQL allows {_MOST_COLUMNS:,}", _SMALLER
        )
    carried = [*dict.fromkeys([*(column.name for column in model.carried(()).values()), *keep])]
    aliases = [f"k{place}" for place in range(len(carried))]
    source = ".".join(_sql(t"{part:name}") for part in table.split(".")) + " AS given"
    stages, passed = (
        [],
        [_sql(t"given.{name:name} AS {alias}") for name, alias in zip(carried, aliases, strict=True)],
    )
    for stage in range(query.last + 1):
        columns = ",\n    ".join([*passed, *query.columns(stage)] or ["0 AS nothing"])
        stages.append(f"foldwise_{stage} AS MATERIALIZED (\n  SELECT\n    {columns}\n  FROM {source}\n)")
        source, passed = f"foldwise_{stage}", aliases
    outputs = {name: query.text[register] for name, register in traced.outputs.items()}
    if model.task.classes:
        labels = {place: _label(label) for place, label in enumerate(model.task.classes)}
        outputs["prediction"] = _case(outputs["prediction"], labels, "NULL")
    outputs = {
        unused_name(name, outputs): alias for name, alias in zip(carried, aliases, strict=True)
    } | outputs
    selected = ",\n  ".join(_sql(t"{value} AS {name:name}") for name, value in outputs.items())
    return f"WITH {',\n'.join(stages)}\nSELECT\n  {selected}\nFROM {source}\n"


class _Query:
    """Stages follow the depth of the work. `is_in_turn` takes one fit after another, in fewer columns."""

    def __init__(self, traced: TracedModel, is_in_turn: bool) -> None:
        outputs = np.array(list(traced.outputs.values()))
        instructions = traced.program.needed_for(outputs)
        self._uses, self._is_exact = _count_uses(instructions, outputs, traced.program.size)
        self.text: dict[int, str] = {}  # by register: its expression, or the name of its column
        self._reads: dict[int, set[int]] = {}  # by register: the columns in that text
        self._made: dict[int, tuple[int, str]] = {}  # by column: its stage and its expression
        self._last_read: dict[int, int] = {}
        for column, registers in traced.inputs:
            for register, text in zip(
                registers.tolist(), _read(column, traced.codes.get(column.name)), strict=True
            ):
                self._name(register, text, set(), 0)
        self.last = 0
        for instruction in instructions:
            self._add(instruction, self.last if is_in_turn else 0)
        self._last_read |= {read: self.last + 1 for register in outputs for read in self._reads[register]}
        self.width = max(len(self.columns(stage)) for stage in range(self.last + 1))

    def columns(self, stage: int) -> list[str]:
        return [
            f"CAST({text} AS DOUBLE PRECISION) AS v{register}" if made == stage else f"v{register}"
            for register, (made, text) in self._made.items()
            if made <= stage < self._last_read.get(register, 0)
        ]

    def _add(self, instruction: Instruction, earliest: int) -> None:
        operation, data, arguments = instruction.operation, instruction.data, instruction.arguments
        for place in np.flatnonzero(self._uses[instruction.registers] * (operation != "input")).tolist():
            register = instruction.first + place
            operands = (arguments[:, place] if operation in ELEMENTWISE else arguments[0]).tolist()
            texts = [self.text[operand] for operand in operands]
            if operation == "constant":
                text = _number(data[place])
            elif operation == "dot":
                text = _sum([f"{x} * {_number(w)}" for x, w in zip(texts, data[:, place], strict=True) if w])
            elif operation == "lookup":
                *found, other = map(_number, data[1][place])
                text = _case(texts[0], dict(zip(map(_number, data[0]), found, strict=True)), other)
            elif operation == "trees":
                text = _trees(data, place, texts)
            else:
                is_skipped = operation == "single" and not self._is_exact[register]
                text = texts[0] if is_skipped else _FORMS[operation].format(*texts)
            reads = set().union(*(self._reads[operand] for operand in operands))
            is_name = operation == "constant" or text.isidentifier()
            is_short = len(text) <= _LONGEST_INLINE or operation == "lookup"
            if is_name or (self._uses[register] == 1 and is_short):
                self.text[register], self._reads[register] = text, reads
            else:
                stage = max([earliest, 1, *(self._made[read][0] + 1 for read in reads)])
                self._name(register, text, reads, stage)
                self.last = max(self.last, stage)

    def _name(self, register: int, text: str, reads: set[int], stage: int) -> None:
        self._made[register], self.text[register], self._reads[register] = (
            (stage, text),
            f"v{register}",
            {register},
        )
        self._last_read |= {read: max(self._last_read.get(read, 0), stage) for read in reads}


def _count_uses(
    instructions: list[Instruction], outputs: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """How often each register is written out, and whether a split or a lookup sees its last bit."""
    uses, is_exact, terms = np.bincount(outputs, minlength=size), np.zeros(size, bool), 0
    for instruction in reversed(instructions):
        operation, is_used = instruction.operation, uses[instruction.registers] > 0
        if operation in ELEMENTWISE:
            exact = is_exact[instruction.registers]
            for place, line in enumerate(instruction.arguments):
                repeats = np.where(
                    exact | (operation != "single"), _FORMS[operation].count(f"{{{place}}}"), 1
                )
                np.add.at(uses, line, is_used * repeats)
                is_exact[line[exact]] = True
        else:
            np.add.at(uses, instruction.arguments, is_used.sum() + (operation == "trees"))
            is_exact[instruction.arguments] |= operation != "dot"
        if operation in ("trees", "dot"):
            terms += (instruction.data.leaf if operation == "trees" else instruction.data).size
    if terms > MOST_TERMS:
        raise refusal("SQL", f"{terms:,} splits and weights, as it stops at {MOST_TERMS:,}", _SMALLER)
    return uses, is_exact


def _read(column: Column, codes: dict[str, int] | None) -> list[str]:
    """The expressions for a column's registers."""
    cell = _sql(t"given.{column.name:name}")
    text = f"TRIM(CAST({cell} AS TEXT))"
    if column.kind == "number":  # SQLite would read an empty text as 0
        return [f"CASE WHEN {text} <> '' THEN CAST({cell} AS DOUBLE PRECISION) END"]
    if column.kind != "date":
        table, other = spelling_table(column, codes)
        numbers = {
            _sql(t"{spelling:text}"): _number(n) for spelling, n in table.items() if "\0" not in spelling
        }
        return [_case(f"COALESCE({text}, '')", numbers, _number(other))]
    for blank in ("", *markers(column)):
        text = _sql(t"NULLIF({text}, {blank:text})")
    digits = f"REPLACE(REPLACE({text}, '-', ''), ':', '') || '       '"  # as in 20240131 093000

    def field(start: int, length: int) -> str:
        return f"CAST('0' || TRIM(SUBSTR({digits}, {start}, {length})) AS DOUBLE PRECISION)"

    time = f"(3600 * {field(10, 2)} + 60 * {field(12, 2)} + {field(14, 2)}) * 1e6"
    return [field(1, 4), field(5, 2), field(7, 2), time]


def _trees(trees: Trees, output: int, features: list[str]) -> str:
    (roots, children), width = trees.links, trees.values.shape[1]
    sizes = np.zeros(len(children) + len(trees.values), int)  # leaves count from the end
    for split in reversed(range(len(children))):
        sizes[split] = 1 + sizes[children[split]].sum()

    def expression(node: int) -> str:
        """The smaller side nests and the larger goes on in the same CASE, so that nesting stays shallow."""
        branches = []
        while node >= 0:
            side, feature = int(sizes[children[node]].argmin()), features[trees.feature[node]]
            test = f"{feature} {'>' if side else '<='} {_number(trees.threshold[node])}"
            blanks = f" OR {feature} IS NULL" * bool(trees.missing_right[node] == side)
            branches.append(f"WHEN {test}{blanks} THEN {expression(children[node, side])}")
            node = children[node, 1 - side]
        leaf = _number(trees.values[~node, output % width])
        return f"CASE {' '.join(branches)} ELSE {leaf} END" if branches else leaf

    own = roots if width > 1 else roots[output :: len(trees.base)]
    return _sum([_number(trees.base[output]), *(f"\n      {expression(root)}" for root in own)])


def _sum(terms: list[str]) -> str:
    """By halves, as databases limit how deep an expression may be, and plan a deep one slowly."""
    if half := len(terms) // 2:
        return f"({_sum(terms[:half])} + {_sum(terms[half:])})"
    return f"({terms[0]})" if terms else "0e0"


def _case(value: str, results: dict[Any, str], other: str) -> str:
    branches = " ".join(f"WHEN {key} THEN {result}" for key, result in results.items())
    return f"CASE {value} {branches} ELSE {other} END" if results else other


def _number(value: Any) -> str:
    """With an exponent, without which DuckDB reads a decimal."""
    if math.isnan(value):
        return "CAST(NULL AS DOUBLE PRECISION)"
    text = repr(max(min(float(value), 1e308), -1e308))
    text += "e0" * ("e" not in text)
    return f"({text})" if text.startswith("-") else text


def _label(label: Any) -> str:
    return _sql(t"{label:text}") if isinstance(label, str) else str(label).upper()


def _sql(template: Template) -> str:
    """`:name` quotes an identifier and `:text` a string. Any other value is SQL already."""
    pieces = []
    for piece in template:
        if isinstance(piece, str) or not piece.format_spec:
            pieces.append(piece if isinstance(piece, str) else piece.value)
            continue
        if "\0" in piece.value:
            raise FoldwiseError(f"SQL cannot hold {piece.value!r}, which has a null character. Rename it.")
        quote = {"name": '"', "text": "'"}[piece.format_spec]
        pieces.append(quote + piece.value.replace(quote, quote * 2) + quote)
    return "".join(pieces)
