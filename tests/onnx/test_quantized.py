# SPDX-License-Identifier: MIT
"""Small quantised models against ONNX Runtime. Scales are powers of two, so ties are common."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

NPU = os.environ.get("NPU", "build/bin/npu")
MICROSOFT = "com.microsoft"
BYTES = [np.uint8, np.int8]


def npu(*words: object) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([NPU, *map(str, words)], capture_output=True, text=True, check=False)
    assert result.returncode in (0, 1) and "Sanitizer" not in result.stderr, result.stderr
    return result


class Model:
    """An operand is a tensor's name, None, or an array, which becomes a constant."""

    def __init__(self, folder: Path, dtype: Any = np.uint8) -> None:
        self.folder, self.dtype = folder, dtype
        self.random = np.random.default_rng(0)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.feeds: dict[str, Any] = {}

    def integers(self, *shape: int, dtype: Any = None) -> Any:
        limits = ml_dtypes.iinfo(dtype or self.dtype)
        values = self.random.integers(int(limits.min), int(limits.max) + 1, shape)
        return values.astype(dtype or self.dtype)

    def floats(self, *shape: int) -> Any:
        return self.random.standard_normal(shape, np.float32)

    def scales(self, *shape: int) -> Any:
        return np.exp2(self.random.integers(-5, -2, shape)).astype(np.float32)

    def zero(self, offset: int = 3, dtype: Any = None) -> Any:
        return np.array(
            offset + (128 if (dtype or self.dtype) == np.uint8 else 0), dtype or self.dtype
        )

    def input(self, array: Any) -> str:
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array
        return name

    def name_of(self, operand: Any) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def op(self, name: str, *operands: Any, outputs: int = 1, **attributes: Any) -> Any:
        results = [f"t{len(self.nodes)}_{i}" for i in range(outputs)]
        domain = "" if onnx.defs.has(name) else MICROSOFT
        inputs = [self.name_of(operand) for operand in operands]
        self.nodes.append(helper.make_node(name, inputs, results, domain=domain, **attributes))
        return results[0] if outputs == 1 else results

    def coding(self, scale: float = 0.25, offset: int = 3, dtype: Any = None) -> tuple[Any, Any]:
        return np.float32(scale), self.zero(offset, dtype)

    def rounded(self, reals: str, *coding: Any) -> Any:
        coding = coding or self.coding()
        return self.op("DequantizeLinear", self.op("QuantizeLinear", reals, *coding), *coding)

    def image(self, *shape: int) -> Any:
        return self.rounded(self.input(np.round(self.floats(*shape) * 16) / 8))

    def small(self, *shape: int, dtype: Any = np.int8) -> Any:
        """Sums of these are exact in floats, and do not saturate the peer's AVX2 kernels."""
        return (self.random.integers(-6, 7, shape) + self.zero(0, dtype)).astype(dtype)

    def weights(self, *shape: int, axis: int = 0) -> tuple[str, str]:
        """With a bias, for an input of the usual scale."""
        scales = self.scales(shape[axis])
        zeros = np.zeros_like(scales, np.int8)
        weights = self.op("DequantizeLinear", self.small(*shape), scales, zeros, axis=axis)
        bias = self.random.integers(-99, 99, shape[axis], np.int32)
        return weights, self.op("DequantizeLinear", bias, scales / 4, axis=0)

    def save(self, output: str) -> Path:
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(output)]
        graph = helper.make_graph(self.nodes, "model", ports, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        path = self.folder / "model.onnx"
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
        return path

    def peer_result(self, path: Path) -> Any:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(path, options).run(None, self.feeds)[0]

    def result(self, path: Path, backend: str) -> Any:
        for name, array in self.feeds.items():
            np.save(self.folder / name, array)
        inputs = [f"--input={self.folder / name}.npy" for name in self.feeds]
        process = npu("run", path, *inputs, "--backend", backend, "-o", self.folder / backend)
        assert not process.returncode, process.stderr
        return np.load(self.folder / backend / "output_0.npy")

    def check(self, output: str, tolerance: float = 0, expected: Any = None) -> list[str]:
        """Returns the cpu's kernels. The tolerance is of the largest value."""
        path = self.save(output)
        expected = self.peer_result(path) if expected is None else expected
        assert len(np.unique(expected)) > 5
        for backend in ("cpu", "ref"):
            actual = self.result(path, backend)
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            limit = tolerance * float(np.abs(expected).max())
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), 0, limit)
        plan = json.loads(npu("plan", path, "--backend", "cpu", "--json").stdout)
        return [workload["kernel"] for workload in plan["workloads"]]

    def check_integers(self, output: str, conversions: int = 0, tolerance: float = 0) -> None:
        """Nothing is computed in floats."""
        kernels = self.check(output, tolerance)
        assert sum("convert" in kernel for kernel in kernels) == conversions, kernels
        assert not any(word in " ".join(kernels) for word in ("f32", "weight_only", "deferred"))


def has(kernels: list[str], word: str) -> bool:
    return any(word in kernel for kernel in kernels)


def has_product(kernels):
    return has(kernels, "gemm") or has(kernels, "_dot_")


def ints(*values: int) -> Any:
    return np.array(values, np.int64)


def convolved(m: Model, x: str) -> Any:
    return m.op("Conv", x, *m.weights(8, 8, 3, 3), pads=[1, 1, 1, 1])


GROUPS: dict[str, Callable[[Model, str], Any]] = {
    "conv": convolved,
    "conv_relu": lambda m, x: m.op("Relu", convolved(m, x)),
    "conv_relu6": lambda m, x: m.op("Clip", convolved(m, x), np.float32(0), np.float32(6)),
    "conv_clip": lambda m, x: m.op("Clip", convolved(m, x), np.float32(-1.125), np.float32(2.625)),
    "conv_pool": lambda m, x: m.op("MaxPool", m.op("Relu", convolved(m, x)), kernel_shape=[2, 2]),
    "conv_1d": lambda m, x: m.op("Conv", m.op("Reshape", x, ints(2, 8, -1)), *m.weights(5, 8, 3)),
    "depthwise": lambda m, x: m.op("Conv", x, *m.weights(8, 1, 3, 3), group=8, strides=[2, 2]),
    "grouped": lambda m, x: m.op("Conv", x, *m.weights(6, 4, 1, 1), group=2),
    "transposed": lambda m, x: m.op(
        "ConvTranspose", x, *m.weights(8, 5, 2, 2, axis=1), strides=[2, 2]
    ),
    "padded": lambda m, x: convolved(
        m, m.op("Pad", x, ints(0, 0, 1, 4, 0, 0, 2, 0), np.float32(0))
    ),
    "gemm": lambda m, x: m.op("Gemm", m.op("Flatten", x), *m.weights(9, 384), transB=1),
    "matmul_bias": lambda m, x: m.op(
        "Add", m.op("MatMul", x, (w := m.weights(8, 7, axis=1))[0]), w[1]
    ),
    "two_activations": lambda m, x: m.op("MatMul", x, m.op("Transpose", x, perm=[0, 1, 3, 2])),
    "residual": lambda m, x: m.op(
        "Relu", m.op("Add", x, m.rounded(convolved(m, x), *m.coding(0.125)))
    ),
    "sub": lambda m, x: m.op("Sub", m.rounded(convolved(m, x), *m.coding(0.125)), x),
    "mul": lambda m, x: m.op(
        "Mul", x, m.op("DequantizeLinear", m.integers(8, 1, 1), *m.coding(1 / 64))
    ),
    "average": lambda m, x: m.op("AveragePool", x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    "mean": lambda m, x: m.op("ReduceMean", x, ints(3)),
    "concat": lambda m, x: m.op("Concat", x, m.rounded(x, *m.coding(2)), convolved(m, x), axis=1),
    "resize": lambda m, x: m.op("Resize", x, None, np.float32([1, 1, 2, 2]), mode="nearest"),
    "slice": lambda m, x: m.op("Slice", x, ints(1), ints(7), ints(1), ints(2)),
    "leaky_relu": lambda m, x: m.op("LeakyRelu", x, alpha=0.75),
    "silu": lambda m, x: m.op("Mul", x, m.op("Sigmoid", x)),
    "select": lambda m, x: m.op("Where", m.op("Less", x, np.float32(1)), m.op("Abs", x), x),
}


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("group", GROUPS)
def test_a_group_becomes_integer_operators(group: str, dtype: Any, tmp_path: Path) -> None:
    m = Model(tmp_path, dtype)
    reals = GROUPS[group](m, m.image(2, 8, 6, 8))
    m.check_integers(m.rounded(reals, *m.coding(0.5, -5)), conversions=2)


def test_a_group_may_change_signedness(tmp_path: Path) -> None:
    m = Model(tmp_path)
    reals = m.op("Relu", convolved(m, m.image(1, 8, 5, 5)))
    m.check_integers(m.op("QuantizeLinear", reals, *m.coding(dtype=np.int8)), conversions=1)


def test_weights_that_the_model_quantises_are_integers_too(tmp_path: Path) -> None:
    m = Model(tmp_path)
    weights = m.rounded(m.floats(4, 8, 3, 3), *m.coding(0.125, 0, np.int8))
    reals = m.op("Conv", m.image(1, 8, 5, 5), weights, np.float32([1, -2, 0.5, 0.03125]))
    m.check_integers(m.rounded(reals), conversions=2)


def test_softmax_is_within_a_step(tmp_path: Path) -> None:
    m = Model(tmp_path)
    reals = m.op("Softmax", m.image(9, 12))
    m.check_integers(m.op("QuantizeLinear", reals, *m.coding(1 / 256, -128)), 1, 1 / 128)


def with_own_zero_points(m: Model, x: str) -> Any:
    weights = m.op("DequantizeLinear", m.small(4, 8, 1, 1), m.scales(4), m.small(4), axis=0)
    return m.op("Conv", x, weights)


UNFUSED: dict[str, Callable[[Model, str], Any]] = {
    "zero_points": with_own_zero_points,
    "input_axis": lambda m, x: m.op("Conv", x, m.weights(4, 8, 1, 1, axis=1)[0]),
    "huge_bias": lambda m, x: m.op("Conv", x, m.weights(2, 8, 1, 1)[0], np.float32([0, 1e12])),
    "two_readers": lambda m, x: m.op("Add", y := convolved(m, x), m.rounded(y)),
    "int16": lambda m, x: convolved(m, m.rounded(x, *m.coding(1 / 64, 7, np.int16))),
    "per_axis": lambda m, x: m.rounded(convolved(m, x), m.scales(8) * 8, m.integers(8) // 8 + 99),
    "int4": lambda m, x: m.rounded(convolved(m, x), np.float32(1), np.array(1, ml_dtypes.int4)),
}


@pytest.mark.parametrize("group", UNFUSED)
def test_any_other_group_stays_right(group: str, tmp_path: Path) -> None:
    m = Model(tmp_path)
    m.check(m.rounded(UNFUSED[group](m, m.image(1, 8, 5, 5))))


def codes(m: Model, *shape: int) -> tuple[Any, ...]:
    return m.input(m.small(*shape, dtype=m.dtype)), *m.coding(0.25, 1)


def filters(m: Model, *shape: int, axis: int = 0) -> tuple[Any, ...]:
    return m.small(*shape), m.scales(shape[axis]), np.zeros(shape[axis], np.int8)


QLINEAR: dict[str, Callable[[Model], Any]] = {
    "conv": lambda m: m.op(
        "QLinearConv",
        *codes(m, 1, 4, 7, 7),
        *filters(m, 6, 4, 3, 3),
        *m.coding(),
        np.int32(range(6)),
        pads=[1, 0, 1, 2],
    ),
    "matmul": lambda m: m.op(
        "QLinearMatMul", *codes(m, 3, 5, 8), *filters(m, 8, 9, axis=1), *m.coding()
    ),
    "matmul_of_inputs": lambda m: m.op(
        "QLinearMatMul", *codes(m, 2, 5, 8), *codes(m, 2, 8, 6), *m.coding()
    ),
    "gemm": lambda m: m.op(
        "QGemm",
        *codes(m, 8, 5),
        *filters(m, 9, 8),
        np.int32(range(9)),
        *m.coding(0.125),
        transA=1,
        transB=1,
        alpha=0.5,
    ),
    # The peer adds the zero point before it rounds, which only an even one survives.
    "add": lambda m: m.op("QLinearAdd", *codes(m, 4, 70), *codes(m, 70), *m.coding(0.5, 2)),
    "mul": lambda m: m.op("QLinearMul", *codes(m, 4, 70), *codes(m, 4, 1), *m.coding(0.5, 2)),
    "sigmoid": lambda m: m.op("QLinearSigmoid", *codes(m, 99), *m.coding(1 / 200, -100)),
    "leaky_relu": lambda m: m.op("QLinearLeakyRelu", *codes(m, 99), *m.coding(), alpha=0.5),
    "global_pool": lambda m: m.op(
        "QLinearGlobalAveragePool", *codes(m, 2, 30, 2, 2), *m.coding(0.125)
    ),
    "global_pool_last": lambda m: m.op(
        "QLinearGlobalAveragePool", *codes(m, 2, 2, 2, 30), *m.coding(0.125), channels_last=1
    ),
    "pool": lambda m: m.op(
        "QLinearAveragePool", *codes(m, 1, 3, 6, 6), *m.coding(0.125, 2), kernel_shape=[2, 2]
    ),
    "concat": lambda m: m.op(
        "QLinearConcat", *m.coding(0.5), *codes(m, 5, 3), *codes(m, 5, 9), axis=-1
    ),
}


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("name", QLINEAR)
def test_qlinear_operators(name: str, dtype: Any, tmp_path: Path) -> None:
    m = Model(tmp_path, dtype)
    m.check_integers(QLINEAR[name](m))


OTHERS: dict[str, tuple[Callable[[Model], Any], float]] = {
    "softmax": (
        lambda m: m.op(
            "QLinearSoftmax", *codes(m, 4, 2, 3), *m.coding(1 / 256, -128), axis=1, opset=12
        ),
        0.01,
    ),
    "where": (
        lambda m: m.op(
            "QLinearWhere", m.floats(50) > 0, *codes(m, 50), *codes(m, 50), *m.coding(0.5)
        ),
        0,
    ),
    "gemm_to_float": (
        lambda m: m.op("QGemm", *codes(m, 5, 8), *filters(m, 8, 9, axis=1), np.int32(range(9))),
        1e-6,
    ),
    "matmul_integer": (
        lambda m: m.op(
            "MatMulInteger",
            m.input(m.integers(2, 3, 700)),
            m.integers(700, 5),
            m.zero(),
            m.integers(5),
        ),
        0,
    ),
    "conv_integer": (
        lambda m: m.op(
            "ConvInteger",
            m.input(m.integers(1, 4, 5, 5)),
            m.integers(6, 2, 3, 3),
            m.zero(),
            m.zero(-9),
            group=2,
            pads=[1, 1, 1, 1],
        ),
        0,
    ),
    "to_float": (
        lambda m: m.op(
            "MatMulIntegerToFloat",
            m.input(m.integers(3, 40)),
            m.integers(40, 5),
            np.float32(0.1),
            m.scales(5),
            m.zero(),
            m.integers(5),
            m.floats(5),
        ),
        1e-5,
    ),
    "dynamic_quantize": (
        lambda m: m.op("DynamicQuantizeLinear", m.input(m.floats(3, 40)), outputs=3)[0],
        0,
    ),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_operators_of_integers(name: str, tmp_path: Path) -> None:
    m = Model(tmp_path)
    build, tolerance = OTHERS[name]
    m.check(build(m), tolerance)


@pytest.mark.parametrize(
    ("name", "shape", "weights", "attributes"),
    [
        ("MatMulInteger", (2, 3, 75), (75, 7), {}),
        ("MatMulInteger", (2, 3, 9), (2, 9, 8), {}),
        ("ConvInteger", (2, 13, 7, 6), (5, 13, 3, 2), {"pads": [2, 0, 1, 3], "dilations": [2, 1]}),
        ("ConvInteger", (1, 6, 7, 6), (10, 3, 3, 3), {"group": 2, "strides": [2, 1]}),
        ("ConvInteger", (2, 19, 5, 6), (19, 1, 3, 3), {"group": 19, "pads": [1, 1, 1, 1]}),
        ("ConvInteger", (1, 4, 20), (6, 4, 5), {"pads": [2, 2]}),
    ],
)
def test_plain_sums_have_vector_kernels(
    name: str, shape: Any, weights: Any, attributes: Any, tmp_path: Path
) -> None:
    m = Model(tmp_path)
    operands = m.input(m.integers(*shape)), m.integers(*weights), m.zero(), m.zero(-9)
    assert any("i16_sums" in kernel for kernel in m.check(m.op(name, *operands, **attributes)))


def dynamic_layer(m: Model, name: str, x: str, weights: Any, scale: Any, zero: Any) -> Any:
    values, step, own_zero = m.op("DynamicQuantizeLinear", x, outputs=3)
    sums = m.op("Cast", m.op(name, values, weights, own_zero, zero), to=onnx.TensorProto.FLOAT)
    return m.op("Mul", sums, m.op("Mul", step, scale))


def whole_bytes(m: Model, *shape: int) -> Any:
    """Both ends of a byte's range, so that the peer's rounding changes nothing."""
    values = m.integers(*shape, dtype=np.int8).astype(np.float32)
    values.flat[:2] = -128, 127
    return values


@pytest.mark.parametrize(
    ("dtype", "channels", "is_centred"),
    [(np.int8, (48,), True), (np.uint8, (), True), (np.uint8, (), False), (np.uint8, (48,), False)],
)
def test_a_dynamic_range_layer(
    dtype: Any, channels: tuple[int], is_centred: bool, tmp_path: Path
) -> None:
    m = Model(tmp_path, dtype)
    zero = np.full(channels, m.zero(0)) if is_centred else m.integers(*channels)
    x = m.input(whole_bytes(m, 2, 9, 96))
    y = dynamic_layer(m, "MatMulInteger", x, m.integers(96, 48) // 2, m.scales(*channels), zero)
    kernels = m.check(m.op("Add", m.floats(48), y), 0.02)
    assert has(kernels, "dynamic_gemm") and not has(kernels, "plain_loop")
    assert len(kernels) == 1 or not is_centred


def test_a_dynamic_range_convolution(tmp_path: Path) -> None:
    m = Model(tmp_path)
    x = m.input(whole_bytes(m, 1, 8, 6, 6))
    y = dynamic_layer(m, "ConvInteger", x, m.integers(4, 8, 3, 3), m.scales(), m.zero())
    assert has_product(m.check(y, 0.02))


def test_a_dynamic_range_convolution_whose_bias_is_in_steps(tmp_path: Path) -> None:
    m = Model(tmp_path)
    x = m.input(whole_bytes(m, 1, 8, 30))
    values, step, zero = m.op("DynamicQuantizeLinear", x, outputs=3)
    step = m.op("Mul", step, m.scales())
    bias = m.op("Floor", m.op("Div", m.floats(4) * 1000, step))
    bias = m.op("Reshape", m.op("Cast", bias, to=onnx.TensorProto.INT32), np.array([1, -1, 1]))
    sums = m.op("Add", m.op("ConvInteger", values, m.integers(4, 8, 3), zero, m.zero()), bias)
    kernels = m.check(m.op("Mul", m.op("Cast", sums, to=onnx.TensorProto.FLOAT), step), 0.02)
    assert has_product(kernels) and not has(kernels, "sums")


@pytest.mark.parametrize("columns", [(), (20,)])
def test_a_dynamic_range_lstm(columns: tuple[int], tmp_path: Path) -> None:
    m = Model(tmp_path)
    x, weights = m.input(m.floats(7, 3, 6)), (m.small(2, 6, 20), m.small(2, 5, 20))
    zeros = np.zeros((2, *columns), np.int8)
    codings = m.scales(2, *columns), zeros, m.scales(2, *columns), zeros
    operands = x, *weights, m.floats(2, 40), None, None, None, None, *codings
    m.check(m.op("DynamicQuantizeLSTM", *operands, direction="bidirectional", hidden_size=5), 0.03)


def test_a_dynamic_product_of_two_inputs(tmp_path: Path) -> None:
    m = Model(tmp_path)
    a, b = m.input(whole_bytes(m, 2, 5, 8)), m.input(whole_bytes(m, 2, 8, 6))
    kernels = m.check(
        dynamic_layer(m, "MatMulInteger", a, *m.op("DynamicQuantizeLinear", b, outputs=3)), 1e-5
    )
    assert len(kernels) == 1


def test_dynamic_quantize_matmul(tmp_path: Path) -> None:
    m = Model(tmp_path)
    operands = m.input(whole_bytes(m, 7, 64)), m.small(64, 20), m.scales(20), None, m.floats(20)
    assert has(m.check(m.op("DynamicQuantizeMatMul", *operands), 0.02), "dynamic_gemm")


@pytest.mark.parametrize("zeros", ["none", "packed", "float"])
@pytest.mark.parametrize(
    ("bits", "block", "depth"), [(4, 32, 96), (4, 16, 80), (4, 256, 300), (8, 64, 128), (2, 32, 96)]
)
def test_matmul_nbits(bits: int, block: int, depth: int, zeros: str, tmp_path: Path) -> None:
    m = Model(tmp_path)
    channels, blocks = 21, -(-depth // block)
    shifts = np.arange(0, 8, bits)
    x, bias, scales = (
        m.floats(2, 3, depth),
        m.floats(channels),
        m.floats(channels, blocks) / 2**bits,
    )
    weights = m.integers(channels, blocks, block * bits // 8)
    given, zero = None, np.full((channels, blocks), 2 ** (bits - 1))
    if zeros == "packed":
        given = m.integers(channels, -(-blocks * bits // 8))
        zero = (given[..., None] >> shifts).reshape(channels, -1)[:, :blocks] % 2**bits
    elif zeros == "float":
        given = zero = m.floats(channels, blocks) + 2 ** (bits - 1)
    steps = (weights[..., None] >> shifts).reshape(channels, blocks, -1) % 2**bits - zero[..., None]
    expected = x @ (steps * scales[..., None]).reshape(channels, -1)[:, :depth].T + bias
    y = m.op(
        "MatMulNBits",
        m.input(x),
        weights,
        scales,
        given,
        None,
        bias,
        K=depth,
        N=channels,
        bits=bits,
        block_size=block,
    )
    assert has(m.check(y, 1e-5, expected.astype(np.float32)), "weight_only")
    # The peer lacks some of the rest.
    if bits == 4:
        m.check(y, 1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_matmul_nbits_may_round_its_input(dtype: Any, tmp_path: Path) -> None:
    m = Model(tmp_path)
    operands = (
        m.input(m.floats(5, 64).astype(dtype)),
        m.integers(40, 2, 16),
        m.floats(80).astype(dtype),
    )
    y = m.op("MatMulNBits", *operands, K=64, N=40, block_size=32, accuracy_level=4)
    assert has(m.check(y, 0.02), "dynamic_gemm")


@pytest.mark.parametrize(
    ("dtype", "has_zeros"),
    [(ml_dtypes.int4, False), (ml_dtypes.uint4, False), (ml_dtypes.uint4, True), (np.int8, True)],
)
def test_dequantised_blocks_stay_narrow(dtype: Any, has_zeros: bool, tmp_path: Path) -> None:
    m = Model(tmp_path, dtype)
    zeros = m.integers(3, 71) if has_zeros else None
    weights = m.op(
        "DequantizeLinear", m.integers(96, 71), m.floats(3, 71), zeros, axis=0, block_size=32
    )
    assert has(m.check(m.op("MatMul", m.input(m.floats(4, 96)), weights), 1e-5), "weight_only")


def test_blocks_across_the_channels(tmp_path: Path) -> None:
    m = Model(tmp_path, ml_dtypes.uint4)
    weights = m.op(
        "DequantizeLinear", m.integers(9, 40), m.floats(9, 3), m.integers(9, 3), block_size=16
    )
    m.check(m.op("MatMul", m.input(m.floats(4, 9)), weights), 1e-5)


def test_an_embedding_dequantises_only_its_rows(tmp_path: Path) -> None:
    m = Model(tmp_path)
    table = m.op("DequantizeLinear", m.integers(30, 16), *m.coding())
    assert has(m.check(m.op("Gather", table, m.input(ints(3, -1, 0)))), "convert")


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("dtype", "bits", "gather_axis", "quantize_axis"),
    [
        (np.uint8, 4, 0, 1),
        (np.uint8, 8, 0, 1),
        (ml_dtypes.int4, 4, 0, 1),
        (ml_dtypes.uint4, 4, 1, 0),
        (ml_dtypes.int4, 4, 0, 0),
    ],
)
def test_gather_block_quantized(
    dtype: Any, bits: int, gather_axis: int, quantize_axis: int, has_zeros: bool, tmp_path: Path
) -> None:
    m = Model(tmp_path, dtype)
    per_byte = 8 // bits if dtype == np.uint8 else 1
    rows, columns = (48, 3) if quantize_axis else (3, 48)
    zeros = m.integers(rows, -(-columns // per_byte)) if has_zeros else None
    indices = m.input(ints(0, 47, -2, 17, 48, 5).reshape(2, 3))
    m.check(
        m.op(
            "GatherBlockQuantized",
            m.integers(48, 48 // per_byte),
            indices,
            m.floats(rows, columns),
            zeros,
            bits=bits,
            block_size=16,
            gather_axis=gather_axis,
            quantize_axis=quantize_axis,
        )
    )


WRONG: dict[str, Callable[[Model, str], Any]] = {
    "does not hold": lambda m, x: m.op(
        "MatMulNBits", x, m.integers(4, 1, 15), m.floats(4), K=32, N=4, block_size=32
    ),
    "has 3 elements, not 4": lambda m, x: m.op(
        "MatMulNBits", x, m.integers(4, 1, 16), m.floats(3), K=32, N=4, block_size=32
    ),
    "a width of 3 bits is not supported": lambda m, x: m.op(
        "MatMulNBits", x, m.integers(4, 1, 12), m.floats(4), K=32, N=4, block_size=32, bits=3
    ),
    "block_size is 0": lambda m, x: m.op(
        "MatMulNBits", x, m.integers(4, 1, 16), m.floats(4), K=32, N=4, block_size=0
    ),
    "do not suit": lambda m, x: m.op("QuantizeLinear", x, m.scales(5)),
    "no entry for each 8": lambda m, x: m.op("QuantizeLinear", x, m.scales(2, 3), block_size=8),
    "is not float32": lambda m, x: m.op("DequantizeLinear", x, *m.coding()),
}


@pytest.mark.parametrize("message", WRONG)
def test_what_is_wrong_is_named(message: str, tmp_path: Path) -> None:
    m = Model(tmp_path)
    result = npu("plan", m.save(WRONG[message](m, m.input(m.floats(2, 32)))), "--backend", "cpu")
    assert result.returncode and message in result.stderr, result.stderr
