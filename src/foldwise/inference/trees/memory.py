"""Pointers and structs for compiled code.

A pointer has no shape, reference count or negative indices, and a struct is passed as one address. So
routines cost little to call and to compile, however many buffers they share.
"""

import math
import operator
import sys
from collections.abc import Callable
from inspect import get_annotations
from typing import Annotated, Any, ClassVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)
from numba.np.numpy_support import as_dtype

CACHE_LINE = 64
_WORD = ir.IntType(64)


class Pointer(types.Type):
    """Supports `pointer[index]` and `pointer + count`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Pointer({dtype})")


class Reference(types.Type):
    """The address of a struct of 8-byte fields. `reference[index]` steps through an array of them."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        super().__init__(f"Reference({name})")


Int8s = Annotated[Any, Pointer(types.int8)]
Bytes = Annotated[Any, Pointer(types.uint8)]
Int32s = Annotated[Any, Pointer(types.int32)]
Int64s = Annotated[Any, Pointer(types.int64)]
Float32s = Annotated[Any, Pointer(types.float32)]
Float64s = Annotated[Any, Pointer(types.float64)]


@register_model(Pointer)
@register_model(Reference)
class _AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, address_type: Any) -> None:
        super().__init__(manager, address_type, cgutils.voidptr_t)


class Struct:
    """A subclass declares its fields by annotations. An instance keeps alive the arrays that it points to."""

    reference: ClassVar[Reference]
    _layout: ClassVar[dict[str, tuple[int, Any, np.dtype]]]
    _words: np.ndarray
    address: int

    def __init_subclass__(cls) -> None:
        scalars = {int: types.int64, float: types.float64}
        fields = {
            name: scalars.get(hint) or hint.__metadata__[0] for name, hint in get_annotations(cls).items()
        }
        cls.reference = Reference(cls.__name__, fields)
        cls._layout = {name: (index, kind, _dtype(kind)) for index, (name, kind) in enumerate(fields.items())}

    def __init__(self, **values: Any) -> None:
        words = np.zeros(len(self._layout), np.int64)
        self.__dict__.update(_words=words, address=words.ctypes.data)
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        index, kind, dtype = self._layout[name]
        if isinstance(kind, types.Number):
            self._words.view(dtype)[index] = value
        elif isinstance(value, Struct):
            self._words[index] = value.address
        elif value.dtype == dtype and value.flags.c_contiguous:
            self._words[index] = value.ctypes.data
        else:
            raise TypeError(f"{name} must be a contiguous array of {dtype}")
        vars(self)[name] = value

    def __reduce__(self) -> Any:
        raise TypeError(f"{type(self).__name__} holds addresses, so it cannot be copied or pickled")

    def read(self, name: str) -> int:
        """An integer field, as compiled code left it."""
        return self._words.item(self._layout[name][0])

    @classmethod
    def array(cls, length: int) -> np.ndarray:
        """Zeroed room for `length` of these structs."""
        return np.zeros((length, len(cls._layout)), np.int64)


def _dtype(kind: Any) -> np.dtype:
    """Of a scalar field, or of the array that a field points to."""
    if isinstance(kind, Reference):
        return np.dtype(np.int64)
    return as_dtype(kind.dtype if isinstance(kind, Pointer) else kind)


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


def primitive(
    result: Callable[..., Any], operation: Any = None, *patterns: tuple[Any, ...]
) -> Callable[..., Any]:
    """Teach compiled code a new function, or an `operation` such as + for the argument types in `patterns`.

    `result` maps the argument types to the result's. The decorated function emits the LLVM instructions.
    """

    def define(emit: Any) -> Any:
        class Template(AbstractTemplate):
            key = operation or emit
            prefer_literal = operation is None

            def generic(self, arguments: Any, keywords: Any) -> Any:
                fits = any(
                    len(pattern) == len(arguments) and all(map(isinstance, arguments, pattern, strict=False))
                    for pattern in patterns
                )
                return result(*arguments)(*arguments) if fits or operation is None else None

        infer_global(operation or emit, types.Function(Template))
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(operation or emit, *pattern)(emit)
        return emit

    return define


def call_external(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _step(builder: Any, address: Any, count: Any, element: Any) -> Any:
    return builder.gep(builder.bitcast(address, element.as_pointer()), [count], inbounds=True)


def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return _step(builder, arguments[0], index, context.get_value_type(signature.args[0].dtype))


@primitive(lambda pointer, index: pointer.dtype, operator.getitem, (Pointer, types.Integer))
def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_item(context, builder, signature, arguments))


@primitive(lambda *_: types.none, operator.setitem, (Pointer, types.Integer, types.Type))
def _write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    value = context.cast(builder, arguments[2], signature.args[2], signature.args[0].dtype)
    builder.store(value, _item(context, builder, signature, arguments))


@primitive(lambda pointer, count: pointer, operator.add, (Pointer, types.Integer))
def _advance(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(_item(context, builder, signature, arguments), cgutils.voidptr_t)


@primitive(lambda reference, index: reference, operator.getitem, (Reference, types.Integer))
def _neighbour(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    struct = ir.ArrayType(_WORD, len(signature.args[0].fields))
    return builder.bitcast(_step(builder, arguments[0], index, struct), cgutils.voidptr_t)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:  # type: ignore[override]
        return reference.fields.get(name)


def _field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    word = _step(builder, address, _WORD(list(reference.fields).index(name)), _WORD)
    return builder.bitcast(word, context.get_value_type(reference.fields[name]).as_pointer())


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    return builder.load(_field(context, builder, reference, address, name))


@lower_setattr_generic(Reference)
def _write_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    reference, given = signature.args
    value = context.cast(builder, arguments[1], given, reference.fields[name])
    builder.store(value, _field(context, builder, reference, arguments[0], name))


def opener(struct: type[Struct]) -> Any:
    """A compiled function that takes an instance's `address` and gives access to its fields."""

    @primitive(lambda address: struct.reference)
    def open_struct(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return open_struct


@primitive(lambda array: Pointer(array.dtype))
def start_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """start_of(array): a pointer to its first element."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(array.data, cgutils.voidptr_t)


@primitive(lambda pointer, dtype: Pointer(dtype.instance_type))
def retype(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """retype(pointer, dtype): the same memory, read as another type."""
    return arguments[0]


@primitive(lambda dtype, length: Pointer(dtype.instance_type))
def stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """stack(dtype, constant length): uninitialised room that lasts until the function returns."""
    element = context.get_value_type(signature.return_type.dtype)
    with builder.goto_entry_block():
        room = builder.alloca(ir.ArrayType(element, signature.args[1].literal_value))
    room.align = CACHE_LINE
    return builder.bitcast(room, cgutils.voidptr_t)


@primitive(lambda *_: types.none)
def move(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """move(target, source, count): copy elements between ranges that may overlap."""
    target, source, count = arguments
    cgutils.raw_memmove(builder, target, source, count, signature.args[0].dtype.bitwidth // 8)


@primitive(lambda pointer: types.none)
def prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """prefetch(pointer): start to bring it into the cache. Any address is safe."""
    read, keep, data = map(cgutils.int32_t, (0, 3, 1))
    call_external(builder, "llvm.prefetch.p0", ir.VoidType(), arguments[0], read, keep, data)


@primitive(lambda pointer: types.int64)
def atomic_read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """atomic_read(pointer to int64)"""
    return builder.load_atomic(builder.bitcast(arguments[0], _WORD.as_pointer()), "acquire", 8)


def _atomic(operation: str) -> Any:
    @primitive(lambda pointer, value: types.int64)
    def update(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.bitcast(arguments[0], _WORD.as_pointer())
        return builder.atomic_rmw(operation, word, arguments[1], "acq_rel")

    return update


# Each takes (pointer to int64, value) and returns what was there before.
atomic_add, atomic_swap = _atomic("add"), _atomic("xchg")


@primitive(lambda: types.none)
def yield_core(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """yield_core(): let another thread run."""
    call_external(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", cgutils.int32_t)
