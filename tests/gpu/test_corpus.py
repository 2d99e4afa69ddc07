# SPDX-License-Identifier: MIT
"""Every corpus model with --backend gpu, where all of it must run."""

import os
import subprocess
from types import SimpleNamespace

from cases import CASES, ROOT, for_each, recorded_models, weight_cases
from test_outputs import check_outputs

# A command that runs npu, such as tests/gpu/rusticl.
WITHIN = os.environ.get("GPU_TEST_WITHIN", "").split()


def npu(*words):
    command = [*WITHIN, ROOT / "build/bin/npu", *words, "--backend", "gpu"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "moved to the CPU" not in result.stderr
    return result.stdout


@for_each(recorded_models())
def test_model(case, tmp_path):
    model, *inputs = case.arguments(tmp_path)
    npu("run", model, *inputs, "-o", tmp_path, "--strict")
    check_outputs(case, SimpleNamespace(folder=tmp_path))


@for_each(weight_cases(), CASES)
def test_weights(case, tmp_path):
    strict = ["--strict"] if case.name.startswith(("conv", "dense_int", "embedding")) else []
    npu("run", *case.arguments(tmp_path), "-o", tmp_path, *strict)
    check_outputs(case, SimpleNamespace(folder=tmp_path))
