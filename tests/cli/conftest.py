# SPDX-License-Identifier: MIT
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

NPU = Path(os.environ.get("NPU", "build/bin/npu")).resolve()
# Not 1, which would pass for a refusal.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


class Npu:
    """Runs the command in the test's own folder, where the model is model.tflite."""

    def __call__(self, *arguments, status=0, stdin=b"", stdout=subprocess.PIPE, **options):
        result = subprocess.run(
            [NPU, *arguments],
            input=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            timeout=60,
            env={**os.environ, **SANITIZER_OPTIONS},
            **options,
        )
        assert result.returncode in np.atleast_1d(status), result.stderr
        # Strict decoding, since nothing but UTF-8 may come out.
        result.stdout, result.stderr = (result.stdout or b"").decode(), result.stderr.decode()
        return result

    def load(self, model):
        Path("model.tflite").write_bytes(model)

    def run(self, *arguments, **options):
        return self("run", "model.tflite", "--backend", "cpu", *arguments, **options)

    def output(self, *arguments, **options):
        self.run("-o", "out", *arguments, **options)
        return np.load("out/output_0.npy")

    def lines(self, *arguments, **options):
        def refuse(constant):
            raise ValueError(f"{constant} is not JSON")

        text = self.run(*arguments, **options).stdout
        return [json.loads(line, parse_constant=refuse) for line in text.split("\n")[:-1]]

    def refusal(self, *arguments):
        result = self.run(*arguments, status=1)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def npu(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Npu()
