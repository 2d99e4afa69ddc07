# SPDX-License-Identifier: MIT
"""What libnpu lacks is left to LiteRT, and the whole is what LiteRT computes alone."""

import networks as nets
import numpy as np
import pytest
from case import Case
from generators.indexing import region
from graph import Options, Tensor, constant, ints
from runtime import check, run
from writer import write_model


def check_against_plain(runtime, model, *inputs):
    interpreter = runtime.load(model)
    check(run(interpreter, *inputs), run(runtime.plain(model), *inputs))
    return interpreter


def check_graph(runtime, graph):
    return check_against_plain(runtime, write_model([graph]), *(x.value for x in graph.inputs))


def test_a_model_is_split_around_an_operator_in_its_middle(runtime, capfd):
    check_graph(runtime, nets.split(nets.lacking))
    assert runtime.plans() == [["CONV_2D"], ["CONV_2D", "ADD"]]
    assert runtime.left() == {"HASHTABLE_LOOKUP": "there is no operator 'HASHTABLE_LOOKUP'"}
    assert [layer["index"] for layer in runtime.report()[0]["layers"]] == [1]
    assert "HASHTABLE_LOOKUP is left to LiteRT (there is no operator" in capfd.readouterr().err


def test_nothing_need_be_claimed(runtime):
    graph, x = nets.start(2, 3)
    nets.lacking(graph, x)
    check_graph(runtime, graph)
    assert not runtime.plans()


def test_strict_names_what_would_be_left(runtime):
    with pytest.raises(
        (RuntimeError, ValueError), match=r"strict: HASHTABLE_LOOKUP 't\d+' \(operator 1\)"
    ):
        runtime.load(write_model([nets.split(nets.lacking)]), runtime.delegate(strict=True))


def test_a_type_that_libnpu_lacks_is_left(runtime):
    graph, x = nets.start(2, 3)
    z = graph.input(x.value.astype("complex128"))
    wide = graph.op("REAL", [z], Tensor("float64", shape=x.shape))
    nets.add(graph, graph.op("CAST", [wide], nets.like(x)), x)
    check_graph(runtime, graph)
    assert "complex128" in runtime.left()["REAL"]
    assert runtime.plans() == [["CAST", "ADD"]]


def test_a_shape_that_is_computed_before_a_split_is_no_constant_after_it(runtime):
    graph, x = nets.start(2, 3)
    shape = graph.op("SHAPE", [x], Tensor("int32", shape=(2,)), Options("Shape", out_type=2))
    y = graph.op("RESHAPE", [nets.lacking(graph, nets.add(graph, x, x)), shape], nets.like(x))
    nets.add(graph, y, x)
    check_graph(runtime, graph)
    assert set(runtime.left()) == {"HASHTABLE_LOOKUP", "RESHAPE"}


def test_each_of_several_operators_that_fail_on_shapes_is_found(runtime):
    graph, x = nets.start(2, 3)
    shape = graph.input(np.array([2, 3], "int32"))
    for additions in (0, 1, 5, 2, 11):
        for _ in range(additions):
            x = nets.add(graph, x, x)
        x = graph.op("RESHAPE", [x, shape], nets.like(x))
    check_graph(runtime, graph)
    assert [len(plan) for plan in runtime.plans()] == [1, 5, 2, 11]
    assert "depends on the data" in runtime.left()["RESHAPE"]


def test_the_reason_is_not_that_of_a_size_tried_for_an_open_dimension(runtime):
    graph, x = nets.start(2, 1)
    y = graph.op("ADD", [x, constant(nets.floats(2, 3))], Tensor("float32", shape=(2, 3)))
    graph.op("RESHAPE", [y, graph.input(np.array([2, 3], "int32"))], nets.like(y))

    def open_it(schema, model):
        model.subgraphs[0].tensors[0].shapeSignature = [2, -1]

    runtime.load(runtime.edited(write_model([graph]), open_it))
    assert set(runtime.left()) == {"RESHAPE"} and "on the data" in runtime.left()["RESHAPE"]


def half_weights(graph, *shape):
    half = constant(nets.floats(*shape).astype("float16"))
    return graph.op("DEQUANTIZE", [half], Tensor("float32", shape=shape), version=3)


def test_half_precision_weights_are_constants_in_every_partition(runtime):
    graph, x = nets.start(1, 8, 8, 4)
    first, second = (half_weights(graph, 4, 3, 3, 4) for _ in range(2))
    y = nets.lacking(graph, nets.conv(graph, x, first))
    nets.conv(graph, nets.conv(graph, y, second), first)
    check_graph(runtime, graph)
    assert runtime.plans() == [["CONV_2D"], ["CONV_2D", "CONV_2D"]]
    assert {row["backend"] for row in runtime.report()} == {"cpu", "litert"}


def test_a_computed_constant_reaches_litert_and_the_application(runtime):
    graph, x = nets.start(2, 3)
    shared, shown = half_weights(graph, 2, 3), half_weights(graph, 3)
    graph.keep(shown)
    nets.add(graph, nets.add(graph, nets.lacking(graph, shared), x), shared)
    nets.add(graph, x, shown)
    check_graph(runtime, graph)
    assert "makes a constant" in runtime.left()["DEQUANTIZE"]


def test_the_region_of_a_scatter_that_is_left_stays_readable(runtime):
    """LiteRT looks at the region's one operator, and must not find a delegate's there."""
    case = Case("left scatter")
    places = case.input(np.array([0, 1, 0, 1], "float32"))
    indices = case.op("WHERE", [places], Tensor("int64", shape=(1, 1)))
    options = Options(
        "StablehloScatter",
        update_window_dims=np.array([1]),
        inserted_window_dims=np.array([0]),
        scatter_dims_to_operand_dims=np.array([0]),
        index_vector_dim=1,
        update_computation_subgraph_index=region(case, "float32", "STABLEHLO_ADD"),
    )
    ones = np.ones((4, 2), "float32")
    case.op(
        "STABLEHLO_SCATTER",
        [constant(ones), indices, constant(ones[:2])],
        Tensor("float32"),
        options,
    )

    def leave_count_open(schema, model):
        model.subgraphs[0].tensors[1].shapeSignature = [-1, 1]

    interpreter = runtime.load(runtime.edited(write_model(case.subgraphs), leave_count_open))
    check(run(interpreter, places.value), [ones + places.value[:, np.newaxis]])
    assert "STABLEHLO_SCATTER" in runtime.left()


@pytest.mark.parametrize("is_stated", [False, True])
def test_a_shape_that_depends_on_the_data(runtime, is_stated):
    """A model that says so keeps those operators in LiteRT. Otherwise the plans follow."""
    graph, x = nets.start(6)
    mask = graph.op("LESS", [x, constant(np.float32(0))], Tensor("bool", shape=(6,)))
    places = graph.op("WHERE", [mask], Tensor("int64", shape=(1, 1)))
    graph.op("MUL", [places, ints(3, "int64")], nets.like(places), Options("Mul"))

    def state_it(schema, model):
        for tensor in model.subgraphs[0].tensors:
            if is_stated and list(tensor.shape) == [1, 1]:
                tensor.shapeSignature = [-1, 1]

    interpreter = runtime.load(runtime.edited(write_model([graph]), state_it))
    for negatives in (2, 5, 0, 5):
        value = np.arange(6, dtype="float32") - negatives
        check(run(interpreter, value), [3 * np.argwhere(value < 0)])
    assert ("depends on the data" in runtime.left().get("MUL", "")) == is_stated


def open_batch(schema, model):
    for tensor in model.subgraphs[0].tensors:
        if not tensor.buffer and tensor.type != schema.TensorType.INT32:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]


@pytest.mark.parametrize("selector", ["WHERE", "SLICE"])
def test_the_data_selects_rows_of_an_open_batch(runtime, selector):
    """Such as the detections of a frame, of which there may be none."""
    graph, x = nets.start(3, 8, 8, 4)
    if selector == "WHERE":
        places = graph.op("WHERE", [graph.input(np.ones(3, bool))], Tensor("int64", shape=(3, 1)))
        rows = graph.op("GATHER_ND", [x, places], nets.like(x))
    else:
        size = graph.input(np.array(x.shape, "int32"))
        rows = graph.op("SLICE", [x, ints([0, 0, 0, 0]), size], nets.like(x))
    nets.add(graph, x, x)
    nets.add(graph, rows, rows)
    interpreter = runtime.load(runtime.edited(write_model([graph]), open_batch))
    for count in (2, 0, 3):
        choice = np.arange(3) < count if selector == "WHERE" else ints([count, 8, 8, 4]).value
        check(run(interpreter, x.value, choice), [2 * x.value, 2 * x.value[:count]])
    assert runtime.plans() == [["ADD"]]


def test_sizes_that_follow_an_open_batch_do_not_depend_on_the_data(runtime):
    graph, x = nets.start(2, 3)
    shape = graph.op("SHAPE", [x], Tensor("int32", shape=(2,)), Options("Shape", out_type=2))
    y = nets.past_limits(graph, x)
    nets.add(graph, graph.op("RESHAPE", [y, shape], nets.like(x)), x)
    model = runtime.edited(write_model([graph]), open_batch)
    check_against_plain(runtime, model, nets.floats(5, 3))
    assert set(runtime.left()) == {"SUM", "RESHAPE"}


def test_the_body_of_a_loop_is_delegated(runtime):
    case = Case("loop")
    variables = [case.input(np.int32(0)), case.input(nets.floats(1, 8, 8, 4))]
    (condition_number, condition), (body_number, body) = case.subgraph(), case.subgraph()
    for graph in (condition, body):
        graph.inputs = [nets.like(x) for x in variables]
    condition.op("LESS", [condition.inputs[0], ints(3)], Tensor("bool", shape=()))
    nets.add(body, body.inputs[0], ints(1))
    nets.conv(body, nets.conv(body, body.inputs[1]))
    options = Options(
        "While", cond_subgraph_index=condition_number, body_subgraph_index=body_number
    )
    case.op("WHILE", variables, [nets.like(x) for x in variables], options)
    check_against_plain(runtime, write_model(case.subgraphs), *(x.value for x in variables))
    assert sorted(runtime.plans()) == [["ADD", "CONV_2D", "CONV_2D"], ["LESS"]]
    assert "control flow" in runtime.left()["WHILE"]


def test_each_signature_is_delegated(runtime):
    def add_signatures(schema, model):
        model.signatureDefs = []
        for number, graph in enumerate(model.subgraphs):
            signature, x, y = schema.SignatureDefT(), schema.TensorMapT(), schema.TensorMapT()
            x.name, x.tensorIndex, y.name, y.tensorIndex = "x", 0, "y", graph.outputs[0]
            signature.signatureKey, signature.subgraphIndex = f"entry{number}", number
            signature.inputs, signature.outputs = [x], [y]
            model.signatureDefs.append(signature)

    model = runtime.edited(write_model([nets.whole(), nets.split()]), add_signatures)
    interpreters = runtime.load(model), runtime.plain(model)
    for key in ("entry1", "entry0", "entry1"):
        x = nets.floats(2, 8, 8, 4)
        check(*([each.get_signature_runner(key)(x=x)["y"]] for each in interpreters))
    assert {tuple(plan) for plan in runtime.plans()} == {("CONV_2D", "ADD"), ("CONV_2D",)}


def test_a_custom_operator_is_not_taken_for_one_of_libnpu(runtime):
    graph, x = nets.start(3)
    graph.op("COPY", [x], nets.like(x), {})
    with pytest.raises(RuntimeError, match="unresolved custom op"):
        runtime.load(write_model([graph]))
    assert runtime.left() == {"COPY": "it is a custom operator"}
