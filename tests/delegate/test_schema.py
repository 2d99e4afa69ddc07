# SPDX-License-Identifier: MIT
"""What the newest LiteRT adds to the schema is known to the reader and the delegate."""

import re

import networks as nets
import pytest
from cases import ROOT
from flatbuffers import flexbuffers
from graph import Options, Tensor, constant
from library import Library, NpuError
from writer import write_model

LIBRARY = Library(ROOT / "build/lib/libnpu.so")
OPERATORS = re.findall(
    r"^\| `([A-Z_\d]+)`(?!.*Not in TFLite)", (ROOT / "Documentation/operators.md").read_text(), re.M
)


@pytest.fixture(autouse=True)
def only_litert(runtime):
    if runtime.name != "litert":
        pytest.skip("TensorFlow's schema is older")


def complaint(model):
    try:
        LIBRARY.run(model, [nets.floats(1, 4)], 1, "cpu", 1)
    except NpuError as error:
        return str(error)
    return ""


def dense():
    graph, x = nets.start(1, 4)
    inputs = [x, constant(nets.floats(4, 4))]
    graph.op("FULLY_CONNECTED", inputs, Tensor("float32"), Options("FullyConnected"))
    return write_model([graph])


def test_a_quantisation_spec_is_refused_by_name(runtime):
    def add_spec(schema, model):
        model.subgraphs[0].operators[0].builtinOptions.quantSpec = list(flexbuffers.Dumps({}))

    model = runtime.edited(dense(), add_spec)
    assert "FULLY_CONNECTED with quant_spec" in complaint(model)
    with pytest.raises((RuntimeError, ValueError), match="left to LiteRT: its option quant_spec"):
        runtime.load(model, runtime.delegate(strict=True))


def test_an_external_buffer_is_refused_by_name(runtime):
    def move_out(schema, model):
        weights = model.subgraphs[0].tensors[1]
        weights.buffer, weights.externalBuffer = 0, 1

    assert "external_buffer" in complaint(runtime.edited(dense(), move_out))


@pytest.mark.parametrize("name", OPERATORS)
def test_the_versions_are_litert_s(runtime, name):
    def model_of(version):
        graph, x = nets.start(1, 4)
        graph.op(name, [x], nets.like(x), version=version)
        return write_model([graph])

    def litert_has(version):
        def drop_operator(schema, model):
            model.subgraphs[0].operators = []

        try:
            runtime.module.Interpreter(
                model_content=runtime.edited(model_of(version), drop_operator)
            )
        except ValueError:
            return False
        return True

    newest = max(filter(litert_has, range(1, 25)))
    assert "version" not in complaint(model_of(newest))
    assert f"{name} version {newest + 1}" in complaint(model_of(newest + 1))
