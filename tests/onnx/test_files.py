# SPDX-License-Identifier: MIT
"""Files as people store them, damaged ones, and those past a limit."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from texts import assert_agrees, floats, npu, parse, run, save

DENSE = "dense (float[N, 96] x) => (float[N, 80] y) { y = MatMul(x, w) }"
WEIGHTS, ROWS = floats(96, 80), floats(3, 96)


def assert_multiplies(path):
    np.testing.assert_allclose(run(path, [ROWS])[0], ROWS @ WEIGHTS, atol=1e-4)


def save_external(path, location, **entries):
    model = parse(DENSE, w=WEIGHTS)
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def test_content_tells_the_format(tmp_path):
    assert_multiplies(save(tmp_path, DENSE, w=WEIGHTS).rename(tmp_path / "model.tflite"))


@pytest.mark.parametrize("padding", range(4))
def test_weights_at_any_offset(tmp_path, padding):
    """The file is large enough for its pages to leave memory, and verify packs it twice."""
    model = parse("d (float[1, 600] x) => (y) { y = MatMul(x, w) }", w=floats(600, 500))
    model.producer_name = "x" * (1 + padding)
    onnx.save(model, tmp_path / "m.onnx")
    assert_agrees(tmp_path / "m.onnx", [floats(1, 600)])
    assert "agree" in npu("verify", tmp_path / "m.onnx", "-b", "cpu")


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int8", "int64", "uint32"])
def test_elements_in_typed_lists(tmp_path, dtype):
    values = np.array([[1, 0], [100, 7]], dtype)
    model = parse("g () => (y) { y = Transpose(c) }")
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    model.graph.initializer.append(helper.make_tensor("c", kind, (2, 2), values, raw=False))
    onnx.save(model, tmp_path / "m.onnx")
    np.testing.assert_array_equal(run(tmp_path / "m.onnx", [])[0], values.T, strict=True)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initialiser(tmp_path, indices):
    model = parse("g () => (y) { y = Neg(c) }")
    values = numpy_helper.from_array(np.float32([3, 4]), "c")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), (2, 3))
    model.graph.sparse_initializer.append(sparse)
    onnx.save(model, tmp_path / "m.onnx")
    assert run(tmp_path / "m.onnx", [])[0].tolist() == [[0, -3, 0], [0, 0, -4]]


@pytest.mark.parametrize("offset", [0, 3, 4096])
def test_external_data(tmp_path, offset):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/w..bin").write_bytes(bytes(offset) + WEIGHTS.tobytes() + b"more")
    assert_multiplies(save_external(tmp_path / "m.onnx", "./sub/w..bin", offset=offset))


def test_hugging_face_cache(tmp_path):
    save_external(tmp_path / "blobs/aaaa", "model.onnx_data")
    (tmp_path / "blobs/bbbb").write_bytes(WEIGHTS.tobytes())
    snapshot = tmp_path / "snapshots/1234/onnx"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/aaaa")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/bbbb")
    assert_multiplies(snapshot / "model.onnx")


@pytest.mark.parametrize(
    "location", ["{}/model2/w", "../model2/w", "sub/../../model2/w", "link", "folder_link/w"]
)
def test_external_data_stays_in_the_folder(tmp_path, location):
    path = save_external(tmp_path / "model/m.onnx", location.format(tmp_path))
    for folder in "model2", "model/sub":
        (tmp_path / folder).mkdir()
    (tmp_path / "model2/w").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "model/link").symlink_to("../model2/w")
    (tmp_path / "model/folder_link").symlink_to("../model2")
    assert "the model's folder" in npu("plan", path, status=1)


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 30720\n"


@pytest.mark.parametrize(
    "content, entries, message",
    [
        (None, {}, "w.bin: No such file"),
        (WEIGHTS.tobytes()[:-1], {}, "'w.bin' is truncated"),
        (WEIGHTS.tobytes(), {"offset": 2**64 - 4}, "'w.bin' is truncated"),
        (WEIGHTS.tobytes(), {"offset": -4}, "which is no number"),
        (WEIGHTS.tobytes(), {"length": 8}, "needs 30720 bytes, and has 8"),
        (LFS_POINTER, {}, "Git LFS pointer"),
    ],
    ids=["missing", "short", "far", "negative", "length", "pointer"],
)
def test_bad_external_data(tmp_path, content, entries, message):
    if content:
        (tmp_path / "w.bin").write_bytes(content)
    assert message in npu("plan", save_external(tmp_path / "m.onnx", "w.bin", **entries), status=1)


def test_truncated_file(tmp_path):
    whole = save(tmp_path, DENSE, w=WEIGHTS).read_bytes()
    for size in [*range(1, 60, 3), len(whole) // 2, len(whole) - 1]:
        (tmp_path / "m.onnx").write_bytes(whole[:size])
        assert "truncated or damaged" in npu("plan", tmp_path / "m.onnx", status=1), size


@pytest.mark.parametrize(
    "body, message",
    [
        ("y = Add(x, z)", "tensor 'z' is read before anything writes it"),
        ("y = Neg(x) y = Abs(x)", "tensor 'y' is defined twice"),
        ("y = Equal(x, x)", "output 'y' is said to be float32, but is bool"),
        ("y = Transpose<perm = [0, 0]>(x)", "Transpose 'y' (operator 0): the permutation"),
        ("y = Softmax<axis = 2>(x)", "axis 2 is out of range for rank 2"),
        ("y = Relu<slope = 1>(x)", "not supported: Relu with the attribute 'slope'"),
        ("a = Novel(x) b = Neg(a) y = own.Other(b)", "not supported: Novel, own.Other"),
    ],
)
def test_faults_are_named(tmp_path, body, message):
    path = save(tmp_path, f"g (float[2, 3] x) => (float[2, 3] y) {{ {body} }}")
    assert message in npu("plan", path, status=1)


def test_newer_opset(tmp_path):
    model = parse(DENSE, w=WEIGHTS)
    model.opset_import[0].version = 99
    onnx.save(model, tmp_path / "m.onnx")
    assert "opset 99 is not supported" in npu("plan", tmp_path / "m.onnx", status=1)


def nested_branches(depth):
    leaf = "y0 = Neg(x)"
    for i in range(1, depth + 1):
        yes, no = f"t () => (y{i - 1}) {{ {leaf} }}", f"e () => (e{i}) {{ e{i} = Abs(x) }}"
        leaf = f"y{i} = If(c) <then_branch = {yes}, else_branch = {no}>"
    return f"g (float[2] x, bool c) => (float[2] y{depth}) {{ {leaf} }}"


def test_nesting_limit(tmp_path):
    inputs = [np.float32([1, -2]), np.array(True)]
    assert run(save(tmp_path, nested_branches(16)), inputs)[0].tolist() == [-1, 2]
    for depth in 17, 25:
        assert "limit of 16" in npu("plan", save(tmp_path, nested_branches(depth)), status=1)


def function(name, body):
    return f'<domain: "own", opset_import: ["": 21, "own": 1]> {name} (x) => (y) {{ {body} }}'


CALLER = "g (float[2] x) => (float[2] y) { y = own.F0(x) }"


def test_function_that_calls_itself(tmp_path):
    path = save(tmp_path, CALLER + function("F0", "y = own.F0(x)"))
    assert "functions call themselves" in npu("plan", path, status=1)


def test_functions_that_multiply(tmp_path):
    calls = " ".join(f"v{k} = own.F{{0}}(x)" for k in range(9)) + " y = own.F{0}(x)"
    functions = [function(f"F{i}", calls.format(i + 1)) for i in range(12)]
    path = save(
        tmp_path, CALLER + "".join(functions) + function("F12", "y = Constant<value_int=1>()")
    )
    assert "limit" in npu("plan", path, status=1)
