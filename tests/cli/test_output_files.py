# SPDX-License-Identifier: MIT
"""No output replaces a file that the command reads, and -o leaves one model's outputs."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tflite
from conftest import NPU
from test_onnx_files import FLOAT, message, value


@pytest.fixture
def files(npu):
    npu.load(tflite.identity((1, 2), "float32"))
    np.save("in.npy", np.float32([[1, 2]]))
    Path("labels").write_text("a\nb\n")
    Path("out").mkdir()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def check_refused(npu, *arguments):
    before = contents()
    assert "would destroy" in npu(*arguments, status=1).stderr
    assert contents() == before


def spellings(name):
    os.symlink(name, "soft")
    os.link(name, "hard")
    return [name, f"out/../{name}", os.path.abspath(name), "soft", "hard"]


@pytest.mark.parametrize(
    "line, victim",
    [
        ("run -i in.npy", "model.tflite"),
        ("run -i in.npy", "in.npy"),
        ("run -i x0=in.npy", "in.npy"),
        ("run -l labels", "labels"),
        ("bench", "model.tflite"),
        ("bench -i in.npy", "in.npy"),
    ],
)
def test_profile(npu, files, line, victim):
    for path in spellings(victim):
        check_refused(npu, *line.split(), "model.tflite", "--profile", path)


def save_with_external_data(location):
    Path(location).write_bytes(np.float32([3, 4]).tobytes())
    entry = message((1, "location"), (2, location))
    weights = message((1, 2), (2, FLOAT), (8, "w"), (13, entry), (14, 1))
    node = message((1, "x"), (1, "w"), (2, "y"), (4, "Add"))
    ports = (11, value("x", FLOAT, (1, 2))), (12, value("y", FLOAT, (1, 2)))
    graph = message((1, node), (5, weights), *ports)
    Path("model.onnx").write_bytes(message((1, 8), (8, message((2, 17))), (7, graph)))


@pytest.mark.parametrize(
    "line",
    [
        "run model.onnx --profile hard",
        "run model.onnx in.npy in.npy --profile soft",
        "run model.onnx -o out",
        "bench model.onnx --profile out/output_0.npy",
        "trace -o hard -- true model.onnx",
    ],
)
def test_external_data(npu, files, line):
    save_with_external_data("out/output_0.npy")
    spellings("out/output_0.npy")
    check_refused(npu, *line.split())


def test_profile_over_standard_input(files):
    before = contents()
    with open("in.npy") as stdin:
        command = [NPU, "run", "model.tflite", "-i", "-", "--profile", "in.npy"]
        assert subprocess.run(command, stdin=stdin).returncode == 1
    assert contents() == before


def test_a_profile_replaces_an_earlier_one(npu, files):
    Path("trace.json").write_text("old")
    npu.run("--profile", "trace.json")
    assert "traceEvents" in Path("trace.json").read_text()


def test_a_profile_is_not_lost_under_an_output(npu, files):
    result = npu.run("-o", "out", "--profile", "out/output_0.npy", status=1)
    assert "which is the profile" in result.stderr


@pytest.mark.parametrize("argument", ["in.npy", "-iin.npy", "--input=x0=in.npy"])
def test_trace_over_an_argument(npu, files, argument):
    for path in spellings("in.npy"):
        check_refused(npu, "trace", "-o", path, "--", "true", argument)


def test_trace_over_the_library_or_a_file_of_the_process(npu, files):
    check_refused(npu, "trace", "-o", "./labels", "--library", "labels", "--", "true")
    with open("labels"):
        check_refused(npu, "trace", "-o", "labels", "-d", "1", "--pid", str(os.getpid()))


@pytest.mark.parametrize("name", ["output_0.npy", "output_3.npy"])
def test_an_input_in_the_output_folder(npu, files, name):
    os.rename("in.npy", f"out/{name}")
    os.symlink("out", "alias")
    check_refused(npu, "run", "model.tflite", "-i", f"out/{name}", "-o", "alias")


def test_an_earlier_models_outputs_go_and_the_rest_stays(npu, files):
    arrays = ["output_01.npy", "output_-1.npy", "output_1.npy.npy", "output_.npy", "input_1.npy"]
    for name in [*arrays, "output_0.npy", "output_1.npy", "output_12.npy"]:
        np.save(f"out/{name}", [0])
    Path("out/output_2.npy").write_text("notes")
    Path("out/output_3.npy").mkdir()
    os.symlink("../in.npy", "out/output_4.npy")

    before = contents()
    npu.refusal("-i", "labels", "-o", "out")
    assert contents() == before

    assert "removed out/output_12.npy" in npu.run("-i", "in.npy", "-o", "out").stderr
    assert set(os.listdir("out")) == {*arrays, *(f"output_{k}.npy" for k in (0, 2, 3, 4))}
    assert np.load("out/output_0.npy").tolist() == [[1, 2]]
