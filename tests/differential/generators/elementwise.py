# SPDX-License-Identifier: MIT
"""Elementwise functions of one and two inputs, and conversions."""

from functools import partial

import numpy as np
from case import EIGHT_BIT, MOVABLE, NUMBER, QUANTIZED, REAL, generator
from generators.filters import activation, broadcasting, span_of
from graph import Options, Quant, Tensor, known

FLOAT = ("float32",)
SIGNED_REAL = ("float32", "int8", "int16")
SIGNED = ("float32", "int8", "int16", "int32", "int64")


def register(name, dtypes, build, *arguments, weight=1):
    generator(name, dtypes, weight)(partial(build, name, *arguments))


def result_for(case, x, span=None):
    """The input's quantisation, or one for about that span, by default the input's."""
    if not x.quant or (not span and case.chance(0.3)):
        return Tensor(x.dtype, x.quant)
    return Tensor(x.dtype, case.quant(x.dtype, (span or span_of(x)) * case.scale(0.2, 4)))


def plain(name, case, dtype):
    x = case.data(dtype, case.shape(0))
    options = {
        "LEAKY_RELU": Options("LeakyRelu", alpha=case.pick(0, 0.1, 0.2, -0.5, case.scale(0.01, 3))),
        "GELU": Options("Gelu", approximate=case.chance()),
    }
    case.op(name, [x], result_for(case, x), options.get(name))


for _name in ("RELU", "RELU6", "LEAKY_RELU"):
    register(_name, REAL, plain)
for _name in ("RELU_0_TO_1", "RELU_N1_TO_1", "GELU"):
    register(_name, ("float32", *EIGHT_BIT), plain)
for _name in ("SQUARE", "SIN", "COS"):
    register(_name, FLOAT, plain)
register("ABS", (*SIGNED_REAL, "int32"), plain)
register("NEG", ("float32", "int32", "int64"), plain)
register("LOGICAL_NOT", ("bool",), plain)
register("ELU", ("float32", "int8"), plain)
register("HARD_SWISH", ("float32", *EIGHT_BIT), plain, weight=2)


def clamp_int16(name, low, case, dtype):
    steps = 2 ** case.between(10, 14)
    x = case.data(dtype, case.shape(0), Quant(1 / steps))
    case.op(name, [x], known(np.clip(x.value, low * steps, steps), x.quant))


register("RELU_0_TO_1", ("int16",), clamp_int16, 0)
register("RELU_N1_TO_1", ("int16",), clamp_int16, -1)


def rounding(name, case, dtype):
    halves = case.values("int32", case.shape(0), -40, 40) / case.pick(2, 4, 7)
    case.op(name, [case.input(halves.astype(dtype))], Tensor(dtype))


for _name in ("CEIL", "FLOOR", "ROUND"):
    register(_name, FLOAT, rounding)


def of_positive(name, span, case, dtype):
    quant = case.quant(dtype)
    low = quant.zero if quant else 0
    if name == "LOG" and quant and case.chance(0.3):
        low = None
    x = case.input(case.values(dtype, case.shape(0), low), quant)
    case.op(name, [x], result_for(case, x, span))


register("SQRT", FLOAT, of_positive, 2)
register("RSQRT", SIGNED_REAL, of_positive, 4)
register("LOG", SIGNED_REAL, of_positive, 4)


@generator("EXP", SIGNED_REAL)
def exponential(case, dtype):
    # The reference's table goes wrong where a result is beyond 2^31 steps.
    x = case.data(dtype, case.shape(0), case.quant(dtype, case.scale(0.25, 6)))
    case.op("EXP", [x], result_for(case, x, 8))


def sigmoid(name, case, dtype):
    quant, result = case.quant(dtype), None
    if dtype == "int16":
        near = 2.0 ** case.between(-13, -10) * case.pick(1, 1, 1.0005)
        quant, result = case.pick(quant, Quant(near)), Quant(2.0**-15)
    elif quant:
        lowest = int(np.iinfo(dtype).min)
        result = Quant(1 / 128, lowest + 128) if name == "TANH" else Quant(1 / 256, lowest)
    case.op(name, [case.data(dtype, case.shape(0), quant)], Tensor(dtype, result))


register("LOGISTIC", REAL, sigmoid, weight=2)
register("TANH", REAL, sigmoid, weight=2)


def two_shapes(case, max_rank):
    shape = case.shape(0, max_rank)
    others = [shape, shape[-1:], (), broadcasting(case, shape)]
    pair = [case.pick(shape, shape, broadcasting(case, shape)), case.pick(shape, *others)]
    case.random.shuffle(pair)
    return pair


def two_operands(case, dtype, max_rank=6, bound=None, quantized=True):
    """An input and an input or constant, with integers within the bound."""
    bounds = (-bound, bound) if bound and dtype in ("int32", "int64") else ()
    first, second = (case.values(dtype, shape, *bounds) for shape in two_shapes(case, max_rank))
    quants = [case.quant(dtype) if quantized else None for _ in range(2)]
    return case.input(first, quants[0]), case.operand(second, case.pick(*quants, quants[1]))


def add_or_subtract(name, case, dtype):
    a, b = two_operands(case, dtype, bound=2 ** (8 * np.dtype(dtype).itemsize - 3))
    result = result_for(case, a, a.quant and case.pick(1, 1, 0.02) * (span_of(a) + span_of(b)))
    options = {"fused_activation_function": activation(case), "pot_scale_int16": case.chance()}
    case.op(name, [a, b], result, Options(name.title(), **options))


register("ADD", NUMBER, add_or_subtract, weight=3)
register("SUB", NUMBER, add_or_subtract, weight=2)


@generator("power_of_two_sum", ("int16",))
def power_of_two_sum(case, dtype):
    shape, coarse = case.shape(0, 5), Quant(2.0 ** case.between(-15, -8))
    quants = [coarse, Quant(coarse.scale / 2 ** case.between(0, 6))]
    case.random.shuffle(quants)
    name = case.pick("ADD", "SUB")
    options = Options(name.title(), fused_activation_function=activation(case))
    case.op(name, [case.data(dtype, shape, q) for q in quants], Tensor(dtype, coarse), options)


@generator("plain_int16", ("int16",))
def plain_int16(case, dtype):
    name = case.pick("ADD", "MUL", "ABS")
    operands = [case.input(case.values(dtype, s, -180, 180)) for s in two_shapes(case, 6)]
    if name == "ABS":
        case.inputs.pop()
        case.op(name, operands[:1], Tensor(dtype))
    else:
        options = Options(name.title(), fused_activation_function=activation(case))
        case.op(name, operands, Tensor(dtype), options)


def product(name, case, dtype):
    a, b = two_operands(case, dtype, 6 if name == "MUL" else 4, 20000)
    span = a.quant and span_of(a) * span_of(b)
    options = Options("Mul", fused_activation_function=activation(case))
    case.op(name, [a, b], result_for(case, a, span), options if name == "MUL" else None)


register("MUL", NUMBER, product, weight=3)
register("SQUARED_DIFFERENCE", ("float32", "int8", "int32"), product, weight=2)


def parametric_relu(name, case, dtype):
    x = case.data(dtype, case.shape(1, 4))
    shape = case.pick(x.shape[-1:], broadcasting(case, x.shape))
    narrow = "int8" if dtype == "int16" else dtype
    slopes = case.operand(case.values(narrow, shape), case.quant(narrow, case.scale(0.1, 2)))
    case.op(name, [x, slopes], result_for(case, x))


register("PRELU", ("float32", *EIGHT_BIT), parametric_relu, weight=2)


def without_zeros(case, tensor):
    """The reference also refuses a stored 0, whatever the zero point."""
    zero = tensor.quant.zero if tensor.quant else 0
    stand_in = 2 if zero == 1 else 1
    tensor.value[(tensor.value == zero) | (tensor.value == 0)] = stand_in


def settle_small_quotients(a, b, result, outputs):
    """The reference's last shift is undefined past 31 bits, where the quotient rounds to zero."""
    x, y = (t.value.astype(int) - t.quant.zero for t in (a, b))
    x = x * np.sign(y)
    room = 31 - np.frexp(np.where(x < 0, ~x, x))[1]
    scales = [np.float32(t.quant.scale) for t in (a, b, result)]
    shift = room + np.frexp(abs(y))[1] - 1 - np.frexp(scales[0] / (scales[1] * scales[2]))[1]
    outputs[0][shift > 31] = result.quant.zero


@generator("DIV", ("float32", "int32", "uint8"), 2)
def divide(case, dtype):
    a, b = two_operands(case, dtype, 5, case.pick(20, 2**30))
    without_zeros(case, b)
    result = result_for(case, a, a.quant and 4 * span_of(a) / span_of(b))
    case.op("DIV", [a, b], result, Options("Div", fused_activation_function=activation(case)))
    if a.quant:
        case.settle = partial(settle_small_quotients, a, b, result)


def modelled(name, model, case, dtype):
    """NumPy stands in at the ranks and types that the reference lacks."""
    a, b = two_operands(case, dtype, case.pick(4, 6), case.pick(20, 2**30), quantized=False)
    if name.startswith("FLOOR"):
        without_zeros(case, b)
    if name == "POW":
        low, high = (0.1, 4) if dtype == "float32" else (-7, 7)
        a.value[...] = case.values(dtype, a.shape, low, high)
        b.value[...] = case.values(dtype, b.shape, -high if dtype == "float32" else 0, high)
    if name in ("MAXIMUM", "MINIMUM"):
        a.quant = b.quant = case.quant(dtype)
    with np.errstate(over="ignore"):
        case.op(name, [a, b], known(model(a.value, b.value), a.quant))


register("FLOOR_DIV", SIGNED, modelled, np.floor_divide)
register("FLOOR_MOD", SIGNED, modelled, np.mod)
register("POW", ("float32", "int32"), modelled, np.power)
register("MAXIMUM", NUMBER, modelled, np.maximum)
register("MINIMUM", NUMBER, modelled, np.minimum)
register("LOGICAL_AND", ("bool",), modelled, np.logical_and)
register("LOGICAL_OR", ("bool",), modelled, np.logical_or)


def compare(name, model, case, dtype):
    if dtype in EIGHT_BIT:
        case.op(name, two_operands(case, dtype, 4), Tensor("bool"))
        return
    few = case.values(dtype, [4])
    a, b = (case.input(case.numpy.choice(few, s)) for s in two_shapes(case, case.pick(4, 6)))
    case.op(name, [a, b], known(model(a.value, b.value)))


register("EQUAL", MOVABLE, compare, np.equal)
register("NOT_EQUAL", MOVABLE, compare, np.not_equal)
register("LESS", NUMBER, compare, np.less)
register("LESS_EQUAL", NUMBER, compare, np.less_equal)
register("GREATER", NUMBER, compare, np.greater)
register("GREATER_EQUAL", NUMBER, compare, np.greater_equal)


def maybe_per_axis(case, dtype, shape):
    if not shape or case.chance(0.7):
        return case.quant(dtype)
    axis = case.between(0, len(shape) - 1)
    quants = [case.quant(dtype) for _ in range(shape[axis])]
    return Quant([q.scale for q in quants], [q.zero for q in quants], axis)


@generator("QUANTIZE", FLOAT, 6)
def quantize(case, dtype):
    shape, target = case.shape(0), case.pick(*QUANTIZED)
    values, quant = case.values(dtype, shape), maybe_per_axis(case, target, shape)
    if case.chance(0.3):
        values = (case.values("int32", shape, -200, 200) / 2 * np.max(quant.scale)).astype(dtype)
    case.op("QUANTIZE", [case.input(values)], Tensor(target, quant, shape))


@generator("requantize", (*QUANTIZED, "int32"), 3)
def requantize(case, dtype):
    targets = {"int16": ("int8", "int16", "int32"), "int32": ("int8", "int16")}
    target = case.pick(*targets.get(dtype, EIGHT_BIT))
    wide = Quant(case.scale(1e-6, 1e-4))
    bounds = (-(2**20), 2**20) if dtype == "int32" else ()
    x = case.input(case.values(dtype, case.shape(0), *bounds), case.quant(dtype) or wide)
    quant = case.quant(target) or wide
    if dtype in EIGHT_BIT and case.chance(0.3):
        quant = Quant(x.quant.scale, x.quant.zero + int(np.iinfo(target).min - np.iinfo(dtype).min))
    case.op("QUANTIZE", [x], Tensor(target, quant))


@generator("DEQUANTIZE", (*QUANTIZED, "float16"))
def dequantize(case, dtype):
    shape = case.shape(0)
    quant = maybe_per_axis(case, dtype, shape) if dtype in EIGHT_BIT else case.quant(dtype)
    case.op("DEQUANTIZE", [case.operand(case.values(dtype, shape), quant)], Tensor("float32"))


@generator("CAST", (*MOVABLE, "float16"), 3)
def cast(case, dtype):
    bound = case.pick(2, 100, 60000)
    bounds = (-bound, bound) if dtype.startswith("float") else ()
    x = case.input(case.values(dtype, case.shape(0), *bounds))
    result = Tensor(case.pick(*MOVABLE))
    if bounds and "int" in result.dtype and (dtype == "float16" or result.dtype == "int8"):
        limits, whole = np.iinfo(result.dtype), np.trunc(x.value.astype(float))
        saturated = np.clip(whole, limits.min, limits.max)
        result = known(saturated.astype(result.dtype))
        case.reference_is_wrong = (saturated != whole).any()
    case.op("CAST", [x], result)
