"""The steps of a forward and a backward pass that are not matrix products.

Every array starts with an axis of members, which are separate networks that train side by side.
"""

from typing import Any

from numba import float32, int64

from foldwise.inference.trees.compiling import inline, kernel
from foldwise.inference.trees.memory import start_of
from foldwise.inference.trees.vectors import load, store

EMBEDDING_SIZE = 4  # a constant, so that an embedding is one SIMD vector
ACTIVATIONS = ("relu", "sigmoid", "silu")

_BLOCK, _LINES, _INDICES = float32[:, :, ::1], float32[:, ::1], int64[::1]
_ZERO, _ONE = float32(0), float32(1)


@kernel(_LINES, int64[:, ::1], _INDICES, _INDICES, _BLOCK, _BLOCK)
def embed(coded: Any, rows: Any, starts: Any, strides: Any, tables: Any, inputs: Any) -> None:
    """Fill `inputs`, (members, batch, width), for each member's `rows` of `coded`.

    The first columns of `coded` are copied. Each later one is a position in a table of vectors, whose entries
    are `strides` apart from `starts` on. A position between two entries mixes them.
    """
    direct = coded.shape[1] - len(starts)
    for member in range(len(rows)):
        table = start_of(tables[member])
        for at in range(rows.shape[1]):
            source, target = coded[rows[member, at]], inputs[member, at]
            for column in range(direct):
                target[column] = source[column]
            for column in range(len(starts)):
                low, high, share = _entries(source[direct + column], starts[column], strides[column])
                below, above = load(table + low, EMBEDDING_SIZE), load(table + high, EMBEDDING_SIZE)
                store(start_of(target) + (direct + column * EMBEDDING_SIZE), below + (above - below) * share)


@kernel(_LINES, int64[:, ::1], _INDICES, _INDICES, _BLOCK, _BLOCK)
def embed_backward(coded: Any, rows: Any, starts: Any, strides: Any, errors: Any, gradients: Any) -> None:
    """Add the embedded inputs' `errors` to the `gradients` of the table entries that `embed` mixed."""
    direct = coded.shape[1] - len(starts)
    for member in range(len(rows)):
        table = start_of(gradients[member])
        for at in range(rows.shape[1]):
            source, line = coded[rows[member, at]], start_of(errors[member, at])
            for column in range(len(starts)):
                low, high, share = _entries(source[direct + column], starts[column], strides[column])
                error = load(line + column * EMBEDDING_SIZE, EMBEDDING_SIZE)
                store(table + low, load(table + low, EMBEDDING_SIZE) + error * (_ONE - share))
                store(table + high, load(table + high, EMBEDDING_SIZE) + error * share)


@kernel(_BLOCK, _BLOCK, int64, float32[::1], int64[:, ::1], _BLOCK)
def activate(sums: Any, biases: Any, kind: Any, masks: Any, offsets: Any, slopes: Any) -> None:
    """Turn `sums` into the layer's outputs, and note the `slopes` that the backward pass needs.

    For dropout, each row is multiplied by the stretch of `masks` that begins at its offset.
    """
    for member in range(len(sums)):
        bias = biases[member, 0]
        for at in range(sums.shape[1]):
            line, slope, mask = sums[member, at], slopes[member, at], masks[offsets[member, at] :]
            if kind == 0:
                for unit in range(len(line)):
                    value = line[unit] + bias[unit]
                    slope[unit] = mask[unit] * float32(value > _ZERO)
                    line[unit] = slope[unit] * value
            elif kind == 1:
                for unit in range(len(line)):
                    gate = _sigmoid(line[unit] + bias[unit])
                    slope[unit] = mask[unit] * gate * (_ONE - gate)
                    line[unit] = mask[unit] * gate
            else:
                for unit in range(len(line)):
                    value = line[unit] + bias[unit]
                    gate = _sigmoid(value)
                    slope[unit] = mask[unit] * gate * (_ONE + value * (_ONE - gate))
                    line[unit] = mask[unit] * gate * value


@kernel(_BLOCK, _BLOCK, _BLOCK)
def activate_backward(errors: Any, slopes: Any, bias_gradients: Any) -> None:
    """Turn the `errors` of a layer's outputs into those of its sums, and add them up for the biases."""
    for member in range(len(errors)):
        total = bias_gradients[member, 0]
        for unit in range(len(total)):
            total[unit] = _ZERO
        for at in range(errors.shape[1]):
            line, slope = errors[member, at], slopes[member, at]
            for unit in range(len(line)):
                line[unit] *= slope[unit]
                total[unit] += line[unit]


@inline
def _entries(position: Any, start: Any, stride: Any) -> Any:
    """Where the two vectors around a position start in a table, and the share of the second."""
    whole = int64(position)
    share, low = position - float32(whole), start + whole * stride
    return low * EMBEDDING_SIZE, (low + stride * (share > _ZERO)) * EMBEDDING_SIZE, share


@inline
def _sigmoid(value: Any) -> Any:
    """Right to about six digits. A call to `exp` would keep the loop from being vectorised."""
    x = min(max(value, float32(-16)), float32(16)) * float32(-1 / 32)
    power = _ONE + x * (_ONE + x * (float32(1 / 2) + x * (float32(1 / 6) + x * float32(1 / 24))))
    for _ in range(5):
        power *= power
    return _ONE / (_ONE + power)
