# SPDX-License-Identifier: MIT
"""A composite computes what its decomposition does, in the reader and in the delegate."""

import subprocess

import networks as nets
import numpy as np
import pytest
from cases import ROOT
from flatbuffers import flexbuffers
from graph import Graph, Options, constant
from runtime import check, run
from writer import write_model

SHAPE = (2, 3)


def composite(graph, subgraph, inputs, outputs=1, name="example.anything"):
    options = Options(
        "StableHLOComposite",
        name=name,
        decomposition_subgraph_index=subgraph,
        composite_attributes=bytes(flexbuffers.Dumps({"epsilon": 1e-5})),
    )
    results = [nets.like(inputs[0]) for _ in range(outputs)]
    return graph.op("STABLEHLO_COMPOSITE", inputs, results, options)


def binary(graph, name, x, y):
    return graph.op(name, [x, y], nets.like(x), Options(name.title()))


def two_inputs():
    graph, x = nets.start(*SHAPE)
    return graph, x, graph.input(x.value[::-1] * 3)


def difference():
    graph, x, y = two_inputs()
    binary(graph, "SUB", binary(graph, "MUL", x, constant(np.float32(2))), y)
    return graph


def run_reader(tmp_path, model, inputs):
    (tmp_path / "model.tflite").write_bytes(model)
    command = [ROOT / "build/bin/npu", "run", "--backend", "cpu", tmp_path / "model.tflite"]
    for index, value in enumerate(inputs):
        np.save(tmp_path / f"input_{index}.npy", value)
        command += ["--input", tmp_path / f"input_{index}.npy"]
    command += ["--output", tmp_path / "out"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def check_both(runtime, tmp_path, model, graph, expected):
    inputs = [x.value for x in graph.inputs]
    check(run(runtime.load(model, runtime.delegate(strict=True)), *inputs), expected)
    assert len(runtime.plans()) == 1
    result = run_reader(tmp_path, model, inputs)
    assert not result.returncode, result.stderr
    check([np.load(path) for path in sorted((tmp_path / "out").iterdir())], expected)


@pytest.mark.parametrize("name", ["example.anything", "odml.rms_norm"])
def test_the_decomposition_decides_and_not_the_name(runtime, tmp_path, name):
    graph, x, y = two_inputs()
    (first,) = composite(graph, 1, [x, y], name=name)
    composite(graph, 1, [nets.add(graph, first, x), first], name=name)
    first = 2 * x.value - y.value
    model = write_model([graph, difference()])
    check_both(runtime, tmp_path, model, graph, [2 * (first + x.value) - first])


def test_operands_are_in_the_order_of_the_subgraph_s_lists(runtime, tmp_path):
    def reverse(_, model):
        model.subgraphs[1].inputs = model.subgraphs[1].inputs[::-1]
        model.subgraphs[1].outputs = model.subgraphs[1].outputs[::-1]

    body = difference()
    nets.add(body, *body.inputs)
    graph, x, y = two_inputs()
    composite(graph, 1, [x, y], outputs=2)
    model = runtime.edited(write_model([graph, body]), reverse)
    check_both(runtime, tmp_path, model, graph, [x.value + y.value, 2 * y.value - x.value])


def test_an_output_may_be_an_input_a_constant_or_another_output(runtime, tmp_path):
    body, a, b = two_inputs()
    total, fixed = nets.add(body, a, b), constant(nets.floats(*SHAPE) + 5)
    body.keep(b, total, total, fixed)
    graph, x, y = two_inputs()
    composite(graph, 1, [x, y], outputs=4)
    expected = [y.value, x.value + y.value, x.value + y.value, fixed.value]
    check_both(runtime, tmp_path, write_model([graph, body]), graph, expected)


def test_composites_nest(runtime, tmp_path):
    middle, a, b = two_inputs()
    composite(middle, 1, [b, a])
    graph, x, y = two_inputs()
    nets.add(graph, composite(graph, 2, [x, y])[0], constant(np.float32(1)))
    model = write_model([graph, difference(), middle])
    check_both(runtime, tmp_path, model, graph, [2 * y.value - x.value + 1])


def test_one_with_an_operator_that_libnpu_lacks_is_left_or_refused(runtime, tmp_path):
    body, a = nets.start(*SHAPE)
    body.keep(nets.lacking(body, nets.add(body, a, constant(np.zeros(SHAPE, "float32")))))
    body.keeps_only_these = True
    graph, x = nets.start(*SHAPE)
    composite(graph, 1, [x])
    model = write_model([graph, body])
    check(run(runtime.load(model), x.value), [x.value])
    assert "HASHTABLE_LOOKUP" in runtime.left()["STABLEHLO_COMPOSITE"]
    assert "HASHTABLE_LOOKUP" in run_reader(tmp_path, model, [x.value]).stderr


@pytest.mark.parametrize(
    ("subgraph", "message"),
    [(0, "composites call themselves"), (1, "has 0 inputs"), (2, "there is no subgraph 2")],
)
def test_the_reader_names_what_is_wrong_with_a_decomposition(tmp_path, subgraph, message):
    graph, x = nets.start(*SHAPE)
    graph.op("NEG", composite(graph, subgraph, [x]), nets.like(x))
    graph.keep(constant(np.ones(1000, "float32")))
    graph.keeps_only_these = True
    assert message in run_reader(tmp_path, write_model([graph, Graph()]), [x.value]).stderr
