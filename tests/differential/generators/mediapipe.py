# SPDX-License-Identifier: MIT
"""MediaPipe's custom operators, which the reference lacks."""

import math
import struct

import numpy as np
from case import Case, generator
from generators.filters import SAME, VALID, Layer
from graph import Options, Tensor, ints, known


def raw_options(padding, *words):
    """As LiteRT's structs have them, where a padding of 0 is unknown."""
    return struct.pack(f"<{1 + len(words)}i", padding + 1, *words)


@generator("Convolution2DTransposeBias", ("float32",), 6)
def transposed_with_bias(case, dtype):
    padding, inputs, outputs = case.pick(SAME, VALID), case.length(20), case.length(20)
    image, sizes, strides = ([case.between(1, most) for _ in "hw"] for most in (8, 4, 3))
    excess = np.subtract(sizes, strides)
    if padding == SAME:
        excess = [-case.between(0, stride - 1) for stride in strides]
    shape = (case.pick(1, 1, 2), *(np.multiply(image, strides) + excess).tolist(), outputs)
    layer = Layer(case, dtype, inputs)
    x = layer.input((shape[0], *image, inputs))
    weights, bias = layer.weights((outputs, *sizes, inputs), 0), layer.bias(outputs)
    options = raw_options(padding, strides[1], strides[0])
    case.op("Convolution2DTransposeBias", [x, weights, bias], Tensor(dtype, shape=shape), options)
    case.stand_in = Case(case.name)
    case.stand_in.inputs = case.inputs
    options = Options("TransposeConv", padding=padding, stride_h=strides[0], stride_w=strides[1])
    case.stand_in.op("TRANSPOSE_CONV", [ints(shape), weights, x, bias], Tensor(dtype), options)


def pool_options(padding, sizes, strides, activation=0):
    return raw_options(padding, *strides[::-1], *sizes[::-1], activation, 0, 0, 0, 0)


def window_starts(length, count, size, stride):
    return np.arange(count) * stride - max((count - 1) * stride + size - length, 0) // 2


@generator("MaxPoolingWithArgmax2D", ("float32",), 4)
def pool_with_places(case, dtype):
    padding, clamps = case.pick(SAME, VALID), case.chance(0.3)
    sizes, strides = ([case.between(1, 3) for _ in "hw"] for _ in range(2))
    shape = (case.pick(1, 2), *(size + case.length(8) for size in sizes), case.length(20))
    x = case.input(case.values("int8", shape, -4, 4).astype(dtype))
    starts = []
    for length, size, stride in zip(shape[1:3], sizes, strides, strict=True):
        count = math.ceil((length - (size - 1) * (padding == VALID)) / stride)
        starts.append(window_starts(length, count, size, stride) + 3)
    padded = np.pad(x.value, [(0, 0), (3, 3), (3, 3), (0, 0)], constant_values=-np.inf)
    taps = np.stack([padded[:, starts[0] + y][:, :, starts[1] + x] for y, x in np.ndindex(*sizes)])
    largest = known(taps.max(0).clip(0 if clamps else -np.inf))
    places = known(taps.argmax(0).astype(dtype) + np.float32(0.1))
    options = pool_options(padding, sizes, strides, clamps)
    case.op("MaxPoolingWithArgmax2D", [x], [largest, places], options)


@generator("MaxUnpooling2D", ("float32",), 4)
def unpool(case, dtype):
    sizes = [case.between(1, 3) for _ in "hw"]
    strides = [case.pick(size, size, case.between(1, 4)) for size in sizes]
    x = case.data(dtype, (case.pick(1, 2), case.length(6), case.length(6), case.length(20)))
    taps = case.values("int32", x.shape, -1, math.prod(sizes))
    image = np.multiply(x.shape[1:3], sizes)
    starts = list(map(window_starts, image, x.shape[1:3], sizes, strides))
    value = np.zeros((x.shape[0], *image, x.shape[3]), dtype)
    for (batch, row, column, channel), tap in np.ndenumerate(taps):
        at = np.add((starts[0][row], starts[1][column]), divmod(tap, sizes[1]))
        if 0 <= tap < math.prod(sizes) and (at >= 0).all() and (at < image).all():
            value[batch, at[0], at[1], channel] = x.value[batch, row, column, channel]
    places = case.input(taps.astype(dtype) + np.float32(0.1))
    case.op("MaxUnpooling2D", [x, places], known(value), pool_options(VALID, sizes, strides))
