# SPDX-License-Identifier: MIT
"""Every corpus model with --backend gpu: its outputs, and how much of it runs there."""

import json
import subprocess
from types import SimpleNamespace

from cases import CASES, ROOT, for_each, recorded_models, weight_cases
from test_outputs import check_outputs


def npu(*words):
    command = [ROOT / "build/bin/npu", *words, "--backend", "gpu"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "moved to the CPU" not in result.stderr
    return result.stdout


@for_each(recorded_models())
def test_model(case, tmp_path):
    model, *inputs = case.arguments(tmp_path)
    strict = ["--strict"] if case.name.startswith(("mobilenet", "resnet")) else []
    npu("run", model, *inputs, "-o", tmp_path, *strict)
    check_outputs(case, SimpleNamespace(folder=tmp_path))

    workloads = json.loads(npu("plan", model, "--json"))["workloads"]
    total = sum(workload["multiply_adds"] for workload in workloads)
    on_gpu = sum(each["multiply_adds"] for each in workloads if each["backend"] == "gpu")
    print(f"{case.name}: {on_gpu / total:.2%} of the multiplies on the GPU")
    is_convolutional = any("CONV_2D" in workload["operators"] for workload in workloads)
    if is_convolutional and not case.name.endswith("_i16"):
        assert on_gpu >= 0.95 * total


@for_each(weight_cases(), CASES)
def test_weights(case, tmp_path):
    strict = ["--strict"] if case.name.startswith(("conv", "dense_int", "embedding")) else []
    npu("run", *case.arguments(tmp_path), "-o", tmp_path, *strict)
    check_outputs(case, SimpleNamespace(folder=tmp_path))
