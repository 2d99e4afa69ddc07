# SPDX-License-Identifier: MIT
"""Inputs as .npy and raw files, and outputs."""

import io
import json
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
import tflite
from numpy.testing import assert_array_equal

SHAPE = (1, 2, 3, 4)
ARRAY = np.arange(24, dtype=np.float32).reshape(SHAPE) - 5


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", tflite.TYPES)
@pytest.mark.parametrize("order", ["<C", ">C", "<F", ">F"])
def test_types_and_orders(npu, dtype, order):
    npu.load(tflite.identity(SHAPE, dtype))
    array = (ARRAY + 5).astype(dtype)
    np.save("in.npy", array.astype(array.dtype.newbyteorder(order[0]), order=order[1]))
    assert_array_equal(npu.output("-i", "in.npy"), array, strict=True)


@pytest.mark.parametrize("dtype", tflite.RAW_TYPES)
def test_types_that_numpy_lacks(npu, dtype):
    npu.load(tflite.identity(SHAPE, dtype))
    size = 2 if dtype == "bfloat16" else 1
    array = np.arange(24, dtype=f"u{size}").view(f"V{size}").reshape(SHAPE)
    np.save("in.npy", array)
    assert_array_equal(npu.output("-i", "in.npy"), array, strict=True)


@pytest.mark.parametrize(
    "name, content",
    [
        ("in.npy", npy(ARRAY, (2, 0))),
        ("in.npy", npy(ARRAY, (3, 0))),
        ("in.npy", npy(ARRAY[0])),
        ("in.npy", npy(ARRAY).replace(b"(1, 2, 3, 4)", b"(1L,2L,3L,4)")),
        ("no extension", npy(ARRAY)),
        ("a=b.npy", npy(ARRAY)),
        ("in.dat", ARRAY.tobytes()),
    ],
    ids=["version 2", "version 3", "no batch", "Python 2", "by content", "equals sign", "raw"],
)
def test_forms(npu, name, content):
    npu.load(tflite.identity(SHAPE, "float32"))
    Path(name).write_bytes(content)
    assert_array_equal(npu.output("-i", name), ARRAY)
    assert_array_equal(npu.output("-i", "-", stdin=content), ARRAY)


def test_raw_bytes_that_look_like_an_image(npu):
    npu.load(tflite.identity((4,)))
    Path("in.raw").write_bytes(b"P6\n1")
    assert npu.output("-i", "in.raw").tobytes() == b"P6\n1"


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("in.npy", npy(ARRAY.astype("c8")), "wrong type: the file holds complex64[1,2,3,4]"),
        ("in.npy", npy(ARRAY.reshape(4, 6)), "wrong shape: the file holds float32[4,6]"),
        ("in.npy", npy(ARRAY)[:-1], "truncated: 95 bytes"),
        ("in.npy", npy(ARRAY) + b"x", "too long"),
        ("in.npy", npy(ARRAY)[:40], "truncated within the .npy header"),
        ("in.npy", npy(ARRAY)[:6], "truncated within the .npy header"),
        ("in.npy", b"\x93NUMPY\x09" + npy(ARRAY)[7:], "unknown .npy version 9"),
        ("in.npy", npy(np.array(["text"])), "not a plain numeric type"),
        ("in.npy", npy(ARRAY).replace(b"(1, 2", b"(1,-2"), "no valid shape"),
        ("in.npy", npy(ARRAY).replace(b"False", b"Maybe"), "no valid fortran_order"),
        ("in.npy", ARRAY.tobytes(), "not a .npy file"),
        ("in.npy", b"", "empty"),
        ("in.bin", bytes(95), "95 bytes, and input 'x0' takes 96 for float32[1,2,3,4]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(npu, name, content, message):
    npu.load(tflite.identity(SHAPE, "float32"))
    Path(name).write_bytes(content)
    assert message in npu.refusal("-i", name, "-o", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "stored, dtype, values",
    [
        (">f8", "float32", [0.1, -3e38, np.inf, np.nan]),
        ("f4", "float16", [0.1, 65504, -np.inf, 1e-9]),
        ("i8", "int32", [-(2**31), 2**31 - 1, 0, 7]),
        ("u8", "int64", [2**63 - 1, 2**53 + 1, 0, 7]),
        ("i8", "float32", [2**24 + 1, -1, 0, 7]),
        ("f8", "uint8", [0, 255, 1, 7]),
        ("i8", "bool", [0, 1, 1, 0]),
        ("?", "int64", [0, 1, 1, 0]),
    ],
)
def test_another_type_is_converted(npu, stored, dtype, values):
    array = np.array(values, stored).reshape(2, 2).T
    npu.load(tflite.identity((2, 2), dtype))
    np.save("in.npy", array)
    assert_array_equal(npu.output("-i", "in.npy"), array.astype(dtype), strict=True)


@pytest.mark.parametrize(
    "stored, dtype, value",
    [
        ("float64", "float32", "1e+39"),
        ("int64", "int32", "2147483648"),
        ("int64", "uint64", "-1"),
        ("uint64", "int64", "9223372036854775809"),
        ("float32", "int32", "0.1"),
        ("float64", "int64", "nan"),
        ("int32", "bool", "2"),
    ],
)
def test_a_value_that_does_not_fit_is_named(npu, stored, dtype, value):
    npu.load(tflite.identity((2, 2), dtype))
    np.save("in.npy", np.array([["0", "1"], [value, value]]).astype(stored))
    assert f"the {stored} value {value} at [1,0] does not fit" in npu.refusal("-i", "in.npy")


def test_floats_are_not_quantised(npu):
    npu.load(tflite.identity((1,), "int8", (0.5, 0)))
    np.save("in.npy", [0.5])
    assert "quantise it" in npu.refusal("-i", "in.npy")


def test_one_row_fills_in_open_dimensions(npu):
    npu.load(tflite.open_identity((-1, -1), "int32"))
    np.save("in.npy", np.arange(5))
    assert npu.output("-i", "in.npy").tolist() == [[0, 1, 2, 3, 4]]


def test_unreadable_files(npu):
    npu.load(tflite.identity(SHAPE))
    with open("huge", "wb") as file:
        file.truncate(1 << 32)
    assert "absent: No such file" in npu.refusal("-i", "absent")
    assert "Is a directory" in npu("bench", "model.tflite", "-i", ".", status=1).stderr
    assert "larger than the limit" in npu.refusal("-i", "huge")


@pytest.fixture
def subtract(npu):
    npu.load(tflite.difference((1, 2)))
    np.save("a.npy", np.float32([[5, 7]]))
    np.save("b.npy", np.float32([[1, 2]]))
    return npu


@pytest.mark.parametrize(
    "files",
    [
        "a.npy b.npy",
        "right=b.npy left=a.npy",
        "x1=b.npy x0=a.npy",
        "1=b.npy a.npy",
        "b.npy 0=a.npy",
    ],
)
def test_named_inputs(subtract, files):
    assert_array_equal(subtract.output(*(f"-i{file}" for file in files.split())), [[4, 5]])


@pytest.mark.parametrize(
    "files, message",
    [
        ("a.npy", "no file for input 1, 'x1' float32[1,2]"),
        ("a.npy a.npy a.npy", "3 files, and the model takes 2"),
        ("left=a.npy 0=b.npy", "given twice"),
        ("up=a.npy", "no input 'up'; it has 0 'x0', 1 'x1'"),
    ],
)
def test_wrong_inputs(subtract, files, message):
    assert message in subtract.refusal(*(f"-i{file}" for file in files.split()))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(subtract, save):
    left, right = np.array([[5.0, 7.0]]), np.array([[1, 2]])
    save("named.npz", right=right, spare=[0], x0=left)
    save("unnamed.npz", left, right)
    save("lone.npz", anything=right)
    for files in ["named.npz", "unnamed.npz", "a.npy lone.npz", "1=named.npz 0=a.npy"]:
        assert subtract.output(*(f"-i{file}" for file in files.split())).tolist() == [[4, 5]]
    assert subtract.output("-i-", stdin=Path("named.npz").read_bytes()).tolist() == [[4, 5]]


def test_bad_archives(subtract):
    np.savez("in.npz", left=[[5, 7]], wrong=[[1, 2]])
    assert "no array for input 'x1'; it holds 'left', 'wrong'" in subtract.refusal("-iin.npz")
    content = Path("in.npz").read_bytes()
    Path("in.npz").write_bytes(content[:-30])
    assert "damaged or truncated" in subtract.refusal("-iin.npz")
    Path("in.npz").write_bytes(content.replace(b"\5\0\0\0\0\0\0\0", b"\6" + bytes(7)))
    assert "in.npz:left.npy is damaged" in subtract.refusal("-iin.npz")


def test_new_shape(subtract):
    np.save("a.npy", np.ones((3, 2), np.float32))
    for shape in ["0=3x2", "left=3,2"]:
        output = subtract.output("--shape", shape, "-i", "a.npy", "-i", "b.npy")
        assert_array_equal(output, [[0, -1]] * 3)
    assert "no input '2'" in subtract.refusal("--shape", "2=3x2")
    assert "SUB" in subtract.refusal("--shape", "0=1x3")


def test_signature(subtract):
    assert "  4  5\n" in subtract.run("--signature", "main", "-ia.npy", "-ib.npy").stdout
    assert "other" in subtract.refusal("--signature", "other")


def test_made_up_inputs_are_announced_and_repeat(subtract):
    first = subtract.run()
    assert "made up" in first.stderr
    assert subtract.run().stdout == first.stdout


def test_output_folder(subtract):
    subtract.run("-o", "deep/er/")
    assert [path.name for path in Path("deep/er").iterdir()] == ["output_0.npy"]
    assert "Not a directory" in subtract.refusal("-o", "a.npy")


def test_failed_write_keeps_the_old_output(subtract):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    old = subtract.output("-ia.npy", "-ib.npy")
    result = subtract.run("-o", "out", status=1, preexec_fn=limit_file_size)
    assert "cannot write out/output_0.npy: File too large" in result.stderr
    assert [np.load(path).tolist() for path in Path("out").iterdir()] == [old.tolist()]


def test_an_array_gives_its_input_its_shape(npu):
    npu.load(tflite.difference((1, 3)))
    left, right = np.arange(12, dtype="f4").reshape(4, 3), np.float32([1, 2, 3])
    np.save("right.npy", right)
    assert_array_equal(npu.output("-i", "-", "-i", "right.npy", stdin=npy(left)), left - right)
    np.save("left.npy", left)
    for command in (["verify"], ["bench", "-n", "1"]):
        npu(*command, "model.tflite", "-b", "cpu", "-i", "left.npy", "-i", "right.npy")
    assert "wrong shape" in npu.refusal("--shape", "0=2x3", "-i", "left.npy", "-i", "right.npy")


def test_a_shape_that_the_model_cannot_take_is_blamed_on_the_file(npu):
    npu.load(tflite.difference((1, 3)))
    np.save("wide.npy", np.zeros((1, 5), "f4"))
    np.save("right.npy", np.zeros((1, 3), "f4"))
    message = npu.refusal("-i", "wide.npy", "-i", "right.npy")
    assert "SUB" in message
    assert "wide.npy: the model was planned for the file's shape, [1,5]" in message


def test_a_batch_is_refused_if_the_outputs_have_no_rows_for_it(npu):
    found = tflite.Tensor("found", (1, 2), "int64")
    npu.load(tflite.model(tflite.WHERE, [tflite.Tensor("in", (1, 2))], found))
    np.save("in.npy", np.ones((3, 2)))
    assert "has 3 rows where the model has 1" in npu.refusal("in.npy")
    assert npu.output("in.npy", "--shape", "0=3x2").shape == (6, 2)


@pytest.mark.parametrize("dtype, value", [("int64", 2**62 + 1), ("float64", 1 / 3)])
def test_wide_values_keep_their_digits(npu, dtype, value):
    npu.load(tflite.identity((1,), dtype))
    np.save("in.npy", [value])
    assert npu.lines("in.npy", "--json")[0]["outputs"][0]["values"] == [value]
    assert str(value)[: 19 if dtype == "int64" else 8] in npu.run("in.npy").stdout


@pytest.mark.parametrize("values", [[0, 0, 0], [0, 7, 1, 0, 2]])
def test_an_output_has_the_shape_of_the_run(npu, values):
    found = tflite.Tensor("found", (1, 1), "int64")
    npu.load(tflite.model(tflite.WHERE, [tflite.Tensor("in", (3,))], found))
    np.save("in.npy", np.float32(values))
    assert_array_equal(npu.output("-i", "in.npy"), np.argwhere(values), strict=True)
    assert f"int64[{np.count_nonzero(values)},1]" in npu.run("-i", "in.npy").stdout
    assert "output 0: y int64[dynamic]" in npu("plan", "model.tflite").stdout
    plan = json.loads(npu("plan", "model.tflite", "--json").stdout)
    assert plan["outputs"][0]["shape"] == [-1, -1]
    assert "need a classifier" in npu.refusal("--top", "1")
