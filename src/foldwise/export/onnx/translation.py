"""A traced program in ONNX. Each instruction becomes a float64 tensor, (rows, its registers)."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from foldwise.export.onnx.columns import read_column
from foldwise.export.onnx.graph import OPSETS, Graph
from foldwise.export.onnx.trees import add_trees
from foldwise.export.translating import traced_for
from foldwise.inference.model import Model, unused_name
from foldwise.inference.tracing.program import Instruction, Program

_OPERATORS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "maximum": "Max", "minimum": "Min",
    "absolute": "Abs", "floor": "Floor", "sqrt": "Sqrt", "exp": "Exp", "log": "Log", "tanh": "Tanh",
}  # fmt: skip
_TESTS = {"greater": "Greater", "equal": "Equal", "isnan": "IsNaN"}


def to_onnx(model: Model, provenance: dict[str, Any]) -> Any:
    """An `onnx.ModelProto` with an input for each feature, and an output for each predicted column."""
    traced = traced_for("ONNX", model)
    features = [column.name for column in model.schema.features]
    names = {unused_name(name, features): register for name, register in traced.outputs.items()}
    graph = Graph({*features, *names})
    tensors = {
        int(registers[0]): read_column(graph, column, traced.codes.get(column.name))
        for column, registers in traced.inputs
    }
    translation = _Translation(graph, traced.program, tensors)
    for instruction in traced.program.needed_for(np.array(list(names.values()))):
        translation.add(instruction)
    outputs: list[Any] = []
    for name, register in names.items():
        values, kind = (
            graph.add("Squeeze", translation.gather(np.array([register])), [1]),
            np.dtype(np.float64),
        )
        if model.task.classes and not outputs:
            values, kind = graph.add("Gather", model.classes_, graph.integer(values)), model.classes_.dtype
        outputs.append(_port(graph.add("Identity", values, name=name), helper.np_dtype_to_tensor_dtype(kind)))
    inputs = [
        _port(column.name, TensorProto.DOUBLE if column.kind == "number" else TensorProto.STRING)
        for column, _ in traced.inputs
    ]
    result = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "model", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
        producer_name="foldwise",
    )
    helper.set_model_props(result, provenance)
    return result


def _port(name: str, kind: int) -> Any:
    return helper.make_tensor_value_info(name, kind, ["rows"])


class _Translation:
    def __init__(self, graph: Graph, program: Program, inputs: dict[int, str]) -> None:
        self._graph, self._instructions, self._owners = graph, program.instructions, program.owners()
        self._tensors = dict(inputs)  # by an instruction's first register
        self._constants = np.zeros(program.size)
        self._is_constant = np.zeros(program.size, bool)
        self._rows = graph.add("Shape", graph.columns(next(iter(inputs.values())), [0]))

    def add(self, instruction: Instruction) -> None:
        if instruction.operation == "constant":
            self._constants[instruction.registers] = instruction.data
            self._is_constant[instruction.registers] = True
        elif instruction.operation != "input":
            self._tensors[instruction.first] = self._compute(instruction)

    def gather(self, registers: np.ndarray) -> str:
        """(rows, registers), from whichever instructions hold them."""
        graph, parts = self._graph, []
        owners = np.where(self._is_constant[registers], -1, self._owners[registers])
        for owner in np.unique(owners):
            own, source = registers[owners == owner], self._instructions[owner]
            if owner < 0:
                parts.append(graph.add("Expand", self._constants[own], self._rows))
            elif np.array_equal(own, source.registers):
                parts.append(self._tensors[source.first])
            else:
                parts.append(graph.columns(self._tensors[source.first], own - source.first))
        joined = graph.add("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
        is_in_order = (np.diff(owners) >= 0).all()
        return joined if is_in_order else graph.columns(joined, owners.argsort(kind="stable").argsort())

    def _compute(self, instruction: Instruction) -> str:
        graph, operation, data = self._graph, instruction.operation, instruction.data
        first, *others = instruction.arguments
        operands: list[Any] = [self.gather(first)]  # it has the rows, so later constants can broadcast
        operands += [self._constants[r] if self._is_constant[r].all() else self.gather(r) for r in others]
        match operation:
            case "single":
                return graph.double(graph.add("Cast", *operands, to=TensorProto.FLOAT))
            case "where":
                return graph.add("Where", graph.add("Cast", operands[0], to=TensorProto.BOOL), *operands[1:])
            case "dot":
                return graph.add("MatMul", *operands, graph.double(graph.constant(data)))
            case "lookup":
                return graph.add("Gather", data[1].T, self._positions(graph.columns(operands[0], 0), data[0]))
            case "trees" if len(data.sizes):
                return add_trees(graph, data, operands[0])
            case "trees":
                return graph.add("Expand", data.base, self._rows)
        if operation in _TESTS:
            return graph.double(graph.add(_TESTS[operation], *operands))
        return graph.add(_OPERATORS[operation], *operands)

    def _positions(self, values: str, keys: np.ndarray) -> str:
        """Keys are float32 values from the matrix, or else whole numbers that float32 cannot all hold."""
        graph = self._graph
        if not len(keys):
            return graph.add("Mul", graph.integer(graph.add("IsNaN", values)), 0)
        if np.array_equal(keys, keys.astype(np.float32)):
            return graph.encode(graph.add("Cast", values, to=TensorProto.FLOAT), keys.tolist(), "floats")
        return graph.encode(graph.integer(values), keys.astype(np.int64).tolist(), "int64s")
