# SPDX-License-Identifier: MIT
"""What is installed, its types, and the manual's examples."""

import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import npu
import pytest
from models import DIGITS, ROOT, SMOLLM2, TWO, shared

PACKAGE = Path(npu.__file__).parent
MANUAL = ROOT / "Documentation/python.md"
# What manylinux lets a wheel expect of the system.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|z|pthread|gcc_s|stdc\+\+|mvec))\.so")


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_one_wheel_for_every_cpython():
    distribution = importlib.metadata.distribution("libnpu")
    assert distribution.version == npu.__version__
    assert "Tag: cp311-abi3-manylinux" in distribution.read_text("WHEEL")
    assert {"MIT.txt", "libdrm2", "libgomp1"} <= {file.name for file in distribution.files}


@pytest.mark.parametrize(
    "binary", ["_native.abi3.so", "bin/npu", "bin/npu-trace", "lib/libnpu_delegate.so"]
)
def test_it_brings_its_libraries(binary):
    for name, path in re.findall(r"(\S+) => (\S+)", output_of("ldd", PACKAGE / binary)):
        assert SYSTEM.match(name) or Path(path).resolve().is_relative_to(PACKAGE.parent), name
    for path in re.findall(r"R\w*PATH.*\[(.*)\]", output_of("readelf", "-d", PACKAGE / binary)):
        assert all(folder.startswith("$ORIGIN") for folder in path.split(":"))


def test_the_command():
    command = PACKAGE.parent / "bin/npu"
    labels, image = DIGITS.with_name("labels.txt"), DIGITS.with_name("seven.png")
    assert "seven" in output_of(command, "run", DIGITS, "-i", image, "--labels", labels, "--top=1")
    assert "trace" in output_of(command, "trace", "--help")
    assert subprocess.run([command, "none"], capture_output=True).returncode == 2


def examples(page=MANUAL):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), flags=re.S | re.M))


def test_the_manuals_examples(tmp_path, monkeypatch, capsys):
    (tmp_path / "tools").symlink_to(ROOT / "tools")
    (tmp_path / "smollm2").symlink_to(shared(SMOLLM2))
    (tmp_path / "model.onnx").write_bytes(TWO)
    monkeypatch.chdir(tmp_path)
    exec(compile(examples(), MANUAL, "exec"), {})
    printed = capsys.readouterr().out
    assert printed.startswith("7\n") and " four, five," in printed


def test_the_readmes_example(tmp_path, monkeypatch, capsys):
    (tmp_path / "model.tflite").symlink_to(DIGITS)
    (tmp_path / "smollm2").symlink_to(shared(SMOLLM2))
    monkeypatch.chdir(tmp_path)
    names = {"image": [[[[-128]] * 8] * 8]}
    exec(examples(ROOT / "README.md"), names)
    assert names["scores"].shape == (1, 10)
    assert capsys.readouterr().out == " four, five,"


def test_types(tmp_path):
    """The lint checks the package without NumPy's types; this is with them, and from outside."""
    (tmp_path / "use.py").write_text(
        examples()
        + """
from typing import assert_type
assert_type(next(model.generate([1])), int)
assert_type(next(model.generate("text", top_k=3)), str)
assert_type(model.run(1)[0].ndim, int)
npu.load("model", threads="2")  # type: ignore[arg-type]
npu.load("model", thread=2)  # type: ignore[call-arg]
npu.InferenceSession("model").io_binding()  # type: ignore[attr-defined]
"""
    )
    mypy = [os.environ["MYPY"], "--strict", f"--cache-dir={ROOT}/build/python-mypy"]
    environment = {"PYTHONPATH": str(PACKAGE.parent)}
    output_of(*mypy, "--python-executable", sys.executable, "use.py", cwd=tmp_path, env=environment)
