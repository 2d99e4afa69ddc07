# SPDX-License-Identifier: MIT
"""Holds libnpu's outputs against ONNX Runtime's, by the rules in Documentation/benchmarks.md."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from compare import NPU, RunError, input_options, output_of
from folders import Array
from unrounded import rounds_activations, write_unrounded

FLOAT_TOLERANCE, MOST_RATIO = 1e-4, 1.25
ERRORS_ONLY = 3


@dataclass
class Verdict:
    rule: str
    error: float = np.inf
    limit: float = 0

    @property
    def is_right(self) -> bool:
        return self.error <= self.limit

    def severity(self) -> tuple[bool, float]:
        return not self.is_right, self.error / (self.limit or 1)


def load_peer(model: Path, is_optimised: bool = True) -> Callable[[list[str]], list[Array]]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ERRORS_ONLY
    if not is_optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    names = [port.name for port in session.get_inputs()]
    return lambda files: session.run(None, dict(zip(names, map(np.load, files), strict=True)))


def our_outputs(model: Path, files: list[str], options: list[str]) -> list[Array]:
    with tempfile.TemporaryDirectory() as folder:
        output_of(NPU, "run", model, *options, *input_options(files), "-o", folder)
        count = len(list(Path(folder).iterdir()))
        return [np.load(f"{folder}/output_{index}.npy") for index in range(count)]


def largest(values: Array) -> float:
    return float(np.abs(values).max(initial=0))


def distance(values: Array, exact: Array) -> float:
    return float(np.linalg.norm(values - exact) / (np.linalg.norm(exact) or 1))


def output_steps(graph: Any) -> list[float | None]:
    """The scale of each output that is a dequantised integer."""
    scales = {n.output[0]: n.input[1] for n in graph.node if n.op_type == "DequantizeLinear"}
    steps = {
        tensor.name: largest(onnx.numpy_helper.to_array(tensor))
        for tensor in graph.initializer
        if tensor.name in {scales.get(port.name) for port in graph.output}
    }
    return [steps.get(scales.get(port.name)) for port in graph.output]


def judge(ours: Array, theirs: Array, exact: Array, step: float | None) -> Verdict:
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return Verdict(f"{ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}")
    if theirs.dtype.kind != "f":
        return Verdict("unequal integers", int(np.sum(ours != theirs)), 0)
    ours, theirs, exact = (values.astype(np.float64) for values in (ours, theirs, exact))
    if step:
        error, spread = (float(np.rint(largest(x - exact) / step)) for x in (ours, theirs))
        return Verdict("steps", error, spread + 1)
    if distance(theirs, exact) > FLOAT_TOLERANCE:
        return Verdict("distance", distance(ours, exact), MOST_RATIO * distance(theirs, exact))
    return Verdict("float", largest(ours - theirs) / (largest(theirs) or 1), FLOAT_TOLERANCE)


class Checker:
    def __init__(self, model: Path) -> None:
        graph = onnx.load(model, load_external_data=False).graph
        self.model, self.steps = model, output_steps(graph)
        self.peer = self.exact = load_peer(model)
        if any(map(rounds_activations, graph.node)):
            with tempfile.TemporaryDirectory() as folder:
                write_unrounded(model, Path(folder) / "model.onnx")
                self.exact = load_peer(Path(folder) / "model.onnx", is_optimised=False)
        elif any(node.op_type == "QuantizeLinear" for node in graph.node):
            self.exact = load_peer(model, is_optimised=False)

    def check(self, files: list[str], options: list[str]) -> Verdict:
        """The verdict on the worst output."""
        try:
            ours = our_outputs(self.model, files, options)
        except RunError as error:
            return Verdict(str(error))
        theirs = self.peer(files)
        if len(ours) != len(theirs):
            return Verdict(f"{len(ours)} outputs, not {len(theirs)}")
        exact = theirs if self.exact is self.peer else self.exact(files)
        return max(map(judge, ours, theirs, exact, self.steps), key=Verdict.severity)
