# SPDX-License-Identifier: MIT
"""The node tests in the onnx wheel, and when their outputs are right."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper

DATA = Path(onnx.__file__).parent / "backend/test/data/node"
# The tolerances of the wheel's own runner.
RELATIVE, RELATIVE_BFLOAT16, ABSOLUTE = 1e-3, 2**-6, 1e-7
READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
}


def read_value(path: Path, port: Any) -> Any:
    message, convert = READERS[port.type.WhichOneof("value")]
    return convert(message.FromString(path.read_bytes()))


def nodes_of(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype != object


def difference(actual: Any, expected: Any, absolute: float = ABSOLUTE) -> str | None:
    if isinstance(expected, list):
        if len(actual) != len(expected):
            return f"{len(actual)} values, not {len(expected)}"
        differences = enumerate(map(difference, actual, expected, [absolute] * len(actual)))
        return next((f"output {index}: {text}" for index, text in differences if text), None)
    if expected is None:
        return None if actual is None else "a value, not none"
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if "float" in expected.dtype.name:
        relative = RELATIVE_BFLOAT16 if expected.dtype == ml_dtypes.bfloat16 else RELATIVE
        wide = actual.astype(np.float64), expected.astype(np.float64)
        is_right = np.isclose(*wide, relative, absolute, equal_nan=True)
    else:
        is_right = actual == expected
    wrong = np.flatnonzero(~is_right)
    if not wrong.size:
        return None
    first = f"element {wrong[0]} is {actual.flat[wrong[0]]}, not {expected.flat[wrong[0]]}"
    return f"{wrong.size} of {expected.size} differ; {first}"


def saturated_product(inputs: list[Any]) -> Any:
    """QLinearMatMul by its specification. The wheel's int8 results wrap around instead."""
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = inputs
    sums = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    steps = np.rint(sums * (a_scale * b_scale / scale).astype(np.float64))
    return np.clip(steps + zero, -128, 127).astype(np.int8)


class NodeTest:
    def __init__(self, name: str) -> None:
        self.name, self.model = name, DATA / name / "model.onnx"
        self.graph = onnx.load(self.model).graph
        self.ports = [*self.graph.input, *self.graph.output]
        self.inputs, self.outputs = (
            [
                read_value(DATA / name / f"test_data_set_0/{kind}_{index}.pb", port)
                for index, port in enumerate(ports)
            ]
            for kind, ports in (("input", self.graph.input), ("output", self.graph.output))
        )
        if name.startswith("test_qlinearmatmul") and "_int8" in name:
            self.outputs = [saturated_product(self.inputs)]
        self.is_numeric = all(port.type.HasField("tensor_type") for port in self.ports) and all(
            map(is_numeric, self.inputs + self.outputs)
        )

    def is_random(self) -> bool:
        """Its outputs are NumPy's draws, so only their types and shapes can be right."""
        return any(
            node.op_type.startswith(("Random", "Bernoulli")) for node in nodes_of(self.graph)
        )

    def absolute_tolerance(self) -> float:
        """Where a DFT is exactly 0, the wheel has what rounding in float32 left of its sums."""
        if any(node.op_type == "DFT" for node in self.graph.node):
            return ABSOLUTE * float(np.abs(self.outputs[0]).max())
        return ABSOLUTE

    def vocabulary(self) -> set[str]:
        """The names of the operators, attributes and types that it uses."""
        words = {"opset"}
        for node in nodes_of(self.graph):
            words |= {node.op_type, *(attribute.name for attribute in node.attribute)}
        for port in self.ports:
            words.add(port.type.WhichOneof("value").removesuffix("_type"))
            if element := port.type.tensor_type.elem_type:
                words.add(onnx.TensorProto.DataType.Name(element).lower())
                words.add(onnx.helper.tensor_dtype_to_np_dtype(element).name)
        return words - {"tensor"}
