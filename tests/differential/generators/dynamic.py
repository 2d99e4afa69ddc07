# SPDX-License-Identifier: MIT
"""Shapes that depend on the data."""

from functools import partial

import numpy as np
import tflite
from case import MOVABLE, NUMBER, generator
from generators.control import counted, is_less, parameters, plus, twin
from graph import Options, Tensor, constant, ints, known


def sparse(case, dtype, shape):
    values = case.values(dtype, shape)
    values[case.numpy.random(shape) < case.pick(0, 0.3, 0.9, 1)] = 0
    return values


def repeating(case, dtype):
    return case.numpy.choice(case.values(dtype, [case.length()]), case.length(300))


def add_unique(case, x, index_type="int32"):
    options = Options("Unique", idx_out_type=getattr(tflite.TensorType, index_type.upper()))
    results = [Tensor(x.dtype, x.quant, (1,)), Tensor(index_type, shape=x.shape)]
    return case.op("UNIQUE", [x], results, options)


def joined(graph, x, y):
    return graph.op("CONCATENATION", [x, y], twin(x), Options("Concatenation"))


@generator("WHERE", [dtype for dtype in MOVABLE if dtype != "int16"], 2)
def where(case, dtype):
    x = case.operand(sparse(case, dtype, case.shape(elements=500)), case.quant(dtype))
    case.op("WHERE", [x], known(np.argwhere(x.value)))


@generator("UNIQUE", NUMBER, 2)
def unique(case, dtype):
    x = case.operand(repeating(case, dtype), case.quant(dtype))
    add_unique(case, x, case.pick("int32", "int64"))


@generator("TOPK_V2_WITH_COMPUTED_K", ("float32", "int8"), 2)
def top_k(case, dtype):
    x = case.data(dtype, case.shape(1, 3, 500))
    k = plus(case, case.input(np.int32(case.between(0, x.shape[-1] - 1))), ints(1))
    case.op("TOPK_V2", [x, k], [Tensor(dtype, x.quant, x.shape), Tensor("int32", shape=x.shape)])


def suppression(case, dtype, name):
    """Corners on a coarse grid give empty and equal boxes, and rounded scores give ties."""
    count, is_soft = case.length(), name.endswith("V5")
    boxes = case.values(dtype, (count, 4), 0, 1).round(case.pick(1, 6))
    scores = case.values(dtype, (count,), -0.2, 1).round(case.pick(1, 6))
    limits = [case.pick(0, 0.3, 0.5, 1), case.pick(-np.inf, 0, 0.4)]
    limits += [case.pick(0, 0.1, 0.5)] * is_soft
    inputs = [case.input(boxes), case.input(scores), case.operand(np.int32(case.between(0, 40)))]
    inputs += [case.operand(np.float32(limit)) for limit in limits]
    case.op(name, inputs, [Tensor("int32"), *[Tensor(dtype)] * is_soft, Tensor("int32")])


for version in ("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"):
    generator(version, ("float32",), 8)(partial(suppression, name=version))


@generator("boolean_mask", ("float32", "int8", "int32"), 2)
def boolean_mask(case, dtype):
    """Operators after a dynamic one, the second time with a shape that depends on the first."""
    x = case.data(dtype, case.shape(1, 1))
    mask = sparse(case, "bool", x.shape)
    mask[0] = True
    found = case.op("WHERE", [case.input(mask)], Tensor("int64", shape=(1, 1)))
    kept = case.op("GATHER_ND", [x, found], Tensor(dtype, x.quant, (1,)))
    case.keep(joined(case, kept, x))
    if case.chance():
        joined(case, add_unique(case, kept)[0], kept)
    case.runs = 2


@generator("shape_from_input", ("float32", "int8"), 6)
def shape_from_input(case, dtype):
    x = case.data(dtype, case.shape(1, 3, 200))
    rank = len(x.shape)
    name, operands = case.pick(
        ("RESHAPE", [[-1, *x.shape[:0:-1]]]),
        ("TILE", [case.values("int32", [rank], 1, 3)]),
        ("PAD", [case.values("int32", [rank, 2], 0, 3)]),
        ("TRANSPOSE", [case.numpy.permutation(rank)]),
        ("SLICE", [[0] * rank, [case.between(1, n) for n in x.shape]]),
        ("BROADCAST_TO", [[case.between(1, 3), *x.shape]]),
    )
    inputs = [x, *(case.input(np.array(operand, "int32")) for operand in operands)]
    version = 2 if name == "BROADCAST_TO" else 1
    y = case.op(name, inputs, Tensor(dtype, x.quant), version=version)
    if case.chance():
        joined(case, y, y)
    case.runs = 2


@generator("growing_loop", ("float32", "int8", "int32"), 3)
def growing_loop(case, dtype):
    x = case.data(dtype, case.shape(1, 3, 50))
    variables = [case.input(np.int32(case.between(0, 2))), x]
    body_number, body = case.subgraph()
    count, so_far = parameters(body, variables)
    more = case.pick(so_far, constant(case.values(dtype, x.shape), x.quant))
    body.keep(plus(body, count, ints(1)), joined(body, so_far, more))
    options = counted(case, variables, case.between(0, 5), body_number)
    _, grown = case.op("WHILE", variables, [twin(v) for v in variables], options)
    if case.chance():
        joined(case, grown, x)
    case.runs = 2


@generator("uneven_branches", ("float32", "int8"), 2)
def uneven_branches(case, dtype):
    x, numbers = case.data(dtype, case.shape(1, 3, 50)), []
    for copies in (2, 3):
        number, branch = case.subgraph()
        branch.op(
            "CONCATENATION", parameters(branch, [x]) * copies, twin(x), Options("Concatenation")
        )
        numbers.append(number)
    flag = is_less(case, case.input(np.int32(case.between(0, 1))), 1)
    options = Options("If", then_subgraph_index=numbers[0], else_subgraph_index=numbers[1])
    case.op("IF", [flag, x], twin(x), options)
