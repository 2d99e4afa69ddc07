# SPDX-License-Identifier: MIT
"""Sparse weights, and look-ups with sparse ids."""

import math
from dataclasses import replace

import numpy as np
from case import Case, generator
from generators.filters import Layer
from graph import Options, Sparsity, Tensor, constant, ints


def compress(case, value, blocks):
    """Stores the value in a random order, with blocks of these lengths for some of its axes."""
    rank, block_map = value.ndim, sorted(blocks)
    lengths = [blocks.get(axis, 1) for axis in range(rank)]
    split = value.reshape(
        [n for dim, b in zip(value.shape, lengths, strict=True) for n in (dim // b, b)]
    )
    order = case.random.sample(range(rank), rank)
    order += case.random.sample(range(rank, rank + len(blocks)), len(blocks))
    axes = [2 * axis if axis < rank else 2 * block_map[axis - rank] + 1 for axis in order]
    nodes = np.moveaxis(split, axes, range(len(axes)))[np.newaxis]
    levels = []
    for depth in range(len(order)):
        length = nodes.shape[1]
        is_kept = nodes.reshape(len(nodes), length, -1).any(-1)
        if depth < rank and case.chance(0.6):
            numbers = np.cumsum([0, *is_kept.sum(1)]), is_kept.nonzero()[1]
            levels.append([narrowed(case, part) for part in numbers])
        else:
            is_kept[:] = True
            levels.append(length)
        nodes = nodes[is_kept]
    return Sparsity(order, block_map, levels, nodes.ravel())


def narrowed(case, numbers):
    types = [name for name in ("uint8", "uint16", "int32") if numbers.max() <= np.iinfo(name).max]
    return numbers.astype(case.pick(*types))


def pruned(case, tensor):
    """The constant with most of its blocks zero, stored as a sparse one."""
    shape = tensor.shape
    blocks = {}
    for axis in case.random.sample(range(len(shape)), case.between(0, min(2, len(shape)))):
        blocks[axis] = case.pick(*(n for n in (1, 2, 3, 4, 16) if shape[axis] % n == 0))
    is_kept = case.numpy.random([n // blocks.get(axis, 1) for axis, n in enumerate(shape)]) < 0.3
    for axis, length in blocks.items():
        is_kept = is_kept.repeat(length, axis)
    value = np.where(is_kept, tensor.value, 0).astype(tensor.dtype)
    value.flat[0] = 1
    return replace(tensor, value=value, sparsity=compress(case, value, blocks))


def densified(case, tensor):
    return case.op("DENSIFY", [pruned(case, tensor)], Tensor(tensor.dtype, tensor.quant))


@generator("DENSIFY", ("float32", "float16", "int8"), 4)
def densify(case, dtype):
    shape = [n * case.pick(1, 2, 3, 4) for n in case.shape(1, 4, 100)]
    dense = densified(case, constant(case.values(dtype, shape), case.quant(dtype)))
    if dtype != "float32":
        dense = case.op("DEQUANTIZE", [dense], Tensor("float32"))
    case.op("ADD", [case.data("float32", shape), dense], Tensor("float32"))


@generator("SPARSE_CONV_2D", ("float32", "float16"))
def sparse_convolution(case, dtype):
    inputs, outputs = 4 * case.length(10), 4 * case.length(10)
    weights = densified(case, constant(case.values(dtype, (outputs, 1, 1, inputs))))
    if dtype == "float16":
        weights = case.op("DEQUANTIZE", [weights], Tensor("float32"))
    x, bias = case.data("float32", (1, 5, 6, inputs)), constant(case.values("float32", [outputs]))
    options = Options("Conv2D", stride_w=1, stride_h=1)
    case.op("CONV_2D", [x, weights, bias], Tensor("float32"), options)


@generator("SPARSE_FULLY_CONNECTED", ("float32", "int8", "dynamic"), 2)
def sparse_dense(case, dtype):
    depth, outputs = 16 * case.length(8), 4 * case.between(2, 10)
    layer = Layer(case, dtype, depth)
    x, weights = layer.input((case.length(5), depth)), layer.weights((outputs, depth), 0, 0)
    weights = pruned(case, weights)
    options = Options("FullyConnected", **layer.options)
    case.op("FULLY_CONNECTED", [x, weights, layer.bias(outputs)], layer.output(), options)
    # The reference has a kernel for only a few layouts.
    case.stand_in = Case(case.name)
    case.stand_in.inputs = case.inputs
    op = case.operators[0]
    case.stand_in.operators = [
        replace(op, inputs=[replace(t, sparsity=None) if t is weights else t for t in op.inputs])
    ]


@generator("EMBEDDING_LOOKUP_SPARSE", ("float32",), 4)
def sparse_lookup(case, dtype):
    table, shape = case.data(dtype, case.shape(2, 3, 500)), case.shape(1, 3, 40)
    count = case.between(1, math.prod(shape))
    places = sorted(case.random.sample(range(math.prod(shape)), count))
    inputs = [
        case.operand(case.values("int32", [count], 0, table.shape[0] - 1)),
        case.operand(np.stack(np.unravel_index(places, shape), -1).astype("int32")),
        case.pick(ints, ints, case.input)(np.array(shape, "int32")),
        case.operand(case.values(dtype, [count], 0.5, 2)),
        table,
    ]
    options = Options("EmbeddingLookupSparse", combiner=case.between(0, 2))
    case.op("EMBEDDING_LOOKUP_SPARSE", inputs, Tensor(dtype), options)
