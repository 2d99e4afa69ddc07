# SPDX-License-Identifier: MIT
"""Models written in ONNX's text form, and the npu command on them."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

NPU = os.environ.get("NPU", "build/bin/npu")
HEADER = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1, "own": 1]>\n'


def floats(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def parse(text: str, **constants: Any) -> Any:
    model = onnx.parser.parse_model(HEADER + text)
    for name, array in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def save(folder: Path, text: str, **constants: Any) -> Path:
    (folder / "m.onnx").write_bytes(parse(text, **constants).SerializeToString())
    return folder / "m.onnx"


def npu(*words: object, status: int = 0) -> str:
    """Its output, or its message if it is to fail."""
    command = [NPU, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert result.returncode == status and "Sanitizer" not in result.stderr, result.stderr
    return result.stderr if status else result.stdout


def run(model: Path, inputs: list[Any], *options: str) -> list[Any]:
    files = [model.with_name(f"input_{index}.npy") for index in range(len(inputs))]
    for file, array in zip(files, inputs, strict=True):
        np.save(file, array)
    npu("run", model, *(f"--input={file}" for file in files), "-o", model.parent / "out", *options)
    count = len(list(model.parent.glob("out/*")))
    return [np.load(model.parent / f"out/output_{index}.npy") for index in range(count)]


def workloads(model: Path, *options: str) -> list[Any]:
    found: list[Any] = json.loads(npu("plan", model, "--json", *options))["workloads"]
    return found


def assert_agrees(model: Path, inputs: list[Any], tolerance: float = 1e-4) -> None:
    session = onnxruntime.InferenceSession(model)
    names = [port.name for port in session.get_inputs()]
    expected = session.run(None, dict(zip(names, inputs, strict=True)))
    for backend in "cpu", "ref":
        for ours, theirs in zip(run(model, inputs, "-b", backend), expected, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            limit = tolerance * float(np.abs(theirs).max(initial=0))
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=limit)
