# SPDX-License-Identifier: MIT
"""Many files, and folders."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tflite
from conftest import NPU
from PIL import Image


def save(path, values):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        np.save(file, values)


def values(lines):
    return [line["outputs"][0]["values"] if "error" not in line else None for line in lines]


def inferences():
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    return sum(event.get("name") == "inference" and event["ph"] in "XB" for event in events)


@pytest.fixture
def rows(npu):
    npu.load(tflite.open_identity((-1, -1)))
    return npu


def test_a_folder_as_people_keep_it(rows):
    names = ["2.npy", "10.NPY", "a=b -c.npy", 'line\nbreak".npy', "plain", "sub/deep/Käfer.npy"]
    for number, name in enumerate([*names, ".hidden.npy", ".cache/1.npy", "sub/._x.npy"]):
        save(f"in/{name}", [[number]])
    Path("in/Thumbs.db").write_bytes(bytes(4))
    os.mkfifo("in/pipe")
    os.symlink("..", "in/sub/loop")
    for arguments in [["in"], ["-i", "in/"], ["-i", "x0=in"], ["in", "in/2.npy"]]:
        lines = rows.lines(*arguments)
        assert [line["file"] for line in lines] == [f"in/{name}" for name in names]
        assert values(lines) == [[number] for number in range(len(names))]
    assert "skipped in/Thumbs.db" in rows.run("in").stderr


def test_no_name_steers_the_terminal_or_splits_a_line(rows):
    name = "in/\x1b\x7f\x85\x9b31m\u2028\u202eé.npy"
    save(name, [[1]])
    line = rows.run("in").stdout
    assert line[:-1].isprintable() and "é" in line and json.loads(line)["file"] == name


def test_files_keep_their_order(rows):
    for name in "abc":
        save(name, [[ord(name), np.nan]])
    assert values(rows.lines("-i", "c", "a", "-i", "b")) == [[99, None], [97, None], [98, None]]


@pytest.mark.parametrize("options, runs", [([], 4), (["--batch=1"], 13), (["--batch=20"], 3)])
def test_files_of_one_shape_share_a_run(rows, options, runs):
    arrays = [[number] * (3 if number == 10 else 2) for number in range(13)]
    for number, array in enumerate(arrays):
        save(f"in/{number}.npy", array)
    assert values(rows.lines("in", "--profile=trace.json", *options)) == arrays
    assert inferences() == runs


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_an_axis_of_time_is_no_batch(npu, shape):
    axis = tflite.Tensor("axis", (), "int32", data=bytes(4))
    operands = [tflite.Tensor("in", shape), axis]
    npu.load(tflite.model(tflite.CUMSUM, operands, tflite.Tensor("out", shape)))
    for number in range(3):
        save(f"in/{number}.npy", np.ones(np.abs(shape)))
    assert values(npu.lines("in")) == [[1]] * 3


def test_a_model_that_cannot_batch_says_so(npu):
    found = tflite.Tensor("found", (1, 2), "int64")
    npu.load(tflite.model(tflite.WHERE, [tflite.Tensor("in", (-1, 2))], found))
    for number in range(3):
        save(f"in/{number}.npy", [[number, 1]])
    for options in [[], ["--batch=2"]]:
        assert values(npu.lines("in", *options)) == [[0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]
    assert "one at a time" in npu.run("in", "--batch=2").stderr


def test_images_fill_a_fixed_batch(npu):
    npu.load(tflite.identity((2, 2, 2, 1)))
    for number in range(3):
        Image.new("L", (5, 4), number).save(f"{number}.png")
    assert values(npu.lines("0.png", "1.png", "2.png")) == [[number] * 4 for number in range(3)]


def test_bad_files_do_not_stop_the_rest(npu):
    table = tflite.Tensor("table", (3,), data=np.float32([10, 11, 12]).tobytes())
    operands = [table, tflite.Tensor("ids", (-1, 1), "int32")]
    npu.load(tflite.model(tflite.GATHER, operands, tflite.Tensor("out", (-1, 1))))
    for number, index in enumerate([0, 0, 2**40, 1, 7, 2]):
        save(f"in/{number}.npy", [[index]])
    Path("in/0.npy").write_bytes(b"")
    os.symlink("absent", "in/6.npy")
    lines = npu.lines("in", "missing.npy", "-o", "out", status=1)
    causes = {0: "empty", 2: "does not fit", 4: "GATHER", 6: "No such", 7: "No such"}
    assert len(lines) == 8
    for number, line in enumerate(lines):
        assert causes[number] in line["error"] if number in causes else "error" not in line
    saved = {path.parent.name: np.load(path).item() for path in Path("out").glob("in/*/*")}
    assert saved == {"1.npy": 10, "3.npy": 11, "5.npy": 12}
    assert "4 of 7 files failed" in npu.run("in", status=1).stderr


def test_a_fault_of_the_command_is_told_once(npu):
    npu.load(tflite.identity((1, 2, 2, 1), "float32"))
    for name in ["a.png", "b.png"]:
        Image.new("L", (2, 2)).save(name)
    assert npu.refusal("a.png", "b.png").count("does not say what range") == 1
    Path("empty").mkdir()
    assert "empty has no file" in npu.refusal("empty")


def test_each_file_has_its_own_results(rows, tmp_path_factory):
    outside = str(tmp_path_factory.mktemp("outside") / "x.npy")
    names = ["a/x.npy", "b/x.npy", "a/x", "a/X.npy", os.path.relpath(outside)]
    for number, name in enumerate(names):
        save(name, [[number]])
    lines = rows.lines(*names[:2], "-o", "out") + rows.lines(*names[2:], "-o", "out")
    assert [line["folder"] for line in lines] == [*(f"out/{n}" for n in names[:4]), f"out{outside}"]
    assert [np.load(f"{line['folder']}/output_0.npy").item() for line in lines] == [0, 1, 2, 3, 4]


def test_results_replace_no_input_and_no_other_result(rows):
    for number, name in enumerate(["a", "b", "c", "out/c/output_0.npy"]):
        save(name, [[number]])
    # As a file system does that ignores case.
    Path("out/a").mkdir()
    os.symlink("a", "out/b")
    lines = rows.lines("a", "b", "c", "out/c/output_0.npy", "-o", "out", status=1)
    assert ["would destroy" in line.get("error", "") for line in lines] == [0, 1, 1, 0]
    assert [np.load(f"out/{name}/output_0.npy").item() for name in "ac"] == [0, 3]


def test_results_in_the_folder_are_no_inputs(rows):
    save("in/a.npy", [[1]])
    assert len(rows.lines("in", "-o", "in/out")) == len(rows.lines("in", "-o", "in/out")) == 1


def test_several_inputs(npu):
    npu.load(tflite.difference((1, 1)))
    save("one.npy", [[1]])
    for number in range(2):
        save(f"in/{number}.npy", [[number]])
        np.savez(f"{number}.npz", left=[[number]], right=[[1]])
    for line in ["0.npz 1.npz", "-i in -i one.npy", "-i right=one.npy in/0.npy in/1.npy"]:
        assert values(npu.lines(*line.split())) == [[-1], [0]]
    assert values(npu.lines("-i", "one.npy", "-i", "in")) == [[1], [0]]
    assert "only one input" in npu.refusal("-i", "0=in", "-i", "1=in")


def test_one_file_as_json(npu):
    npu.load(tflite.identity((1, 2), "float32"))
    save("a", [[0.25, 0.75]])
    Path("labels").write_text("no\nyes\n")
    best = {"class": 1, "label": "yes", "score": 0.75}
    assert npu.lines("a", "--json", "-llabels", "--top=1") == [{"file": "a", "classes": [best]}]
    assert "No such file" in npu.lines("b", "--json", status=1)[0]["error"]


def test_only_a_terminal_gets_a_bar(rows):
    for name in "ab":
        save(name, [[1]])
    assert rows.run("a", "b").stderr == ""
    terminal, other_end = pty.openpty()
    command = [NPU, "run", "model.tflite", "-bcpu", "--batch=1", "a", "b"]
    assert subprocess.check_output(command, stderr=other_end).count(b"\n") == 2
    os.close(other_end)
    shown = b""
    while not shown.endswith(b"] 2 of 2\r\x1b[K"):
        shown += os.read(terminal, 1024)
    os.close(terminal)
    assert b"] 1 of 2" in shown
