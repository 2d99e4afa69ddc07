# SPDX-License-Identifier: MIT
"""Resizes, state, and interpreters side by side."""

import ctypes
import gc
import json
import multiprocessing
import platform
import resource
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import networks as nets
import numpy as np
import pytest
from case import load_generators
from graph import Options, Tensor, constant, ints
from runtime import check, run
from writer import write_model

SHAPES = [(1, 8, 8, 4), (3, 40, 50, 4), (1, 2, 5, 4), (1, 8, 8, 4)]


@pytest.mark.parametrize("network", [nets.whole, nets.split])
def test_inputs_are_resized(runtime, network):
    model = write_model([network()])
    interpreter, plain = runtime.load(model), runtime.plain(model)
    for shape in SHAPES:
        check(run(interpreter, nets.floats(*shape)), run(plain, nets.floats(*shape)))
    assert set(runtime.left()) <= {"SUM"}


def mapped_bytes():
    """Touched or not."""
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def dense_layers(weights, count):
    graph, x = nets.start(1, weights.shape[1])
    for _ in range(count):
        y = graph.op("FULLY_CONNECTED", [x, weights], nets.like(x), Options("FullyConnected"))
        x = nets.past_limits(graph, y)
    return graph


def test_partitions_and_resizes_share_packed_weights(runtime):
    weights = constant(nets.floats(2048, 2048) / 2048)
    model = write_model([dense_layers(weights, 12)])
    plain = runtime.plain(model)
    inputs = [nets.floats(rows, 2048) for rows in (1, 2, 1)]
    expected = [run(plain, x) for x in inputs]
    before = mapped_bytes()
    interpreter = runtime.load(model)
    for x, outputs in zip(inputs, expected, strict=True):
        check(run(interpreter, x), outputs)
    assert len(runtime.plans()) == 3 * 12
    assert mapped_bytes() - before < 6 * weights.value.nbytes


def test_partitions_share_a_workspace(runtime):
    """Each makes a large tensor of a small one, and a small one of that."""
    graph, x = nets.start(1, 4)
    rows = 1 << 20
    for _ in range(12):
        wide = graph.op("TILE", [x, ints([rows, 1])], Tensor("float32", shape=(rows, 4)))
        options = Options("Reducer", keep_dims=True)
        x = nets.past_limits(
            graph, graph.op("REDUCE_MAX", [wide, ints([0])], nets.like(x), options)
        )
    model, value = write_model([graph]), graph.inputs[0].value
    expected = run(runtime.plain(model), value)
    before = mapped_bytes()
    interpreter = runtime.load(model)
    check(run(interpreter, value), expected)
    assert mapped_bytes() - before < 6 * rows * value.nbytes


def test_the_arena_moves_under_a_plan_that_stays(runtime):
    graph = nets.whole()
    other = graph.input(nets.floats(1, 2))
    nets.past_limits(graph, other)
    model = write_model([graph])
    interpreter, plain = runtime.load(model), runtime.plain(model)
    addresses = set()
    for length in (2, 1 << 20, 1 << 22):
        inputs = nets.floats(1, 8, 8, 4) * length, nets.floats(1, length)
        check(run(interpreter, *inputs), run(plain, *inputs))
        addresses.add(interpreter.tensor(0)().ctypes.data)
    assert len(addresses) > 1
    assert len(runtime.plans()) == 1


def test_a_shape_that_does_not_fit_is_an_error_and_the_next_one_works(runtime):
    model = write_model([nets.whole()])
    interpreter = runtime.load(model)
    with pytest.raises(RuntimeError, match="libnpu delegate: CONV_2D"):
        run(interpreter, nets.floats(1, 8, 8, 5))
    x = nets.floats(2, 8, 8, 4)
    check(run(interpreter, x), run(runtime.plain(model), x))


def test_an_empty_batch_gives_empty_outputs(runtime):
    model = write_model([nets.whole()])
    interpreter, plain = runtime.load(model), runtime.plain(model)
    for shape in (
        (0, 8, 8, 4),
        (2, 8, 8, 4),
        (0, 3, 5, 4),
        (0, 3, 5, 4),
        (2, 0, 0, 4),
        (1, 8, 8, 4),
    ):
        x = nets.floats(*shape)
        check(run(interpreter, x), run(plain, x) if x.size else [x])


def test_an_empty_batch_is_not_taken_to_empty_what_sums_over_it(runtime):
    graph, x = nets.start(1, 8, 8, 4)
    graph.op("SUM", [nets.conv(graph, x), ints([0])], Tensor("float32"), Options("Reducer"))
    with pytest.raises(RuntimeError, match="an input is empty, and 't.*' is not"):
        run(runtime.load(write_model([graph])), nets.floats(0, 8, 8, 4))


@pytest.mark.parametrize("keeps_dims", [False, True])
def test_a_dense_layer_over_an_empty_sequence(runtime, keeps_dims):
    """Beside an output that is not empty."""
    graph, x = nets.start(1, 2, 4)
    options = Options("FullyConnected", keep_num_dims=keeps_dims)
    graph.op("FULLY_CONNECTED", [x, constant(nets.floats(3, 4))], Tensor("float32"), options)
    other = graph.input(nets.floats(2))
    nets.add(graph, other, other)
    model = write_model([graph])
    interpreter, plain = runtime.load(model), runtime.plain(model)
    for length in (0, 5, 0):
        inputs = nets.floats(1, length, 4), other.value
        check(run(interpreter, *inputs), run(plain, *inputs))
    assert not runtime.left()


@contextmanager
def flush_to_zero() -> Iterator[None]:
    """As LiteRT's C++ Invoke() does. The word of fenv_t is MXCSR or FPCR."""
    word, bits = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}[platform.machine()]
    libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(environment)
    environment[word] |= bits
    libm.fesetenv(environment)
    try:
        yield
    finally:
        environment[word] &= ~bits
        libm.fesetenv(environment)


@pytest.mark.parametrize("threads", [1, 3])
def test_subnormal_numbers_stay_though_the_caller_flushes_them(runtime, threads):
    graph, x = nets.start(1 << 18)
    graph.op("MUL", [x, x], nets.like(x), Options("Mul"))
    interpreter = runtime.load(write_model([graph]), runtime.delegate(threads=threads))
    with flush_to_zero():
        (squares,) = run(interpreter, np.full(x.shape, 2.0**-70, "float32"))
    assert (squares == np.float32(2.0**-140)).all()


@pytest.mark.parametrize("is_doubled", [False, True])
def test_the_delegate_is_applied_after_tensors_are_allocated(runtime, is_doubled):
    """LiteRT has then decided that SCATTER_ND reads its shape while it is prepared."""
    graph, x = nets.start(1, 4)
    shape = graph.op("SHAPE", [x], Tensor("int32", shape=(2,)), Options("Shape", out_type=2))
    if is_doubled:
        shape = nets.add(graph, shape, shape)
    graph.op("SCATTER_ND", [ints([[0, 1]]), graph.input(nets.floats(1)), shape], nets.like(x))
    nets.add(graph, x, x)
    model, delegate = write_model([graph]), runtime.delegate()
    interpreter, plain = runtime.plain(model), runtime.plain(model)
    interpreter._interpreter.ModifyGraphWithDelegate(delegate._get_native_delegate_pointer())
    interpreter.allocate_tensors()
    for rows in (1, 3, 2):
        inputs = nets.floats(rows, 4), nets.floats(1)
        check(run(interpreter, *inputs), run(plain, *inputs))
    assert any("ADD" in plan for plan in runtime.plans())


def shrinking_conv(graph, x):
    return nets.conv(graph, x, padding=nets.VALID)


def crop(graph, x):
    bounds = ints([0, 1, 1, 0]), ints([0, 0, 0, 0]), ints([1, 1, 1, 1])
    return graph.op(
        "STRIDED_SLICE", [x, *bounds], nets.like(x), Options("StridedSlice", end_mask=15)
    )


@pytest.mark.parametrize("first", [shrinking_conv, crop])
def test_open_dimensions_need_not_make_sense_until_they_are_given(runtime, first):
    graph, x = nets.start(1, 1, 1, 4)
    shrinking_conv(graph, first(graph, x))

    def open_them(schema, model):
        for tensor in model.subgraphs[0].tensors:
            if not tensor.buffer:
                tensor.shapeSignature = [-1, -1, -1, 4]

    model = runtime.edited(write_model([graph]), open_them)
    interpreter, x = runtime.load(model), nets.floats(2, 9, 7, 4)
    assert not runtime.left()
    with pytest.raises(RuntimeError, match="libnpu delegate: CONV_2D"):
        interpreter.invoke()
    graph.inputs[0].shape = x.shape
    check(run(interpreter, x), run(runtime.plain(write_model([graph])), x))


def test_a_failed_run_is_an_error_and_the_next_one_works(runtime):
    graph, x = nets.start(4)
    graph.op("GATHER", [x, graph.input(np.array([0], "int32"))], Tensor("float32"))
    interpreter = runtime.load(write_model([graph]))
    with pytest.raises(RuntimeError, match="libnpu delegate: GATHER"):
        run(interpreter, x.value, ints([4]).value)
    check(run(interpreter, x.value, ints([3]).value), [x.value[3:]])


def test_state_is_kept_and_reset_as_litert_does_it(runtime):
    key = "UNIDIRECTIONAL_SEQUENCE_LSTM", "float32"
    case = next(g for g in load_generators() if (g.name, g.dtype) == key).case(0)
    model, x = write_model(case.subgraphs), case.inputs[0].value
    interpreter, plain = runtime.load(model), runtime.plain(model)
    outputs = []
    for resets in (False, False, True, False):
        if resets:
            interpreter.reset_all_variables()
            plain.reset_all_variables()
        outputs += run(interpreter, x)
        check(outputs[-1:], run(plain, x))
    assert not runtime.left()
    assert not np.array_equal(outputs[0], outputs[1])
    np.testing.assert_array_equal(outputs[:2], outputs[2:])


def test_threads_share_a_delegate(runtime):
    model, delegate = write_model([nets.split()]), runtime.delegate(threads=2)
    inputs = [nets.floats(*shape) for shape in SHAPES]
    expected = [run(runtime.plain(model), x) for x in inputs]

    def work(first):
        interpreter = runtime.load(model, delegate)
        for step in range(first, first + 40):
            which = step // 5 % len(inputs)
            check(run(interpreter, inputs[which]), expected[which])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(0, 40, 5)))
    assert {tuple(plan) for plan in runtime.plans()} == {("CONV_2D",), ("CONV_2D", "ADD")}


def test_a_forked_child_runs_and_ends_without_the_threads(runtime):
    x = nets.floats(1, 64, 64, 4)
    interpreters = [runtime.load(write_model([nets.whole()]), runtime.delegate(threads=2))]
    expected = run(interpreters[0], x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: check(run(interpreters.pop(), x), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_an_interpreter_outlives_its_delegate(runtime):
    """Python's interpreter keeps the caller's list, and a collector finalises in any order."""
    model, x = write_model([nets.whole()]), nets.floats(2, 8, 8, 4)
    delegates = [runtime.delegate(profile=runtime.folder / "profile")]
    interpreter = runtime.module.Interpreter(model_content=model, experimental_delegates=delegates)
    delegates.clear()
    check(run(interpreter, x), run(runtime.plain(model), x))
    del interpreter
    assert json.loads((runtime.folder / "profile").read_text())[-1]["name"] == "inference"


def heap_in_use():
    class Figures(ctypes.Structure):
        _fields_ = (("words", ctypes.c_size_t * 10),)

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Figures
    gc.collect()
    words = mallinfo2().words
    return words[4] + words[7]  # hblkhd and uordblks


def test_nothing_leaks(runtime):
    model, rounds = write_model([nets.split()]), 100

    def use_it():
        for _ in range(rounds):
            interpreter = runtime.load(model, runtime.delegate(threads=2))
            with pytest.raises(RuntimeError):
                run(interpreter, nets.floats(1, 8, 8, 5))
            for batch in (0, 2):
                run(interpreter, nets.floats(batch, 8, 8, 4))
            with pytest.raises(ValueError):
                runtime.delegate(profile="missing/profile")
        return heap_in_use()

    # Caches and tables grow now and then, and a leak every time.
    assert min(np.diff([use_it() for _ in range(4)])) < 32 * rounds
