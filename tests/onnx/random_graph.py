# SPDX-License-Identifier: MIT
"""What a generator builds a random ONNX graph with."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

T = TypeVar("T")
Shape = list[int]
FATAL_ONLY = 4


class Graph:
    """Values are names. Those that nothing reads are the outputs."""

    def __init__(self, seed: str) -> None:
        self.random = np.random.default_rng(zlib.crc32(seed.encode()))
        self.opset = 22
        self.nodes: list[Any] = []
        self.inputs: dict[str, Any] = {}
        self.constants: dict[str, Any] = {}
        self.unread: list[str] = []
        self.count = 0
        # A generator sets this where ONNX Runtime has no answer, or a wrong one.
        self.expected: list[Any] | None = None

    def integer(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def integers(self, count: int, low: int, high: int) -> list[int]:
        return [self.integer(low, high) for _ in range(count)]

    def flag(self) -> int:
        return self.integer(0, 1)

    def pick(self, *choices: T) -> T:
        return choices[self.integer(0, len(choices) - 1)]

    def maybe(self, value: T) -> T | None:
        return value if self.flag() else None

    def shape(self, min_rank: int = 1, max_rank: int = 5, most: int = 5) -> Shape:
        return self.integers(self.integer(min_rank, max_rank), 1, most)

    def axis(self, rank: int) -> int:
        return self.integer(-rank, rank - 1)

    def order(self, count: int) -> list[int]:
        return [int(index) for index in self.random.permutation(count)]

    def axes(self, rank: int) -> list[int]:
        return [axis - rank * self.flag() for axis in self.order(rank)[: self.integer(1, rank)]]

    def array(self, shape: Shape, dtype: Any = np.float32) -> Any:
        if np.issubdtype(dtype, np.floating):
            return np.asarray(self.random.standard_normal(shape), dtype)
        least = -4 if np.issubdtype(dtype, np.signedinteger) else 0
        return np.asarray(self.random.integers(least, 5, shape), dtype)

    def name(self) -> str:
        self.count += 1
        return f"t{self.count}"

    def input(self, array: Any) -> str:
        self.inputs[name := self.name()] = np.array(array)
        return name

    def constant(self, array: Any) -> str:
        self.constants[name := self.name()] = np.array(array)
        return name

    def operand(self, values: Any, dtype: Any = np.int64) -> str:
        """Mostly a constant, and else known only in a run."""
        return (self.constant if self.integer(0, 3) else self.input)(np.array(values, dtype))

    def weights(self, *shape: int) -> str:
        return self.operand(self.array(list(shape)) / 2, np.float32)

    def feed(self, array: Any) -> str:
        """An input. Half of those that can come from a convolution, with their channels last."""
        name, rank = self.input(array), array.ndim
        if array.dtype != np.float32 or not 3 <= rank <= 5 or not array.size or self.flag():
            return name
        identity = np.eye(array.shape[1], dtype=np.float32)
        return self.op("Conv", name, self.constant(identity[(..., *[None] * (rank - 2))]))

    def data(self, shape: Shape, dtype: Any = np.float32) -> str:
        return self.feed(self.array(shape, dtype))

    def ops(self, kind: str, count: int, /, *inputs: str | None, **attributes: Any) -> list[str]:
        """A node with that many outputs. An input or attribute that is None is left out."""
        names, outputs = [name or "" for name in inputs], [self.name() for _ in range(count)]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        self.unread = [name for name in self.unread if name not in names] + outputs
        return outputs

    def op(self, kind: str, /, *inputs: str | None, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def body(self, build: Callable[..., list[str]], *inputs: tuple[Any, Shape]) -> Any:
        """A subgraph, whose inputs have those types and shapes."""
        outer = self.nodes, self.unread
        self.nodes, self.unread = [], []
        ports = [port(self.name(), np.dtype(dtype), shape) for dtype, shape in inputs]
        results = [self.op("Identity", name) for name in build(*(each.name for each in ports))]
        outputs = [helper.make_empty_tensor_value_info(name) for name in results]
        graph = helper.make_graph(self.nodes, self.name(), ports, outputs)
        self.nodes, self.unread = outer
        return graph

    def model(self, outputs: list[str] | None = None) -> Any:
        graph = helper.make_graph(
            self.nodes,
            "random",
            [port(name, array.dtype, array.shape) for name, array in self.inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in outputs or self.unread],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def evaluate(self, outputs: list[str] | None = None) -> Any:
        """By ONNX Runtime, operator for operator."""
        onnxruntime.set_default_logger_severity(FATAL_ONLY)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(self.model(outputs).SerializeToString(), options)
        return session.run(None, self.inputs)

    def shape_of(self, name: str) -> Shape:
        return list(self.evaluate([name])[0].shape)


def port(name: str, dtype: Any, shape: Any) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


GENERATORS: dict[str, Callable[[Graph], object]] = {}


def generator(function: Callable[[Graph], T]) -> Callable[[Graph], T]:
    GENERATORS[function.__name__] = function
    return function
