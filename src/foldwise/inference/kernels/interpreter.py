"""Running a traced program on one row, in a single compiled call."""

from typing import Any

import numpy as np
from numba import float32, float64, int32, int64

from foldwise.inference.tracing.program import ELEMENTWISE, Instruction, Program
from foldwise.inference.trees.compiling import inline, kernel
from foldwise.inference.trees.memory import Float64s, Int32s, start_of
from foldwise.inference.trees.walking import open_forest, walk_rows

_OPERATIONS = (*ELEMENTWISE, "dot", "single dot", "lookup", "trees")
(
    ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, GREATER, EQUAL, WHERE,
    ISNAN, SINGLE, ABSOLUTE, FLOOR, SQRT, EXP, LOG, TANH, DOT, SINGLE_DOT, LOOKUP, TREES,
) = range(len(_OPERATIONS))  # fmt: skip


class Interpreter:
    """A program as flat arrays. Threads may share it."""

    def __init__(self, program: Program, inputs: np.ndarray, outputs: np.ndarray) -> None:
        self._inputs, self._outputs = inputs, outputs
        self._registers = np.zeros(program.size)
        self._forests: list[Any] = []  # kept alive, as the code holds their addresses
        self._pools = {kind: [np.empty(0, kind)] for kind in (np.int32, np.float32, np.float64)}
        self._filled = dict.fromkeys(self._pools, 0)
        code = []
        for instruction in program.needed_for(outputs):
            if instruction.operation == "constant":
                self._registers[instruction.registers] = instruction.data
            elif instruction.operation != "input":
                code.append(self._assemble(instruction))
        self._code = np.array(code, np.int64).reshape(-1, 6)
        self._data = [np.concatenate(self._pools.pop(kind)) for kind in list(self._pools)]
        self._widest = int(self._code[self._code[:, 0] == TREES, 4].max(initial=1))

    def __call__(self, inputs: Any) -> np.ndarray:
        registers = self._registers.copy()
        registers[self._inputs] = inputs
        _run(self._code, *self._data, np.empty((1, self._widest), np.float32), registers)
        return registers[self._outputs]

    def _assemble(self, instruction: Instruction) -> tuple[int, ...]:
        """The operation, its first register and their count, its arguments and their number, and its data."""
        operation, data, size = instruction.operation, instruction.data, instruction.arguments.size
        if operation == "trees":
            self._forests.append(data.compiled.forest)
            data = self._forests[-1].address
        elif operation == "lookup":
            size, data = len(data[0]), self._store(np.append(data[0], data[1].T), np.float64)
        elif operation == "dot" and np.array_equal(data, data.astype(np.float32)):
            operation, data = "single dot", self._store(data, np.float32)  # half the memory to read
        elif operation == "dot":
            data = self._store(data, np.float64)
        arguments = self._store(instruction.arguments, np.int32)
        return _OPERATIONS.index(operation), instruction.first, instruction.count, arguments, size, data or 0

    def _store(self, values: np.ndarray, kind: Any) -> int:
        self._pools[kind].append(values.astype(kind).ravel())
        self._filled[kind] += values.size
        return self._filled[kind] - values.size


@inline
def _unary(operation: int, x: float) -> Any:
    if operation == SINGLE:
        return float64(float32(x))
    if operation == ISNAN:
        return float64(np.isnan(x))
    if operation == ABSOLUTE:
        return abs(x)
    if operation == FLOOR:
        return np.floor(x)
    if operation == SQRT:
        return np.sqrt(x)
    if operation == LOG:
        return np.log(x)
    return np.exp(x) if operation == EXP else 1 - 2 / (np.exp(2 * x) + 1)


@inline
def _binary(operation: int, a: float, b: float) -> Any:
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == MULTIPLY:
        return a * b
    if operation == DIVIDE:
        return a / b
    if operation == MAXIMUM:
        return np.maximum(a, b)
    if operation == MINIMUM:
        return np.minimum(a, b)
    return float64(a > b if operation == GREATER else a == b)


@inline
def _dot(values: Float64s, operands: Int32s, size: int, weights: Any, count: int, sums: Float64s) -> None:
    for at in range(count):
        sums[at] = 0
    for operand in range(size):
        value, line = values[operands[operand]], weights + operand * count
        for at in range(count):
            sums[at] += value * line[at]


@inline
def _position(keys: Float64s, size: int, key: float) -> int:
    low, high = 0, size
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < size and keys[low] == key else size


@kernel(int64[:, ::1], int32[::1], float32[::1], float64[::1], float32[:, ::1], float64[::1])
def _run(code: Any, arguments: Any, singles: Any, doubles: Any, features: Any, registers: Any) -> None:
    values = start_of(registers)
    for line in range(len(code)):
        operation, count, size, data = code[line, 0], code[line, 2], code[line, 4], code[line, 5]
        results, operands = values + code[line, 1], start_of(arguments) + code[line, 3]
        if operation < WHERE:
            for at in range(count):
                results[at] = _binary(operation, values[operands[at]], values[operands[count + at]])
        elif operation == WHERE:
            for at in range(count):
                results[at] = values[operands[(count if values[operands[at]] else 2 * count) + at]]
        elif operation < DOT:
            for at in range(count):
                results[at] = _unary(operation, values[operands[at]])
        elif operation == DOT:
            _dot(values, operands, size, start_of(doubles) + data, count, results)
        elif operation == SINGLE_DOT:
            _dot(values, operands, size, start_of(singles) + data, count, results)
        elif operation == LOOKUP:
            keys = start_of(doubles) + data
            found = keys + (size + count * _position(keys, size, values[operands[0]]))
            for at in range(count):
                results[at] = found[at]
        else:
            for at in range(size):
                features[0, at] = values[operands[at]]
            walk_rows(open_forest(data), features, results)
