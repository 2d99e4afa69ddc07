# SPDX-License-Identifier: MIT
"""What becomes of whole graphs: layout, folding, open shapes, functions and control flow."""

import numpy as np
import pytest
from texts import assert_agrees, floats, npu, run, save, workloads


def ints(*values):
    return np.array(values, np.int64)


CHANNELS = 16
CONSTANTS = {
    "w": floats(CHANNELS, CHANNELS, 3, 3) / 10,
    "line": floats(CHANNELS, CHANNELS, 3) / 10,
    "planes": floats(CHANNELS, 1, 3, 3),
    "vector": np.abs(floats(CHANNELS)) + 1,
    "column": floats(CHANNELS, 1, 1),
    "twice": np.float32([1, 1, 2, 2]),
    "pads": ints(0, 0, 1, 2, 0, 0, 2, 1),
    "rows": ints(0, 0, -1),
    "images": ints(0, 0, 6, -1),
    "groups": ints(0, 2, 8, 6, 6),
    "whole": ints(0, 16, 6, 6),
}

# Steps from a to b, and how many transposes they need themselves.
BETWEEN_CONVOLUTIONS = {
    "norm": ("n = BatchNormalization(a, vector, vector, vector, vector) b = Relu(n)", 0),
    "instance_norm": ("b = InstanceNormalization(a, vector, vector)", 0),
    "group_norm": ("b = GroupNormalization<num_groups = 4>(a, vector, vector)", 0),
    "prelu": ("b = PRelu(a, column)", 0),
    "excite": ("m = GlobalAveragePool(a) s = HardSigmoid(m) b = Mul(a, s)", 0),
    "depthwise": ("b = Conv<group = 16, pads = [1, 1, 1, 1]>(a, planes)", 0),
    "pool": ("b = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(a)", 0),
    "pad": ('b = Pad<mode = "reflect">(a, pads)', 0),
    "resize": ('b = Resize<mode = "linear">(a, , twice)', 0),
    "split": ("l, r = Split<axis = 1, num_outputs = 2>(a) b = Concat<axis = 1>(r, l)", 0),
    "softmax": ("b = Softmax<axis = 1>(a)", 0),
    "upsample": ("b = ConvTranspose<strides = [2, 2], pads = [1, 1, 0, 0]>(a, w)", 0),
    "one_axis": ("f = Reshape(a, rows) c = Conv<pads = [1, 1]>(f, line) b = Reshape(c, images)", 0),
    "channels_last": (
        "t = Transpose<perm = [0, 2, 3, 1]>(a) n = LayerNormalization(t, vector)"
        " b = Transpose<perm = [0, 3, 1, 2]>(n)",
        0,
    ),
    "shuffle": (
        "g = Reshape(a, groups) t = Transpose<perm = [0, 2, 1, 3, 4]>(g) b = Reshape(t, whole)",
        1,
    ),
}


@pytest.mark.parametrize("name", BETWEEN_CONVOLUTIONS)
def test_no_transposes_between_convolutions(tmp_path, name):
    steps, own = BETWEEN_CONVOLUTIONS[name]
    text = f"g (float[2, 16, 8, 8] x) => (y) {{ a = Conv(x, w) {steps} y = Conv(b, w) }}"
    path = save(tmp_path, text, **CONSTANTS)
    assert_agrees(path, [floats(2, 16, 8, 8)])
    found = [each for each in workloads(path, "-b", "cpu") if "transpose" in each["kernel"]]
    assert len(found) <= 2 + own


def test_batch_norm_joins_its_convolution(tmp_path):
    text = f"g (float[1, 16, 8, 8] x) => (y) {{ a = Conv(x, w) {BETWEEN_CONVOLUTIONS['norm'][0]}"
    path = save(tmp_path, text + " y = GlobalMaxPool(b) }", **CONSTANTS)
    assert not any("map" in each["kernel"] for each in workloads(path, "-b", "cpu"))


HEADS = """g (float[batch, length, 8] x, float[batch, length] mask) => (y) {
    shape = Shape(x)
    leading = Slice(shape, zero, two)
    wanted = Concat<axis = 0>(leading, two, rest)
    heads = Reshape(x, wanted)
    factors = Unsqueeze(mask, last_two)
    y = Mul(heads, factors)
}"""
HEADS_CONSTANTS = {"zero": ints(0), "two": ints(2), "rest": ints(-1), "last_two": ints(2, 3)}


@pytest.mark.parametrize("batch, length", [(1, 1), (3, 7), (2, 0)])
def test_open_dimensions_follow_the_inputs(tmp_path, batch, length):
    path = save(tmp_path, HEADS, **HEADS_CONSTANTS)
    inputs = [floats(batch, length, 8), floats(batch, length)]
    expected = inputs[0].reshape(batch, length, 2, 4) * inputs[1][..., None, None]
    np.testing.assert_array_equal(run(path, inputs)[0], expected, strict=True)


def test_shape_arithmetic_folds(tmp_path):
    path = save(tmp_path, HEADS, **HEADS_CONSTANTS)
    assert sum(each["kernel"] != "view" for each in workloads(path, "--shape=x=3x7x8")) == 1


def test_named_dimensions_go_together(tmp_path):
    path = save(tmp_path, HEADS, **HEADS_CONSTANTS)
    assert "mask float32[3,7]" in npu("plan", path, "--shape=x=3x7x8")
    assert run(path, [floats(3, 7, 8), floats(1, 1)])[0].shape == (3, 7, 2, 4)


def test_reasons_have_the_names_of_onnx(tmp_path):
    text = "g (uint8[1, 4, 4] x, uint8[2, 4, 4] w) => (y) { y = MatMulInteger(x, w) }"
    path = save(tmp_path, text)
    assert "no vector kernel" in npu("plan", path, "-b", "cpu")
    assert "MatMulInteger 'y' (operator 0)" in npu("plan", path, "-b", "cpu", "--strict", status=1)


def test_open_rank(tmp_path):
    path = save(tmp_path, "g (float[] x) => (y) { y = Shape(x) }")
    assert run(path, [floats(3, 1, 2)])[0].tolist() == [3, 1, 2]


def test_float16_weights_stay_as_they_are(tmp_path):
    text = "g (float16[N, 96] x) => (y) { p = MatMul(x, w) s = Add(p, b) y = Tanh(s) }"
    path = save(tmp_path, text, w=floats(96, 80).astype("f2") / 10, b=floats(80).astype("f2"))
    assert_agrees(path, [floats(5, 96).astype("f2")], tolerance=2e-3)


def test_functions_with_attributes(tmp_path):
    text = """g (float[4] x) => (y, z) { y = own.Leak<slope = 0.5>(x) z = own.Twice(x, x) }
    <domain: "own", opset_import: ["": 21]>
    Leak <slope: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }
    <domain: "own", opset_import: ["": 21, "own": 1]>
    Twice (x, other, unused) => (y) { a = own.Leak(x) b = own.Leak(other) y = Add(a, b) }"""
    outputs = run(save(tmp_path, text), [np.float32([-4, -8, 0, 1])])
    assert [each.tolist() for each in outputs] == [[-2, -4, 0, 1], [-2, -4, 0, 2]]


@pytest.mark.parametrize("backend", ["cpu", "ref"])
def test_extremes_of_infinities(tmp_path, backend):
    text = (
        "g (float[2, 40] x) => (a, b) { a = ReduceMax(x, last) n = Neg(x) b = ReduceMin(n, last) }"
    )
    rows = np.float32([[-np.inf], [np.finfo("f4").min]])
    outputs = run(save(tmp_path, text, last=ints(1)), [rows.repeat(40, 1)], "-b", backend)
    np.testing.assert_array_equal(outputs, [rows, -rows])


def test_noise(tmp_path):
    text = """g (float[4000] x) => (fresh, seeded) {
        fresh = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
        seeded = RandomUniformLike<low = 1.0, high = 5.0, seed = 7.0>(x)
    }"""
    path = save(tmp_path, text)
    (fresh, seeded), again = (run(path, [floats(4000)]) for _ in range(2))
    assert abs(fresh.mean() - 3) < 0.3 and abs(fresh.std() - 2) < 0.3
    assert 1 <= seeded.min() < 1.1 and 4.9 < seeded.max() <= 5
    assert (fresh != again[0]).any() and (seeded == again[1]).all()
    assert "agree" in npu("verify", path, "-b", "cpu")


CONTROL = {
    "branches_differ": """y = If(go) <
        then_branch = t () => (float[?, ?] a) { a = Concat<axis = 0>(x, x) },
        else_branch = e () => (float[?, ?] b) { b = Neg(x) }>""",
    "loop_gathers": """last, y = Loop(count, go, x) <
        body = b (int64 i, bool on, float[?, ?] v) => (bool more, float[?, ?] next, float[?] row) {
            next = Add(v, x)
            more = Less(i, three)
            row = Gather(next, i)
        }>""",
    "loop_in_loop": """y = Loop(count, go, x) <
        body = b (int64 i, bool on, float[?, ?] v) => (bool more, float[?, ?] next) {
            more = Identity(on)
            next = Loop(i, on, v) <
                body = c (int64 k, bool on2, float[?, ?] u) => (bool more2, float[?, ?] sum) {
                    more2 = Identity(on2)
                    sum = Add(u, x)
                }>
        }>""",
    "scan": """last, y = Scan(start, x) <
        num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
        scan_output_axes = [-1],
        body = b (float[5] state, float[5] column) => (float[5] next, float[5] shown) {
            next = Add(state, column)
            shown = Tanh(next)
        }>""",
}


@pytest.mark.parametrize("name", CONTROL)
@pytest.mark.parametrize("count, go", [(2, True), (5, True), (3, False)])
def test_control_flow(tmp_path, name, count, go):
    text = f"g (float[5, N] x, int64 count, bool go) => (y) {{ {CONTROL[name]} }}"
    path = save(tmp_path, text, three=np.int64(3), start=floats(5))
    assert_agrees(path, [floats(5, 3), np.array(count), np.array(go)])


def list_loop(steps, start="SequenceEmpty()"):
    """As PyTorch writes a list that a loop appends to, and repeat_interleave()."""
    return f"""g (float[5, N] x, int64[5] sizes, int64 count, bool go) => (y) {{
        rows = SplitToSequence(x)
        counts = SplitToSequence(sizes)
        start = {start}
        all = Loop(count, go, start) <body = b (int64 i, bool on, seq(float[?, ?]) list)
                => (bool more, seq(float[?, ?]) next) {{
            more = Identity(on)
            row = SequenceAt(rows, i)
            {steps}
        }}>
        y = ConcatFromSequence<axis = 0>(all)
    }}"""


LIST_STEPS = {
    "one": "next = SequenceInsert(list, row)",
    "two": "half = SequenceInsert(list, x) minus = Neg(row) next = SequenceInsert(half, minus)",
    "repeated": """times = SequenceAt(counts, i) shape = Concat<axis = 0>(times, one)
        copies = Expand(row, shape) next = SequenceInsert(list, copies)""",
    "nested": """next = Loop(i, on, list) <body = c (int64 k, bool on2, seq(float[?, ?]) inner)
                => (bool more2, seq(float[?, ?]) longer) {
            more2 = Identity(on2)
            other = SequenceAt(rows, k)
            sum = Add(row, other)
            longer = SequenceInsert(inner, sum)
        }>""",
}


@pytest.mark.parametrize("name", LIST_STEPS)
@pytest.mark.parametrize(
    "count, start",
    [(5, "SequenceEmpty()"), (2, "SequenceConstruct(x)"), (0, "SequenceConstruct(x)")],
)
def test_a_loop_appends_to_a_sequence(tmp_path, name, count, start):
    path = save(tmp_path, list_loop(LIST_STEPS[name], start), one=ints(1))
    assert_agrees(path, [floats(5, 3), ints(2, 0, 1, 3, 1), np.array(count), np.array(True)])


@pytest.mark.parametrize(
    "steps",
    [
        "next = SequenceInsert(list, row, zero)",
        "next = SequenceConstruct(row)",
        "first = SequenceAt(list, zero) next = SequenceInsert(list, first)",
    ],
)
def test_a_loop_only_appends_to_a_sequence(tmp_path, steps):
    path = save(tmp_path, list_loop(steps, "SequenceConstruct(x)"), zero=np.int64(0))
    with pytest.raises(AssertionError, match="does more to a sequence than append"):
        run(path, [floats(5, 3), ints(1, 1, 1, 1, 1), np.array(2), np.array(True)])


@pytest.mark.parametrize("go", [True, False])
def test_a_branch_reads_a_sequence(tmp_path, go):
    text = """g (float[5, N] x, bool go) => (y) {
        rows = SplitToSequence(x)
        y = If(go) <
            then_branch = t () => (float[?, ?] a) { a = SequenceAt(rows, three) },
            else_branch = e () => (float[?, ?] b) { b = ConcatFromSequence<axis = 1>(rows) }>
    }"""
    assert_agrees(save(tmp_path, text, three=np.int64(3)), [floats(5, 3), np.array(go)])


def test_deformed_convolution_of_no_images(tmp_path):
    text = (
        "g (float[N, 16, 5, 5] x, float[N, 18, 3, 3] moves) => (y) { y = DeformConv(x, w, moves) }"
    )
    path = save(tmp_path, text, **CONSTANTS)
    assert run(path, [floats(0, 16, 5, 5), floats(0, 18, 3, 3)])[0].shape == (0, 16, 3, 3)


def test_a_failed_plan_names_the_open_dimensions(tmp_path):
    text = "g (float[2, depth] x, float[3] fixed) => (y) { y = MatMul(x, fixed) }"
    path = save(tmp_path, text)
    assert npu("plan", path, status=1).endswith("--shape NAME=DIMS gives their sizes: 'x' [2,?]\n")
    assert "open" not in npu("plan", path, "--shape=x=2x4", status=1)


def test_nodes_out_of_order(tmp_path):
    """As ONNX Runtime's converter to float16 leaves its casts."""
    text = """g (float[3] x, bool go) => (y) {
        y = If(go) <
            then_branch = t () => (float[3] a) { a = Add(late, sum) late = Neg(x) },
            else_branch = e () => (float[3] b) { b = Abs(x) }>
        sum = Add(left, right)
        left = Exp(both)
        right = Sin(both)
        both = Tanh(x)
    }"""
    x = floats(3)
    (y,) = run(save(tmp_path, text), [x, np.array(True)])
    np.testing.assert_allclose(y, np.exp(np.tanh(x)) + np.sin(np.tanh(x)) - x, atol=1e-5)


def test_a_long_chain_in_reverse(tmp_path):
    steps = " ".join(f"t{i} = Add(t{i + 1}, t5000)" for i in range(5000))
    path = save(tmp_path, f"g (float[1] t5000) => (t0) {{ {steps} }}")
    assert run(path, [np.float32([1])])[0] == 5001


def test_a_cycle(tmp_path):
    path = save(tmp_path, "g (float[3] x) => (y) { y = Add(x, a) a = Neg(b) b = Neg(y) }")
    assert "'y' is read before anything writes it" in npu("plan", path, status=1)


@pytest.mark.parametrize(
    "step",
    [
        'FusedConv<activation = "Relu">(x, w)',
        'FusedConv<activation = "Clip", activation_params = [-0.5, 2.0]>(x, w, vector)',
        'FusedConv<activation = "HardSigmoid", activation_params = [0.3, 0.4]>(x, w, vector)',
        'FusedConv<activation = "Tanh", pads = [1, 1, 1, 1]>(x, w, vector, x)',
        'FusedGemm<activation = "LeakyRelu", activation_alpha = 0.3, transB = 1>(m, m)',
        'FusedGemm<activation = "Sigmoid", alpha = 0.5, transA = 1>(m, m, vector)',
    ],
)
def test_layers_that_onnx_runtime_has_fused(tmp_path, step):
    text = f"g (float[2, 16, 8, 8] x, float[3, 16] m) => (y) {{ y = com.microsoft.{step} }}"
    assert_agrees(save(tmp_path, text, **CONSTANTS), [floats(2, 16, 8, 8), floats(3, 16)])


@pytest.mark.parametrize(
    "step, image, weights",
    [
        ("ConvTranspose<group = 1090, strides = [2], pads = [1, 0]>", (1, 1090, 9), (1090, 1, 3)),
        ("Conv<pads = [1, 1, 1, 1, 1, 1]>", (2, 8, 4, 5, 6), (16, 8, 3, 3, 3)),
        ("ConvTranspose<strides = [2, 2, 2]>", (2, 8, 4, 5, 6), (8, 4, 2, 2, 2)),
    ],
)
def test_odd_convolutions_are_one_layer_on_the_cpu(tmp_path, step, image, weights):
    path = save(
        tmp_path, f"g (float{list(image)} x) => (y) {{ y = {step}(x, w) }}", w=floats(*weights)
    )
    assert_agrees(path, [floats(*image)])
    assert sum(each["multiply_adds"] > 0 for each in workloads(path, "-b", "cpu", "--strict")) == 1


@pytest.mark.parametrize(
    "steps, is_hard_swish",
    [
        ("s = HardSigmoid<alpha = 0.16666667>(x) y = Mul(x, s)", True),
        ("a = Add(x, three) c = Clip(a, zero, six) p = Mul(x, c) y = Div(p, six)", True),
        ("s = HardSigmoid(x) y = Mul(x, s)", False),
    ],
)
def test_a_written_hard_swish_is_one_step(tmp_path, steps, is_hard_swish):
    numbers = {"zero": np.float32(0), "three": np.float32(3), "six": np.float32(6)}
    path = save(tmp_path, f"g (float[3, 50] x) => (y) {{ {steps} }}", **numbers)
    assert_agrees(path, [floats(3, 50) * 4])
    assert (len(workloads(path, "-b", "cpu")) == 1) == is_hard_swish


def test_one_piece_of_a_split_is_cut_alone(tmp_path):
    """All of them would be over the limit of a sequence."""
    text = "g (float[70000] x, int64 i) => (y) { all = SplitToSequence(x) y = SequenceAt(all, i) }"
    assert run(save(tmp_path, text), [floats(70000), np.array(-2)])[0] == floats(70000)[-2]
