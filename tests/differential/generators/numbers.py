# SPDX-License-Identifier: MIT
"""Arithmetic in every type, bits, spectra, and the elementwise operators of the newest LiteRT."""

import math
from functools import partial

import numpy as np
from case import INTEGERS, QUANTIZED, generator
from generators import elementwise
from generators.elementwise import register, two_shapes
from generators.movement import any_axis
from generators.reductions import reduce, some_axes
from graph import Options, Quant, Tensor, constant, ints, known, real_values

FLOATS = ("float32", "float64")
ADDED = ("float64", "uint16", "uint32", "uint64")
PLAIN = ("float64", *INTEGERS)


def without_reference(case, result):
    case.spare_reference()
    return known(result)


def plain_pair(case, dtype, max_rank=4):
    return [case.input(case.values(dtype, shape)) for shape in two_shapes(case, max_rank)]


def truncated_quotient(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def binary(name, model, case, dtype):
    """Over the whole of a type's range, where integers wrap."""
    a, b = plain_pair(case, dtype)
    if "DIV" in name or "MOD" in name:
        b.value[b.value == 0] = 1
    if name == "POW":
        b.value[...] = case.values("int8", b.shape, 0, 9)
    if "EQUAL" in name:
        b.value.flat[0] = a.value.flat[0]
    with np.errstate(over="ignore"):
        case.op(name, [a, b], without_reference(case, model(a.value, b.value)))


for _name, _model in {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": truncated_quotient,
    "FLOOR_DIV": np.floor_divide,
    "FLOOR_MOD": np.mod,
    "POW": np.power,
}.items():
    generator(f"plain_{_name}", PLAIN)(partial(binary, _name, _model))
for _name in (
    "MAXIMUM",
    "MINIMUM",
    "EQUAL",
    "NOT_EQUAL",
    "LESS",
    "LESS_EQUAL",
    "GREATER",
    "GREATER_EQUAL",
):
    register(_name, ADDED, binary, getattr(np, _name.lower()))
register("SQUARED_DIFFERENCE", ("float64",), binary, lambda a, b: (a - b) ** 2)
register("PRELU", ("float64",), binary, lambda a, b: np.where(a < 0, a * b, a))


def unary(name, model, case, dtype):
    x = case.data(dtype, case.shape(0))
    x.quant = None
    if name in ("SQRT", "RSQRT", "LOG"):
        x.value[...] = abs(x.value)
    with np.errstate(over="ignore"):
        case.op(name, [x], without_reference(case, np.asarray(model(x.value), dtype)))


for _name, _model in {"ABS": np.abs, "NEG": np.negative, "SIGN": np.sign}.items():
    generator(f"plain_{_name}", PLAIN)(partial(unary, _name, _model))
for _name in ("SQUARE", "SQRT", "EXP", "LOG", "SIN", "COS", "CEIL", "FLOOR", "ROUND", "TANH"):
    register(_name, ("float64",), unary, getattr(np, _name.lower()))
for _name, _model in {
    "RSQRT": lambda x: x**-0.5,
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_0_TO_1": lambda x: np.clip(x, 0, 1),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "LEAKY_RELU": lambda x: np.maximum(x, 0),
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "GELU": np.vectorize(lambda x: x / 2 * math.erfc(-x / math.sqrt(2))),
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
}.items():
    register(_name, ("float64",), unary, _model)


def reduction(name, model, case, dtype):
    low, high = {"MEAN": (0, 100), "REDUCE_PROD": (1, 2)}.get(name, (None, None))
    x = case.input(case.values(dtype, case.shape(elements=300), low, high))
    case.spare_reference()
    reduce(case, name, x, some_axes(case, len(x.shape)), model=model)


for _name, _model in {"SUM": np.sum, "MEAN": np.mean, "REDUCE_PROD": np.prod}.items():
    generator(f"plain_{_name}", PLAIN)(partial(reduction, _name, _model))
register("REDUCE_MAX", ADDED, reduction, np.max)
register("REDUCE_MIN", ADDED, reduction, np.min)


def logical_reduction(name, usual, case, dtype):
    x = case.input((case.values("float32", case.shape(), 0, 1) < 0.1) ^ usual)
    reduce(case, name, x, some_axes(case, len(x.shape)))


for _name in ("SUM", "REDUCE_MAX", "REDUCE_PROD", "REDUCE_MIN"):
    register(_name, ("bool",), logical_reduction, _name in ("REDUCE_PROD", "REDUCE_MIN"))


def with_ties(case, dtype, shape):
    few = case.values(dtype, [9])
    few[0] = 0
    case.spare_reference()
    return case.input(case.numpy.choice(few, shape))


@generator("along_an_axis", PLAIN)
def along_an_axis(case, dtype):
    x = with_ties(case, dtype, case.shape(1, 3, 300))
    axis = any_axis(case, len(x.shape))
    case.op("CUMSUM", [x, ints(axis)], known(np.cumsum(x.value, axis, dtype)), Options("Cumsum"))
    for name, model in (("ArgMax", np.argmax), ("ArgMin", np.argmin)):
        result = known(model(x.value, axis).astype("int32"))
        case.op(f"ARG_{name[3:].upper()}", [x, ints(axis)], result, Options(name, output_type=2))
    order = np.argsort(-x.value if dtype == "float64" else ~x.value, kind="stable")[..., :1]
    results = [known(np.take_along_axis(x.value, order, -1)), known(order.astype("int32"))]
    case.op("TOPK_V2", [x, ints(1)], results)


@generator("found", PLAIN)
def found(case, dtype):
    x = with_ties(case, dtype, [case.length()])
    values = list(dict.fromkeys(x.value.tolist()))
    places = np.array([values.index(value) for value in x.value.tolist()], "int32")
    results = [known(np.array(values, dtype)), known(places)]
    case.op("UNIQUE", [x], results, Options("Unique", idx_out_type=2))
    case.op("WHERE", [x], known(np.argwhere(x.value)))


@generator("plain_RANGE", PLAIN)
def plain_range(case, dtype):
    delta, count = case.between(1, 5), case.between(1, 20)
    start = 0.5 if dtype == "float64" else np.iinfo(dtype).max - 110
    operands = [ints(value, dtype) for value in (start, start + delta * count, delta)]
    result = np.array([start + delta * step for step in range(count)], dtype)
    case.keep(case.input(np.float32(0)))
    case.op("RANGE", operands, without_reference(case, result))


def of_litert(build, case, dtype):
    case.asks_litert = True
    build(case, dtype)


def from_litert(name, dtypes, build):
    generator(f"litert_{name}", dtypes)(partial(of_litert, build))


from_litert("SQRT", ("int8", "int16"), partial(elementwise.of_positive, "SQRT", 2))
from_litert("NEG", ("int8", "int16"), partial(elementwise.plain, "NEG"))
from_litert("PRELU", ("int16",), partial(elementwise.parametric_relu, "PRELU"))
from_litert("GELU", ("int16",), partial(elementwise.plain, "GELU"))
from_litert("DIV", ("int8", "int16"), elementwise.divide)


def in_halves(name, count, case, dtype):
    """One operator, so that LiteRT too rounds only once."""
    inputs = plain_pair(case, dtype) if count == 2 else [case.data(dtype, case.shape(0))]
    options = Options(name.title()) if name in ("ADD", "MUL") else None
    case.op(name, inputs, Tensor("bool" if name == "LESS" else dtype), options)


for _name in ("ADD", "MUL", "MAXIMUM", "LESS"):
    from_litert(_name, ("float16",), partial(in_halves, _name, 2))
for _name in ("NEG", "FLOOR", "ROUND"):
    from_litert(_name, ("float16",), partial(in_halves, _name, 1))


def cast_from(case, dtype):
    """Within every type's range."""
    x = case.input(case.values(dtype, case.shape(0), 0, 120))
    targets = ("float16", "complex64") if dtype in FLOATS else ("float16", "float32")
    case.op("CAST", [x], Tensor(case.pick(*targets, "float64", "uint16", "uint32")))


from_litert("CAST", ("float32", "float64", "int32", "uint16", "uint32"), cast_from)


def stablehlo(name, case, dtype):
    shape = case.shape()
    a, b = (case.input(case.values(dtype, shape)) for _ in range(2))
    if name == "SHIFT_LEFT":
        b.value[...] = case.values(dtype, shape, 0, 8 * b.value.itemsize - 1)
    case.op(f"STABLEHLO_{name}", [a, b], Tensor(dtype))


for _name, _dtypes in {
    "ADD": ("float32", "float16", "int8", "uint64", "bool"),
    "MULTIPLY": ("float32", "float64", "uint8", "int32", "bool"),
    "MAXIMUM": ("float32", "uint32", "bool"),
    "MINIMUM": ("float32", "uint64", "bool"),
    "AND": ("int16", "uint32", "bool"),
    "SHIFT_LEFT": ("int8", "int16", "int32"),
}.items():
    from_litert(f"STABLEHLO_{_name}", _dtypes, partial(stablehlo, _name))


@generator("ADD_N", ("float32", "int32"))
def add_n(case, dtype):
    shape = case.shape(0)
    case.op("ADD_N", [case.data(dtype, shape) for _ in range(case.between(2, 5))], Tensor(dtype))


@generator("ATAN2", FLOATS)
def angle(case, dtype):
    shape = case.shape(0)
    case.op("ATAN2", [case.data(dtype, shape) for _ in range(2)], Tensor(dtype))


@generator("SIGN", ("float32", "int32"))
def sign(case, dtype):
    x = case.input(case.values("int8", case.shape(0), -2, 2).astype(dtype))
    case.op("SIGN", [x], Tensor(dtype))


@generator("BITWISE_XOR", (*INTEGERS, "bool"))
def exclusive_or(case, dtype):
    a, b = plain_pair(case, dtype)
    case.op("BITWISE_XOR", [a, b], known(a.value ^ b.value))


@generator("RIGHT_SHIFT", INTEGERS)
def right_shift(case, dtype):
    a, b = plain_pair(case, dtype)
    b.value[...] = case.values("int8", b.shape, -2, 70).astype(dtype)
    counts = np.clip(b.value, 0, 8 * a.value.itemsize - 1).astype(dtype)
    case.op("RIGHT_SHIFT", [a, b], known(a.value >> counts))


@generator("BITCAST", ("float32", "uint8", "int16", "uint64"), 2)
def bitcast(case, dtype):
    target = case.pick("int8", "uint16", "int32", "uint32", "int64")
    parts = np.dtype(target).itemsize // np.dtype(dtype).itemsize
    shape = case.shape(1, 4) + ((parts,) if parts > 1 else ())
    case.op("BITCAST", [case.input(case.values(dtype, shape))], Tensor(target))


@generator("FAKE_QUANT", ("float32",), 3)
def fake_quant(case, dtype):
    low = case.pick(-1, -1, 0, 0.1) * case.scale(0.1, 3)
    span = {"min": low, "max": low + case.scale(0.1, 6), "num_bits": case.pick(2, 4, 8, 8, 16)}
    x = case.data(dtype, case.shape(0))
    case.op("FAKE_QUANT", [x], Tensor(dtype), Options("FakeQuant", **span))


@generator("BUCKETIZE", (*FLOATS, "int32", "int64"))
def bucketize(case, dtype):
    boundaries = np.sort(case.values("int8", [case.length()], -20, 20) / 2).astype("float32")
    x = case.input((case.values("int8", case.shape(0), -50, 50) / 4).astype(dtype))
    case.op("BUCKETIZE", [x], Tensor("int32"), Options("Bucketize", boundaries=boundaries))


def keep_parts(case, z):
    """As one output, since imaginary parts that are all but zero are only rounding errors."""
    parts = [case.op(name, [z], Tensor("float32")) for name in ("REAL", "IMAG", "COMPLEX_ABS")]
    case.op("PACK", parts, Tensor("float32"), Options("Pack", values_count=len(parts)))


@generator("RFFT2D", ("float32",), 4)
def spectrum(case, dtype):
    lengths = [case.pick(1, 1, 2, 4, 32), 2 ** case.between(1, 9)]
    plane = [case.pick(n, case.between(1, 2 * n)) for n in lengths]
    x = case.data(dtype, (*case.shape(0, 2, 6), *plane))
    keep_parts(case, case.op("RFFT2D", [x, ints(lengths)], Tensor("complex64")))


@generator("complex_product", ("complex64",))
def complex_product(case, dtype):
    factors = [
        case.input((case.values("float32", s) + 1j * case.values("float32", s)).astype(dtype))
        for s in two_shapes(case, 4)
    ]
    keep_parts(case, case.op("MUL", factors, Tensor(dtype), Options("Mul")))


def saturating(name, case, dtype):
    """So fine an output that all but zero is past its range."""
    limits, shape = np.iinfo(dtype), (1, 3, 5, 8)
    zero = 0 if dtype == "int16" else int(limits.min) + 100
    result = Quant(case.pick(3e-35, case.scale(1e-37, 1e-14), case.scale(1e-14, 1e-10)), zero)
    x = case.input(case.values(dtype, shape, zero - 90, zero + 90), Quant(0.5, zero))
    y = case.input(case.values(dtype, shape, zero + 1, zero + 90), x.quant)
    a, b = real_values(x), real_values(y)
    signed = "uint8" if dtype == "uint8" else "int8"
    weights = constant(case.values(signed, (8, 1, 1, 8), 0, 100), Quant(0.25))
    sums = a @ real_values(weights).reshape(8, 8).T
    reducer, window = Options("Reducer"), Options("Conv2D", stride_w=1, stride_h=1)
    inputs, real, options = {
        "ADD": ([x, y], a + b, None),
        "SUB": ([x, y], a - b, None),
        "MUL": ([x, y], a * b, None),
        "DIV": ([x, y], a / b, None),
        "PRELU": ([x, y], a, None),
        "ABS": ([x], abs(a), None),
        "RELU": ([x], np.maximum(a, 0), None),
        "LEAKY_RELU": ([x], abs(a), Options("LeakyRelu", alpha=-0.5)),
        "QUANTIZE": ([x], a, None),
        "SUM": ([x, ints([1, 2])], a.sum((1, 2)), reducer),
        "MEAN": ([x, ints([1, 2])], a.sum((1, 2)), reducer),
        "CONV_2D": ([x, weights], sums, window),
        "CONCATENATION": ([x, y], np.concatenate([a, b]), Options("Concatenation")),
    }[name]
    case.inputs = [tensor for tensor in inputs if tensor and not tensor.is_constant]
    expected = np.select([real > 0, real < 0], [limits.max, limits.min], zero).astype(dtype)
    case.spare_reference()
    case.op(name, inputs, known(expected, result), options)


for _name in [
    "ADD",
    "SUB",
    "MUL",
    "DIV",
    "PRELU",
    "ABS",
    "RELU",
    "LEAKY_RELU",
    "QUANTIZE",
    "SUM",
    "MEAN",
    "CONV_2D",
]:
    generator(f"saturating_{_name}", QUANTIZED)(partial(saturating, _name))
generator("saturating_CONCATENATION", ("uint8",))(partial(saturating, "CONCATENATION"))


@generator("loop_in_halves", ("float16",))
def loop_in_halves(case, dtype):
    """The variable is rounded after each step."""
    steps, offset = case.between(0, 5), constant(case.values(dtype, ()))
    x = case.op("ADD", [case.data(dtype, case.shape()), offset], Tensor(dtype), Options("Add"))
    expected = case.inputs[0].value + offset.value
    (condition_number, condition), (body_number, body) = case.subgraph(), case.subgraph()
    for graph in (condition, body):
        graph.inputs = [Tensor("int32", shape=()), Tensor(dtype, shape=expected.shape)]
    condition.op("LESS", [condition.inputs[0], ints(steps)], Tensor("bool"))
    body.op("ADD", [body.inputs[0], ints(1)], Tensor("int32"), Options("Add"))
    body.op("SUB", [body.inputs[1], offset], Tensor(dtype), Options("Sub"))
    for _ in range(steps):
        expected = expected - offset.value
    options = Options(
        "While", cond_subgraph_index=condition_number, body_subgraph_index=body_number
    )
    results = [known(np.int32(steps)), without_reference(case, expected)]
    case.op("WHILE", [case.input(np.int32(0)), x], results, options)
