"""A Program: straight-line instructions on numbered float64 registers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# NaN is a blank, and truth is 1 or 0. `single` rounds to float32. In `maximum` and `minimum`, NaN wins.
ELEMENTWISE = (
    "add", "subtract", "multiply", "divide", "maximum", "minimum", "greater", "equal", "where",
    "isnan", "single", "absolute", "floor", "sqrt", "exp", "log", "tanh",
)  # fmt: skip


class Untraceable(TypeError):
    """The code does something that a program has no instruction for.

    A stored class that cannot be traced says so in `untraceable`: what it is, and how to train without it.
    """

    def __init__(self, what: str, fix: str = "Remove the family or the features that need it") -> None:
        super().__init__(what, fix)
        self.what, self.fix = what, fix


@dataclass(frozen=True, eq=False)
class Instruction:
    """Fills `count` registers from `first` on. `arguments` holds registers, in a line for each operand.

    | operation | `data` | computes |
    |---|---|---|
    | `input` | None | nothing: the caller fills the registers |
    | `constant` | (count,) | these numbers |
    | one of `ELEMENTWISE` | None | a result for each column of `arguments` |
    | `dot` | (operands, count) | the operands times this matrix |
    | `lookup` | sorted keys, and (count, keys + 1) | the column of its one operand's key, or the last |
    | `trees` | a `Trees` | their raw scores for the operands as features |
    """

    operation: str
    first: int
    count: int
    arguments: np.ndarray
    data: Any = None

    @property
    def registers(self) -> np.ndarray:
        return np.arange(self.first, self.first + self.count)


class Program:
    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.size = 0
        self._known: dict[Any, Instruction] = {}

    def add(self, operation: str, count: int, arguments: Any = (), data: Any = None) -> np.ndarray:
        """The registers of the result. Work that several folds have in common is recorded once."""
        arguments = np.array(arguments, dtype=np.int64, ndmin=2)
        is_shared = operation == "constant" or operation in ELEMENTWISE
        key = (operation, arguments.tobytes(), data is None or data.tobytes()) if is_shared else self.size
        if count and key not in self._known:
            self._known[key] = Instruction(operation, self.size, count, arguments, data)
            self.instructions.append(self._known[key])
            self.size += count
        return self._known[key].registers if count else np.arange(0)

    def owners(self) -> np.ndarray:
        """For each register, the position of the instruction that fills it."""
        return np.repeat(np.arange(len(self.instructions)), [each.count for each in self.instructions])

    def needed_for(self, registers: np.ndarray) -> list[Instruction]:
        """In order, the instructions that these registers depend on."""
        is_needed = np.zeros(self.size, bool)
        is_needed[registers] = True
        needed = []
        for instruction in reversed(self.instructions):
            if is_needed[instruction.first : instruction.first + instruction.count].any():
                is_needed[instruction.arguments] = True
                needed.append(instruction)
        return needed[::-1]
