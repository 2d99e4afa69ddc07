# SPDX-License-Identifier: MIT
"""Convolutions, matrix products and pools."""

import math
from functools import partial

import numpy as np
import tflite
from case import DYNAMIC_RANGE_TOLERANCE, REAL, Case, generator
from graph import SUB_BYTE_BITS, Options, Quant, Tensor, constant, ints, weights_of

SAME, VALID = tflite.Padding.SAME, tflite.Padding.VALID

# "dynamic" is a float input with int8 weights. A suffix names narrower weights.
DYNAMIC = ("dynamic", "dynamic+int4", "dynamic+int2")
WEIGHTED = (*REAL, *DYNAMIC, "int8+int4")


def activation(case):
    return case.pick(0, 0, 1, 2, 3)


def span_of(tensor):
    """About the largest real value."""
    if not tensor.quant:
        return 4
    return tensor.quant.scale * 2 ** (8 * np.dtype(tensor.dtype).itemsize - 1)


class Layer:
    """An input, weights, bias and output whose scales suit sums of depth products."""

    def __init__(self, case, dtype, depth, source=None):
        self.case = case
        dtype, _, self.sub_byte = dtype.partition("+")
        self.is_dynamic = dtype == "dynamic"
        self.dtype = "float32" if self.is_dynamic else dtype
        self.span = 4 if self.dtype == "float32" else case.scale(0.5, 8)
        self.gain = case.scale(0.5, 2) / math.sqrt(depth)
        self.quant = case.quant(self.dtype, self.span)
        if source:
            self.span, self.quant = span_of(source), source.quant
        self.bias_type = case.pick("int64", "int64", "int32") if dtype == "int16" else "int32"
        self.bias_scale = None
        self.options = {"fused_activation_function": activation(case)}
        if self.is_dynamic:
            # The tolerance is a share of the largest output, which a clamp would shrink.
            case.tolerance = DYNAMIC_RANGE_TOLERANCE
            self.options = {"fused_activation_function": case.pick(0, 1)}

    def input(self, shape):
        return self.case.data(self.dtype, shape, self.quant)

    def weights(self, shape, axis, per_channel=0.6, zero=0):
        case = self.case
        if self.dtype == "float32" and not self.is_dynamic:
            return constant(case.values("float32", shape, -self.gain, self.gain))
        scale = np.float32(
            self.gain / (2 ** (SUB_BYTE_BITS[self.sub_byte] - 1) if self.sub_byte else 127)
        )
        if self.dtype == "uint8":
            quant = Quant(scale, case.pick(128, case.between(96, 160), case.between(0, 255)))
        elif case.chance(per_channel):
            quant = Quant(scale * case.values("float32", [shape[axis]], 0.3, 1.5), 0, axis)
        else:
            quant = Quant(scale, zero)
        if self.quant:
            self.bias_scale = np.float32(self.quant.scale) * quant.scale
        dtype = self.sub_byte or ("uint8" if self.dtype == "uint8" else "int8")
        return weights_of(dtype, case.values(dtype, shape), quant)

    def bias(self, channels, optional=False):
        if optional and self.case.chance(0.3):
            return None
        # Leaning one way, so that an output of a few elements is not all rounding error.
        real = self.case.values("float32", [channels], -0.25, 0.5) * self.span
        if not self.quant:
            return constant(real + np.float32(2 * self.is_dynamic))
        return constant((real / self.bias_scale).astype(self.bias_type), Quant(self.bias_scale))

    def output(self, dtype=None):
        dtype = dtype or self.dtype
        span = self.span * self.case.pick(1, 1, 2, 4, self.case.scale(0.002, 30))
        return Tensor(dtype, self.case.quant(dtype, span))

    def declare_bias_type(self):
        if self.dtype == "int16" and (self.bias_type == "int32" or self.case.chance()):
            self.options["quantized_bias_type"] = getattr(tflite.TensorType, self.bias_type.upper())

    def channels(self, most=70):
        return self.case.length(most) + 7 * self.is_dynamic


class Window:
    """A filter and an image in which it fits, with the options that say so."""

    def __init__(self, case, axes="hw", dilates=True, sizes=(1, 2, 3, 3, 3, 4, 5, 7), spare=14):
        padding = case.pick(SAME, VALID)
        self.options = {"padding": padding}
        self.filter, self.image = [], []
        is_square = case.chance(0.6)
        for axis in axes:
            if not (is_square and self.filter):
                size, stride = case.pick(*sizes), case.pick(1, 1, 1, 2, 2, 3)
                dilation = case.pick(1, 1, 1, 2, 3) if dilates else 1
            self.options[f"stride_{axis}"] = stride
            if dilates:
                self.options[f"dilation_{axis}_factor"] = dilation
            self.filter.append(size)
            self.image.append(case.length(spare) + (size - 1) * dilation * (padding == VALID))


def batches(case):
    return case.pick(1, 1, 1, 2, 3)


def convolve(case, dtype, window, groups):
    inputs = case.length(70 // groups)
    layer = Layer(case, dtype, inputs * math.prod(window.filter))
    outputs = layer.channels(70 // groups) * groups
    x = layer.input((batches(case), *window.image, inputs * groups))
    weights = layer.weights((outputs, *window.filter, inputs), 0)
    layer.declare_bias_type()
    options = Options("Conv2D", **window.options, **layer.options)
    case.op("CONV_2D", [x, weights, layer.bias(outputs)], layer.output(), options)


@generator("CONV_2D", WEIGHTED, 3)
def convolution(case, dtype):
    convolve(case, dtype, Window(case, spare=10), case.pick(1, 1, 1, 1, 2, 3))


@generator("pointwise", REAL, 2)
def pointwise(case, dtype):
    convolve(case, dtype, Window(case, sizes=[1], spare=20), 1)


@generator("DEPTHWISE_CONV_2D", WEIGHTED, 3)
def depthwise(case, dtype):
    window = Window(case)
    layer = Layer(case, dtype, math.prod(window.filter))
    layer.bias_type = "int64" if dtype == "int16" else "int32"
    multiplier = case.pick(1, 1, 1, 1, 2, 3, case.between(31, 33))
    inputs = layer.channels(140 // multiplier)
    x = layer.input((batches(case), *window.image, inputs))
    shape = (1, *window.filter, inputs * multiplier)
    weights = layer.weights(shape, 3)
    options = {**window.options, **layer.options, "depth_multiplier": multiplier}
    operands = [x, weights, layer.bias(shape[3])]
    case.op("DEPTHWISE_CONV_2D", operands, layer.output(), Options("DepthwiseConv2D", **options))


@generator("TRANSPOSE_CONV", WEIGHTED, 2)
def transposed(case, dtype):
    window = Window(case, dilates=False, spare=12)
    strides = window.options["stride_h"], window.options["stride_w"]
    lost = [(size - 1) * (window.options["padding"] == VALID) for size in window.filter]
    image = [-(-(n - k) // s) for n, k, s in zip(window.image, lost, strides, strict=True)]
    inputs = case.length(40)
    layer = Layer(case, dtype, inputs * math.prod(window.filter))
    outputs = layer.channels(40)
    x = layer.input((batches(case), *image, inputs))
    weights = layer.weights((outputs, *window.filter, inputs), 0)
    operands = [ints([x.shape[0], *window.image, outputs]), weights, x, layer.bias(outputs, True)]
    layer.declare_bias_type()
    options = Options("TransposeConv", **window.options, **layer.options)
    case.op("TRANSPOSE_CONV", operands, layer.output(), options)


@generator("CONV_3D", ("float32",), 2)
def convolution_3d(case, dtype):
    window = Window(case, "dhw", sizes=(1, 2, 3), spare=5)
    inputs, outputs = case.length(20), case.length(20)
    layer = Layer(case, dtype, inputs * math.prod(window.filter))
    x = layer.input((batches(case), *window.image, inputs))
    operands = [x, layer.weights((*window.filter, inputs, outputs), 4), layer.bias(outputs, True)]
    options = Options("Conv3D", **window.options, **layer.options)
    case.op("CONV_3D", operands, layer.output(), options)


@generator("CONV_3D_TRANSPOSE", ("float32",), 4)
def transposed_3d(case, dtype):
    window = Window(case, "dhw", sizes=(1, 2, 3), spare=6)
    inputs, outputs = case.length(40), case.length(20)
    layer, count = Layer(case, dtype, inputs), batches(case)
    volume = []
    for axis, length, size in zip("dhw", window.image, window.filter, strict=True):
        reach = (size - 1) * window.options[f"dilation_{axis}_factor"]
        starts = length - reach * (window.options["padding"] == VALID)
        volume.append(math.ceil(starts / window.options[f"stride_{axis}"]))
    operands = [
        ints([count, *window.image, outputs]),
        layer.weights((*window.filter, outputs, inputs), 3),
        layer.input((count, *volume, inputs)),
        layer.bias(outputs, True),
    ]
    options = Options("Conv3D", **window.options, **layer.options)
    case.op("CONV_3D_TRANSPOSE", operands, layer.output(), options)


def zero_of_weights(case, dtype):
    return case.pick(0, 0, case.between(-128, 127)) if dtype == "int8" else 0


@generator("FULLY_CONNECTED", WEIGHTED, 3)
def dense(case, dtype):
    depth = case.length(300)
    layer = Layer(case, dtype, depth)
    outputs = layer.channels()
    keeps_rank = case.chance(0.3)
    shape = (*case.shape(0, 4, 24), depth)
    x = layer.input(shape if keeps_rank or case.chance(0.8) else shape[::-1])
    weights = layer.weights((outputs, depth), 0, 0.4, zero_of_weights(case, dtype))
    if not layer.is_dynamic and not layer.sub_byte and case.chance(0.1):
        weights = case.input(weights.value, weights.quant)
    layer.declare_bias_type()
    options = Options(
        "FullyConnected",
        keep_num_dims=keeps_rank,
        asymmetric_quantize_inputs=case.chance(),
        **layer.options,
    )
    if dtype == "uint8" and case.chance(0.1):
        operands, output = [x, weights, layer.bias(outputs)], layer.output("int16")
    else:
        operands, output = [x, weights, layer.bias(outputs, True)], layer.output()
    case.op("FULLY_CONNECTED", operands, output, options)


def block_weights(case, dtype, shape, length, gain):
    blocks = (*shape[:-1], -(-shape[-1] // length))
    scales = case.values("float32", blocks, -gain, gain) / 2 ** (SUB_BYTE_BITS.get(dtype, 8) - 1)
    quant = Quant(scales.astype(case.pick("float16", "float16", "float32")), block_length=length)
    return weights_of(dtype, case.values(dtype, shape), quant)


@generator("blockwise", DYNAMIC, 3)
def dense_in_blocks(case, dtype):
    length = case.pick(32, 32, 64, 128, 256, case.between(1, 40))
    depth = length * case.between(1, 5) - case.pick(0, 0, 0, case.between(0, length - 1))
    layer = Layer(case, dtype, depth)
    outputs = layer.channels()
    x = layer.input((case.length(), depth))
    weights = block_weights(case, layer.sub_byte or "int8", (outputs, depth), length, layer.gain)
    options = Options("FullyConnected", **layer.options)
    case.op("FULLY_CONNECTED", [x, weights, layer.bias(outputs, True)], layer.output(), options)


@generator("FULLY_CONNECTED_BY_INT16", ("int16",), 2)
def dense_by_int16(case, dtype):
    case.asks_litert = True
    depth, outputs = case.length(), case.length()
    layer = Layer(case, dtype, depth)
    x = layer.input((case.length(5), depth))
    weights = case.operand(case.values(dtype, (outputs, depth)), case.quant(dtype, layer.gain))
    layer.bias_type, layer.bias_scale = "int64", np.float32(x.quant.scale * weights.quant.scale)
    options = Options("FullyConnected", **layer.options)
    case.op("FULLY_CONNECTED", [x, weights, layer.bias(outputs)], layer.output(), options)


def broadcasting(case, shape):
    """A shape that broadcasts to the given one."""
    kept = shape[case.pick(0, 0, case.between(0, len(shape))) :]
    return tuple(case.pick(1, dim, dim) for dim in kept)


@generator("BATCH_MATMUL", ("float32", "int8", "int16", *DYNAMIC), 3)
def batch_matmul(case, dtype):
    stack, depth = case.shape(0, 3, 12), case.length()
    layer = Layer(case, dtype, depth)
    adj_x, adj_y = case.chance(0.3), case.chance()
    left, right = (layer.channels(30), depth), (depth, layer.channels(40))
    x = layer.input(broadcasting(case, stack) + (left[::-1] if adj_x else left))
    shape = broadcasting(case, stack) + (right[::-1] if adj_y else right)
    if dtype == "int16":
        y = case.data(dtype, shape, case.quant(dtype, layer.gain))
    else:
        y = layer.weights(shape, 0, 0, zero_of_weights(case, dtype))
        y = y if layer.is_dynamic else case.operand(y.value, y.quant)
    output = Tensor("int32") if dtype == "int8" and case.chance(0.1) else layer.output()
    options = Options(
        "BatchMatMul", adj_x=adj_x, adj_y=adj_y, asymmetric_quantize_inputs=case.chance()
    )
    case.op("BATCH_MATMUL", [x, y], output, options)
    if adj_x and x.shape[2:] and y.shape[-3:-2] == (1,):
        # The reference merges this batch axis into the rows, as if x were not transposed.
        case.stand_in = plain = Case(case.name)
        rows = plain.input(x.value.swapaxes(-1, -2), x.quant)
        plain.inputs += case.inputs[1:]
        options = Options("BatchMatMul", **{**options.fields, "adj_x": False})
        plain.op("BATCH_MATMUL", [rows, y], output, options)


@generator("BATCH_MATMUL_BY_INT8", ("int16",), 4)
def batch_matmul_by_int8(case, dtype):
    case.asks_litert = True
    stack, depth = case.shape(0, 2, 6), case.pick(case.length(), case.length(), 600, 1100)
    layer, adj_y = Layer(case, dtype, depth), case.chance()
    x = layer.input((*stack, layer.channels(10), depth))
    right = (depth, layer.channels(40))
    y = layer.weights(broadcasting(case, stack) + (right[::-1] if adj_y else right), 0, 0)
    y = y if case.chance(0.8) else case.input(y.value, y.quant)
    case.op("BATCH_MATMUL", [x, y], layer.output(), Options("BatchMatMul", adj_y=adj_y))


def pool(name, case, dtype):
    window = Window(case, dilates=False, sizes=(1, 2, 2, 3, 3, case.between(4, 18)))
    x = case.data(dtype, (batches(case), *window.image, case.length()))
    options = Options(
        "Pool2D",
        filter_height=window.filter[0],
        filter_width=window.filter[1],
        fused_activation_function=activation(case),
        **window.options,
    )
    case.op(name, [x], Tensor(dtype, x.quant), options)


generator("AVERAGE_POOL_2D", REAL, 2)(partial(pool, "AVERAGE_POOL_2D"))
generator("MAX_POOL_2D", REAL, 2)(partial(pool, "MAX_POOL_2D"))
generator("L2_POOL_2D", ("float32",))(partial(pool, "L2_POOL_2D"))
