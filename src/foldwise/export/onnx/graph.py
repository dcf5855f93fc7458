"""A graph under construction."""

from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

ML = "ai.onnx.ml"
OPSETS = {"": 20, ML: 3}


class Graph:
    """A tensor is known by its name. Any other operand becomes a constant."""

    def __init__(self, taken: Collection[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = (name for number in count() if (name := f"_{number}") not in taken)

    def add(self, operator: str, *operands: Any, name: str | None = None, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        outputs = [name or next(self._names), *([next(self._names)] if operator == "StringSplit" else [])]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs[0]

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        array = array.astype(object) if array.dtype.kind == "U" else array
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name

    def double(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=TensorProto.DOUBLE)

    def integer(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=TensorProto.INT64)

    def columns(self, tensor: str, positions: Any) -> str:
        return self.add("Gather", tensor, np.asarray(positions, np.int64), axis=1)

    def encode(self, tensor: str, keys: Any, kind: str) -> str:
        """Each cell's position among `keys`, or their number. `kind` is strings, floats or int64s."""
        labels: dict[str, Any] = {f"keys_{kind}": list(keys), "values_int64s": list(range(len(keys)))}
        return self.add("LabelEncoder", tensor, domain=ML, default_int64=len(keys), **labels)
