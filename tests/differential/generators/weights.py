# SPDX-License-Identifier: MIT
"""Quantised constants that are looked up or dequantised, which is exact on every back end."""

from case import FLOAT_TOLERANCE, generator
from generators.filters import (
    batch_matmul,
    block_weights,
    convolution,
    dense,
    dense_in_blocks,
    depthwise,
    transposed,
)
from generators.lstm import lstm, rnn
from graph import SUB_BYTE_BITS, Quant, Tensor, constant, real_values, weights_of

SIGNED = ("int8", *SUB_BYTE_BITS)


def scaled_weights(case, dtype, shape, axis, is_symmetric):
    """With one scale, one for each index of the axis, or blocks."""
    if dtype != "uint8" and case.chance(0.3):
        return block_weights(case, dtype, shape, case.pick(32, case.between(1, 40)), 1)
    pairs = [case.pick(1, shape[axis])]
    zero = 0 if is_symmetric else case.values(dtype, pairs)
    quant = Quant(case.values("float32", pairs, 0.01, 1), zero, axis)
    return weights_of(dtype, case.values(dtype, shape), quant)


def with_values(dtype, value, quant=None):
    return Tensor(dtype, quant, value.shape, value)


@generator("EMBEDDING_LOOKUP", ("float32", "float16", "uint8", *SIGNED), 3)
def embedding(case, dtype):
    shape = case.shape(2, 3)
    ids = case.input(case.values("int32", [case.length()], 0, shape[0] - 1))
    if dtype.startswith("float"):
        table = constant(case.values(dtype, shape))
    else:
        table = scaled_weights(case, dtype, shape, 0, True)
    signed = constant(table.value.view("int8"), table.quant) if dtype == "uint8" else table
    rows = with_values("float32", real_values(signed)[ids.value])
    case.op("EMBEDDING_LOOKUP", [ids, table], rows)
    # It takes float16 for int8, and starts every row at a whole byte.
    is_aligned = table.value[0].size * SUB_BYTE_BITS.get(dtype, 8) % 8 == 0
    case.reference_is_wrong = dtype == "float16" or not is_aligned or case.needs_litert()


@generator("EMBEDDING_LOOKUP_AS_STORED", ("int8", "int16", "int32"))
def embedding_as_stored(case, dtype):
    case.asks_litert = True
    table = case.operand(case.values(dtype, case.shape(2, 3)), case.quant(dtype))
    ids = case.input(case.values("int32", [case.length()], 0, table.shape[0] - 1))
    case.op("EMBEDDING_LOOKUP", [ids, table], Tensor(dtype, table.quant))


@generator("signed_bytes_as_uint8", ("dynamic",), 4)
def signed_bytes_as_uint8(case, dtype):
    """As the first converters stored the weights of float layers."""
    case.pick(convolution, dense, rnn, lstm)(case, dtype)
    for op in case.operators:
        for tensor in op.inputs:
            if tensor and tensor.is_constant and tensor.dtype == "int8":
                tensor.dtype = "uint8"


@generator("dequantized", SIGNED, 3)
def dequantized(case, dtype):
    shape = case.shape(1, 4)
    weights = scaled_weights(case, dtype, shape, case.between(0, len(shape) - 1), case.chance())
    reals = case.op("DEQUANTIZE", [weights], Tensor("float32", shape=shape))
    x = case.data("float32", shape)
    case.op("MAXIMUM", [x, reals], with_values("float32", x.value.clip(real_values(weights))))
    case.reference_is_wrong = case.needs_litert()


@generator("weight_only", SIGNED, 6)
def weight_only(case, dtype):
    build = case.pick(convolution, depthwise, transposed, dense, dense_in_blocks, batch_matmul)
    build(case, "dynamic" if dtype == "int8" else f"dynamic+{dtype}")
    case.stand_in = (case.stand_in or case).exact()
    case.tolerance = FLOAT_TOLERANCE
    layer = case.operators.pop()
    operands = list(layer.inputs)
    operands[1] = case.op("DEQUANTIZE", [operands[1]], Tensor("float32", shape=operands[1].shape))
    case.op(layer.name, operands, layer.outputs, layer.options)
