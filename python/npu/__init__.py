# SPDX-License-Identifier: MIT
"""Runs TFLite and ONNX models on the CPU, a GPU or the npu device.

import npu
model = npu.load("model.tflite")
scores = model(image)
"""

from . import _native
from ._conversation import Conversation, Sampling
from ._engine import Options
from ._errors import (
    CacheFullError,
    Error,
    FallbackWarning,
    InvalidError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._info import Layer, Step, TensorInfo
from ._litert import (
    Delegate,
    Interpreter,
    OpResolverType,
    SignatureRunner,
    delegate_path,
    lite,
    load_delegate,
)
from ._model import Model, load
from ._onnxruntime import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    InferenceSession,
    ModelMetadata,
    NodeArg,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from ._signature import Signature
from ._tokenizer import Tokenizer

__version__ = _native.version()

__all__ = [
    "CacheFullError",
    "Conversation",
    "Delegate",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "FallbackWarning",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Interpreter",
    "InvalidError",
    "Layer",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "NotFoundError",
    "OpResolverType",
    "Options",
    "OutOfMemoryError",
    "RunOptions",
    "Sampling",
    "SessionOptions",
    "Signature",
    "SignatureRunner",
    "Step",
    "TensorInfo",
    "Tokenizer",
    "UnsupportedError",
    "delegate_path",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "lite",
    "load",
    "load_delegate",
    "set_default_logger_severity",
]
