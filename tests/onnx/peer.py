# SPDX-License-Identifier: MIT
"""Which node tests ONNX Runtime passes."""

import ctypes
from typing import Any

import onnx
import onnxruntime
from node_tests import NodeTest, difference
from onnx import numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

FATAL_ONLY = 4
REFUSALS = (
    errors.Fail,
    errors.InvalidArgument,
    errors.InvalidGraph,
    errors.NotImplemented,
    errors.RuntimeException,
)


def to_value(array: Any) -> Any:
    """By its bytes, since the binding converts only NumPy's own types."""
    tensor = numpy_helper.from_array(array)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(array.shape, tensor.data_type)
    if array.size:
        ctypes.memmove(value.data_ptr(), tensor.raw_data, value.tensor_size_in_bytes())
    return value


def to_array(value: Any) -> Any:
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    tensor = onnx.TensorProto(dims=value.shape(), data_type=value.element_type(), raw_data=data)
    return numpy_helper.to_array(tensor)


def run(test: NodeTest) -> list[Any]:
    onnxruntime.set_default_logger_severity(FATAL_ONLY)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(test.model, options)
    inputs = {port.name: value for port, value in zip(test.graph.input, test.inputs, strict=True)}
    if not test.is_numeric:
        return session.run(None, inputs)
    values = {name: to_value(array) for name, array in inputs.items()}
    return [to_array(value) for value in session.run_with_ort_values(None, values)]


def passes(test: NodeTest) -> bool:
    try:
        return not difference(run(test), test.outputs)
    except REFUSALS:
        return False
