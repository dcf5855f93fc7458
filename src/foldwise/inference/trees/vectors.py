"""SIMD vectors for compiled code. They are generic LLVM vectors, which run on any processor.

Operators work lane by lane, comparisons give masks, and a number stands for a vector full of it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from foldwise.inference.trees.memory import call_external, primitive

Lanes = Any


class Vector(types.Type):
    def __init__(self, dtype: Any, length: int) -> None:
        self.dtype, self.length = dtype, length
        super().__init__(f"Vector({dtype}, {length})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.length))


def _first_vector(*kinds: Any) -> Vector:
    return next(kind for kind in kinds if isinstance(kind, Vector))


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(order))(order))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    one = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), cgutils.int32_t(0))
    return _shuffle(builder, one, empty, [0] * vector.length)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    vector = _first_vector(*kinds)
    return [_spread(context, builder, value, kind, vector) for value, kind in zip(values, kinds, strict=True)]


def _compare(builder: Any, symbol: str, dtype: Any, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(symbol, left, right)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, left, right)


_PAIRS = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)


def _define_arithmetic(key: Any, on_integers: str, on_floats: str = "") -> None:
    @primitive(_first_vector, key, *_PAIRS)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = on_floats if isinstance(signature.return_type.dtype, types.Float) else on_integers
        return getattr(builder, name)(*_operands(context, builder, signature.args, arguments))


def _define_comparison(key: Any, symbol: str) -> None:
    @primitive(lambda *kinds: Vector(types.boolean, _first_vector(*kinds).length), key, *_PAIRS)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _operands(context, builder, signature.args, arguments)
        return _compare(builder, symbol, _first_vector(*signature.args).dtype, *operands)


_define_arithmetic(operator.add, "add", "fadd")
_define_arithmetic(operator.sub, "sub", "fsub")
_define_arithmetic(operator.mul, "mul", "fmul")
_define_arithmetic(operator.truediv, "sdiv", "fdiv")
_define_arithmetic(operator.lshift, "shl")
_define_arithmetic(operator.and_, "and_")
_define_arithmetic(operator.or_, "or_")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")


def _extreme(symbol: str) -> Any:
    @primitive(_first_vector)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _operands(context, builder, signature.args, arguments)
        return builder.select(_compare(builder, symbol, signature.return_type.dtype, *operands), *operands)

    return emit


minimum, maximum = _extreme("<"), _extreme(">")


@primitive(lambda vector, lane: vector.dtype, operator.getitem, (Vector, types.Integer))
def _lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


@primitive(lambda pointer, length: Vector(pointer.dtype, length.literal_value))
def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """load(pointer, constant length)"""
    vector = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(arguments[0], vector.as_pointer()), align=1)


@primitive(lambda pointer, vector: types.none)
def store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """store(pointer, vector)"""
    pointer, vector = arguments
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


@primitive(lambda value, dtype, length: Vector(dtype.instance_type, length.literal_value))
def full(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """full(value, dtype, constant length)"""
    return _spread(context, builder, arguments[0], signature.args[0], signature.return_type)


@primitive(lambda mask, *choices: _first_vector(*choices))
def where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """where(mask, if_true, if_false)"""
    return builder.select(arguments[0], *_operands(context, builder, signature.args[1:], arguments[1:]))


@primitive(lambda mask: types.int64)
def count_true(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """count_true(mask of fewer than 64 lanes)"""
    word = ir.IntType(64)
    bits = builder.zext(builder.bitcast(arguments[0], ir.IntType(signature.args[0].length)), word)
    return call_external(builder, "llvm.ctpop.i64", word, bits)


@primitive(lambda vector, dtype: Vector(dtype.instance_type, vector.length))
def convert(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """convert(vector, dtype): between floats, from signed integers to floats, or to wider unsigned values."""
    source, target = signature.args[0].dtype, signature.return_type.dtype
    if isinstance(source, types.Float):
        instruction = builder.fpext if target.bitwidth > source.bitwidth else builder.fptrunc
    else:
        instruction = builder.sitofp if isinstance(target, types.Float) else builder.zext
    return instruction(arguments[0], context.get_value_type(signature.return_type))


def _same_bits(vector: Vector, dtype: Any) -> Vector:
    return Vector(dtype.instance_type, vector.length * vector.dtype.bitwidth // dtype.instance_type.bitwidth)


@primitive(_same_bits)
def reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """reinterpret(vector, dtype): the same bits, read as another type."""
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


def _shuffler(order: Callable[[int], list[int]]) -> Any:
    @primitive(lambda first, second: Vector(first.dtype, len(order(first.length))))
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], arguments[1], order(signature.args[0].length))

    return emit


interleave = _shuffler(lambda length: [lane + side for lane in range(length) for side in (0, length)])

# The even or odd lanes of two vectors of eight, taken half by half, which is what processors do fastest.
evens = _shuffler(lambda _: [0, 2, 8, 10, 4, 6, 12, 14])
odds = _shuffler(lambda _: [1, 3, 9, 11, 5, 7, 13, 15])
