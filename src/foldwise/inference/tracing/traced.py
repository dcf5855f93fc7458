"""An array whose cells are a program's registers. NumPy hands it the operations, and it records them."""

from collections.abc import Callable, Iterator
from functools import partialmethod
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from foldwise.inference.tracing.program import ELEMENTWISE, Program, Untraceable

_LARGEST = float(np.finfo(np.float64).max)
_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1, "maximum": -np.inf, "minimum": np.inf}


class Traced(NDArrayOperatorsMixin):
    """It has the shape and the dtype that the real array would have for one row."""

    def __init__(self, program: Program, registers: Any, dtype: Any = np.float64) -> None:
        self.program, self.registers, self.dtype = program, np.asarray(registers), np.dtype(dtype)
        self.shape, self.ndim, self.size = self.registers.shape, self.registers.ndim, self.registers.size

    @classmethod
    def inputs(cls, program: Program, count: int) -> Traced:
        """(count, 1): new registers for the caller of the program to fill."""
        return cls(program, program.add("input", count)[:, None])

    def record(self, operation: str, count: int, data: Any) -> Traced:
        """(count,): the result of an instruction that takes all the cells as its operands."""
        return Traced(self.program, self.program.add(operation, count, self.registers.ravel(), data))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__
        options.pop("out", None)  # `a += b` takes the result as well
        if method != "__call__" or options or not (name in ELEMENTWISE or name in _DERIVED_UFUNCS):
            raise Untraceable(f"numpy.{name}")
        if name == "matmul":
            return _matmul(*operands)
        with np.errstate(all="ignore"):
            dtype = ufunc(*map(_stand_in, operands)).dtype
        if name in ELEMENTWISE:
            return _elementwise(name, operands, dtype)
        wide = [each.astype(np.float64) if isinstance(each, Traced) else each for each in operands]
        return _DERIVED_UFUNCS[name](*wide).astype(dtype)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        name = function.__name__
        if name in _JOINING:
            dtype = options.pop("dtype", None) or np.result_type(*map(_stand_in, arguments[0]))
            parts = [self._lift(part, dtype).astype(dtype).registers for part in arguments[0]]
            return Traced(self.program, function(parts, *arguments[1:], **options), dtype)
        if name in _REARRANGING:
            moved = function(self.registers, *arguments[1:], **options)
            return list(map(self._with, moved)) if isinstance(moved, list) else self._with(moved)
        if name in _DERIVED_FUNCTIONS:
            return _DERIVED_FUNCTIONS[name](*arguments, **options)
        raise Untraceable(f"numpy.{name}")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("a conversion to a plain array")

    def __bool__(self) -> NoReturn:
        raise Untraceable("a branch on a value")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else Untraceable(f"ndarray.{name}")

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise Untraceable("an assignment into an array")

    def __len__(self) -> int:
        return len(self.registers)

    def __iter__(self) -> Iterator[Traced]:
        return map(self._with, self.registers)

    def __getitem__(self, index: Any) -> Traced:
        return self._with(self.registers[index])

    @property
    def T(self) -> Traced:
        return self._with(self.registers.T)

    def reshape(self, *shape: Any) -> Traced:
        return self._with(self.registers.reshape(*shape))

    def astype(self, dtype: Any, **_: Any) -> Traced:
        result = self
        if self.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
            result = np.where(self < 0, -np.floor(-self), np.floor(self))  # type: ignore[assignment]
        elif self.dtype == np.float64 and dtype == np.float32:
            result = _elementwise("single", [self], np.dtype(np.float64))
        return Traced(self.program, result.registers, dtype)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        raised = self if min is None else np.maximum(self, min)
        return raised if max is None else np.minimum(raised, max)

    def _reduce(self, combine: np.ufunc, axis: int, keepdims: bool = False, dtype: Any = None) -> Any:
        """By halves, which takes few instructions."""
        lines: Any = self.astype(dtype or np.result_type(self.dtype, 1))
        lines = np.moveaxis(lines, axis, 0)
        while half := len(lines) // 2:
            lines = np.concatenate([combine(lines[:half], lines[half : 2 * half]), lines[2 * half :]])
        return np.moveaxis(lines, 0, axis) if keepdims else lines[0]

    sum, prod = partialmethod(_reduce, np.add), partialmethod(_reduce, np.multiply)
    max, min = partialmethod(_reduce, np.maximum), partialmethod(_reduce, np.minimum)

    def mean(self, axis: int, **options: Any) -> Any:
        return self.sum(axis, **options) / self.shape[axis]

    def argmax(self: Any, axis: int) -> Any:
        lines = np.moveaxis(self, axis, -1)
        is_top = lines == lines.max(-1, keepdims=True)
        return np.where(is_top, np.arange(lines.shape[-1]), lines.shape[-1]).min(-1)

    def _with(self, registers: np.ndarray) -> Traced:
        return Traced(self.program, registers, self.dtype)

    def _lift(self, value: Any, dtype: Any) -> Traced:
        """A constant is rounded to the type that NumPy would compute in."""
        if isinstance(value, Traced):
            return value
        numbers = np.asarray(value).astype(dtype).astype(np.float64)
        registers = self.program.add("constant", numbers.size, data=numbers.ravel())
        return Traced(self.program, registers.reshape(numbers.shape), dtype)


def take(table: np.ndarray, positions: Any, axis: int) -> Any:
    """`table.take(positions, axis)` for a position for each row, which NumPy would not let us trace."""
    if not isinstance(positions, Traced):
        return table.take(positions, axis)
    entries = np.moveaxis(table, axis, -1)
    found = look_up(positions, np.arange(entries.shape[-1] - 1), entries.reshape(-1, entries.shape[-1]))
    return np.moveaxis(found.reshape(*entries.shape[:-1], 1), -1, axis)


def search_sorted(edges: np.ndarray, values: Any) -> Any:
    """`edges.searchsorted(values)`, for values that are not blank, in a form that can be traced."""
    if not isinstance(values, Traced):
        return edges.searchsorted(values)
    return (values[:, None] > np.append(edges, np.inf)).sum(axis=1)


def look_up(key: Any, keys: np.ndarray, table: np.ndarray) -> Any:
    """(statistics, 1): the column of `table` for the row's key, or the last if `keys` lacks it."""
    order = np.argsort(keys)
    data = keys[order].astype(np.float64), table[:, [*order, -1]].astype(np.float64)
    return Traced(key.program, key.record("lookup", len(table), data).registers[:, None], table.dtype)


def _stand_in(value: Any) -> Any:
    """Something small of the same type. Python's own numbers stay, as they adapt to the other operand."""
    return np.ones(1, value.dtype) if hasattr(value, "dtype") else value


def _elementwise(operation: str, operands: Any, dtype: np.dtype) -> Any:
    traced = next(each for each in operands if isinstance(each, Traced))
    working = np.result_type(*map(_stand_in, operands)) if dtype.kind == "b" else dtype
    lines = np.broadcast_arrays(*(traced._lift(each, working).registers for each in operands))
    last = operands[-1]
    if operation in _NEUTRAL and not isinstance(last, Traced) and np.all(last == _NEUTRAL[operation]):
        return Traced(traced.program, lines[0], traced.dtype).astype(dtype)
    registers = traced.program.add(operation, lines[0].size, [line.ravel() for line in lines])
    is_exact = operation in ("maximum", "minimum", "where", "absolute", "floor") or dtype != np.float32
    return Traced(traced.program, registers.reshape(lines[0].shape), dtype if is_exact else float).astype(
        dtype
    )


def _where(condition: Any, yes: Any, no: Any) -> Any:
    return _elementwise("where", [condition, yes, no], np.result_type(_stand_in(yes), _stand_in(no)))


def _matmul(left: Any, right: Any) -> Any:
    if isinstance(right, Traced):
        raise Untraceable("a matrix product whose right side is not fixed")
    matrices = right[:, None] if right.ndim == 1 else right
    stack = np.broadcast_shapes(left.shape[:-2], matrices.shape[:-2])
    rows: Any = np.broadcast_to(left, (*stack, *left.shape[-2:]))
    matrices = np.broadcast_to(matrices, (*stack, *matrices.shape[-2:]))
    width = matrices.shape[-1]
    sums = [rows[at].record("dot", width, matrices[at[:-1]]) for at in np.ndindex(rows.shape[:-1])]
    product = np.stack(sums).reshape(*rows.shape[:-1], *(right.shape[-1:] * (right.ndim > 1)))
    return product.astype(np.result_type(left.dtype, right.dtype))


def _interp(x: Any, knots: np.ndarray, values: np.ndarray) -> Any:
    """A sum of ramps, one between each two knots. Between equal knots it is a step."""
    x, knots, values = x.astype(np.float64)[..., None], *np.array([knots, values], np.float64)
    widths, rises = np.diff(knots), np.diff(values)
    is_ramp = widths > 0
    ramps = ((x - knots[:-1][is_ramp]) / widths[is_ramp]).clip(0, 1)
    terms = np.concatenate([ramps, x >= knots[:-1][~is_ramp], np.ones(x.shape)], axis=-1)
    return terms @ np.concatenate([rises[is_ramp], rises[~is_ramp], values[:1]])


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, int) or exponent < 1:
        raise Untraceable("a power that is no whole number")
    return np.stack([base] * exponent).prod(axis=0)


def _arcsinh(x: Any) -> Any:
    size = np.log(abs(x) + np.sqrt(x * x + 1))
    return np.where(x < 0, -size, size)


_DERIVED_UFUNCS: dict[str, Callable[..., Any]] = {
    "matmul": _matmul,
    "power": _power,
    "arcsinh": _arcsinh,
    "square": lambda x: x * x,
    "negative": lambda x: x * -1.0,
    "remainder": lambda a, b: a - np.floor(a / b) * b,
    "log1p": lambda x: np.log(x + 1),
    "expm1": lambda x: np.exp(x) - 1,
    "less": lambda a, b: np.greater(b, a),
    "greater_equal": lambda a, b: np.greater(a, b) | np.equal(a, b),
    "less_equal": lambda a, b: np.greater_equal(b, a),
    "not_equal": lambda a, b: ~np.equal(a, b),
    "bitwise_and": np.multiply,
    "bitwise_or": np.maximum,
    "invert": lambda x: 1 - x,
    "isinf": lambda x: abs(x) > _LARGEST,
    "isfinite": lambda x: abs(x) < _LARGEST,
}
_DERIVED_FUNCTIONS: dict[str, Callable[..., Any]] = {"where": _where, "interp": _interp, "clip": Traced.clip}
_JOINING = {"concatenate", "stack", "hstack", "vstack"}
_REARRANGING = {"broadcast_to", "delete", "moveaxis", "repeat", "split", "swapaxes", "tile", "transpose"}
