# SPDX-License-Identifier: MIT
"""Scatters, segments, diagonals, and StableHLO's operators on windows."""

import itertools
from functools import partial

import numpy as np
from case import INTEGERS, MOVABLE, generator
from graph import Options, Tensor, constant, ints, known

COMBINABLE = ("float32", "float64", *INTEGERS, "bool")
COMBINERS = {"ADD": np.add, "MULTIPLY": np.multiply, "MINIMUM": np.minimum, "MAXIMUM": np.maximum}


def longs(values):
    return np.array(values, "int64")


def index_type(case):
    return case.pick("int32", "int64")


def scalar(case, dtype, quant):
    return case.operand(case.values(dtype, ()), quant)


def index_vectors(case, dtype, lookups, limits):
    return [case.values(dtype, lookups, 0, limit - 1) for limit in limits]


@generator("SCATTER_ND", COMBINABLE)
def scatter_nd(case, dtype):
    shape, lookups = case.shape(1, 5, 1000), case.shape(0, 2, 12)
    at = index_vectors(case, "int32", lookups, shape[: case.between(1, len(shape))])
    updates = case.data(dtype, lookups + shape[len(at) :])
    value = np.zeros(shape, dtype)
    np.add.at(value, tuple(at), updates.value)
    inputs = [case.operand(np.stack(at, -1)), updates, ints(shape)]
    case.op("SCATTER_ND", inputs, known(value, updates.quant))


@generator("SPARSE_TO_DENSE", MOVABLE)
def sparse_to_dense(case, dtype):
    shape, lookups, kind = (
        case.shape(1, case.pick(4, 4, 6), 1000),
        case.shape(1, 1, 20),
        index_type(case),
    )
    is_flat = len(shape) == 1 and case.chance()
    if is_flat and case.chance(0.3):
        lookups = ()
        case.spare_reference()
    at = index_vectors(case, kind, lookups, shape)
    values = case.data(dtype, case.pick(lookups, lookups, ()))
    default = scalar(case, dtype, values.quant)
    value = np.full(shape, default.value)
    value[tuple(at)] = values.value
    inputs = [case.operand(at[0] if is_flat else np.stack(at, -1)), ints(shape, kind)]
    options = Options("SparseToDense", validate_indices=case.chance())
    case.op("SPARSE_TO_DENSE", [*inputs, values, default], known(value, values.quant), options)


@generator("ONE_HOT", MOVABLE)
def one_hot(case, dtype):
    depth, quant = case.length(20), case.quant(dtype)
    at = case.input(case.values(index_type(case), case.shape(0, 4, 200), -2, depth + 1))
    axis = case.pick(-1, case.between(0, len(at.shape)))
    on, off = scalar(case, dtype, quant), scalar(case, dtype, quant)
    is_hot = np.moveaxis(at.value[..., np.newaxis] == np.arange(depth), -1, axis)
    result = known(np.where(is_hot, on.value, off.value), quant)
    case.op("ONE_HOT", [at, ints(depth), on, off], result, Options("OneHot", axis=axis))


@generator("REVERSE_SEQUENCE", MOVABLE)
def reverse_sequence(case, dtype):
    x = case.data(dtype, case.shape(2, 5, 1000))
    batch, steps = case.random.sample(range(len(x.shape)), 2)
    lengths = case.values(index_type(case), [x.shape[batch]], 0, x.shape[steps])
    value = x.value.copy()
    for row, length in zip(np.moveaxis(value, (batch, steps), (0, 1)), lengths, strict=True):
        row[:length] = row[:length][::-1].copy()
    options = Options("ReverseSequence", seq_dim=steps, batch_dim=batch)
    case.op("REVERSE_SEQUENCE", [x, case.operand(lengths)], known(value, x.quant), options)


@generator("SEGMENT_SUM", ("float32", "int32"), 2)
def segment_sum(case, dtype):
    x = case.input(case.values(dtype, case.shape(1, 4, 1000), -999, 999))
    rises = case.values("int32", x.shape[:1], 0, 1)
    ids = np.cumsum(rises, dtype="int32") - rises[0]
    case.op("SEGMENT_SUM", [x, case.operand(ids)], Tensor(dtype))


def unsorted_segment(name, case, dtype):
    x = case.input(case.values(dtype, case.shape(1, 4, 200), -2, 2))
    count = case.length(30) + 5
    ids = case.values("int32", x.shape[: case.between(1, len(x.shape))], -2, count - 1)
    inputs = [x, case.operand(ids), case.operand(np.array(case.pick(count, [count]), "int32"))]
    case.op(name, inputs, Tensor(dtype))


for kind in ("SUM", "PROD", "MAX", "MIN"):
    name = f"UNSORTED_SEGMENT_{kind}"
    generator(name, ("float32", "int32"))(partial(unsorted_segment, name))


def with_diagonals(matrices, diagonals):
    places = np.arange(diagonals.shape[-1])
    matrices[..., places, places] = diagonals
    return matrices


def diagonal_result(case, value, quant):
    # It takes the types that it lacks for float32.
    if value.dtype.name in ("int16", "bool"):
        case.spare_reference()
    return known(value, quant)


@generator("MATRIX_DIAG", MOVABLE)
def matrix_diag(case, dtype):
    x = case.data(dtype, case.shape(1, 4, 100))
    value = with_diagonals(np.zeros(x.shape + x.shape[-1:], dtype), x.value)
    case.op("MATRIX_DIAG", [x], diagonal_result(case, value, x.quant))


@generator("MATRIX_SET_DIAG", MOVABLE)
def matrix_set_diag(case, dtype):
    x = case.data(dtype, case.shape(2, 5, 1000))
    diagonals = case.operand(case.values(dtype, (*x.shape[:-2], min(x.shape[-2:]))), x.quant)
    value = with_diagonals(x.value.copy(), diagonals.value)
    case.op("MATRIX_SET_DIAG", [x, diagonals], diagonal_result(case, value, x.quant))


def spread(x, background, steps, low=None, high=None):
    value = np.full(
        [(n - 1) * step + 1 for n, step in zip(x.shape, steps, strict=True)], background
    )
    value[tuple(slice(None, None, step) for step in steps)] = x
    if low is None:
        return value
    edges = list(zip(low, high, strict=True))
    value = np.pad(value, np.maximum(edges, 0), constant_values=background)
    return value[tuple(slice(max(-a, 0), min(b, 0) or None) for a, b in edges)]


@generator("DILATE", MOVABLE)
def dilate(case, dtype):
    x = case.data(dtype, case.shape(1, 5, 100))
    steps, background = [case.pick(1, 1, 2, 3) for _ in x.shape], scalar(case, dtype, x.quant)
    result = known(spread(x.value, background.value, steps), x.quant)
    case.op("DILATE", [x, ints(steps), background], result)


def margins(case, shape):
    return [case.pick(0, case.between(-((n - 1) // 2), 2)) for n in shape]


@generator("STABLEHLO_PAD", MOVABLE)
def stablehlo_pad(case, dtype):
    x = case.data(dtype, case.shape(1, 4, 100))
    steps, background = [case.pick(1, 1, 2, 3) for _ in x.shape], scalar(case, dtype, x.quant)
    low, high = margins(case, x.shape), margins(case, x.shape)
    options = Options(
        "StablehloPad",
        edge_padding_low=longs(low),
        edge_padding_high=longs(high),
        interior_padding=longs(steps) - 1,
    )
    result = known(spread(x.value, background.value, steps, low, high), x.quant)
    case.op("STABLEHLO_PAD", [x, background], result, options)


def region(case, dtype, name):
    """A subgraph that combines two elements, or with no name gives the second."""
    number, graph = case.subgraph()
    operands = [graph.input(np.zeros((), dtype)) for _ in range(2)]
    if name:
        graph.op(name, operands, Tensor(dtype, shape=()))
    else:
        graph.keep(operands[1])
    return number


def combiner_for(case, dtype):
    return case.pick("MINIMUM", "MAXIMUM") if dtype == "bool" else case.pick(*COMBINERS)


def small_values(case, dtype, shape):
    """Floats whose products stay finite."""
    return case.values(dtype, shape, *((-1.5, 1.5) if dtype.startswith("float") else ()))


def reduced_windows(case, x, initial, combiner):
    """Draws a window, its strides and dilations, and gives them with the result."""
    dilations = [case.pick(1, 1, 2) for _ in x.shape]
    window = [
        case.between(1, min(3, (n - 1) // d + 1)) for n, d in zip(x.shape, dilations, strict=True)
    ]
    strides = [case.pick(1, 1, 2, 3) for _ in x.shape]
    starts = np.array(x.shape) - (np.array(window) - 1) * dilations
    value = initial
    for tap in np.ndindex(*window):
        first = np.array(tap) * dilations
        value = COMBINERS[combiner](value, x[tuple(map(slice, first, first + starts, strides))])
    return window, strides, dilations, value


@generator("REDUCE_WINDOW", COMBINABLE)
def reduce_window(case, dtype):
    x = case.input(small_values(case, dtype, case.shape(1, 4, 1000)), case.quant(dtype))
    initial, combiner = scalar(case, dtype, x.quant), combiner_for(case, dtype)
    *sizes, value = reduced_windows(case, x.value, initial.value, combiner)
    function = 1 + list(COMBINERS).index(combiner) + 2 * (dtype == "bool" and case.chance())
    inputs = [x, initial, *(constant(longs(size)) for size in sizes)]
    options = Options("ReduceWindow", reduce_function=function)
    case.op("REDUCE_WINDOW", inputs, known(value, x.quant), options)


@generator("STABLEHLO_REDUCE_WINDOW", ("float32", "int8", "int32", "bool"), 2)
def stablehlo_reduce_window(case, dtype):
    x = case.input(small_values(case, dtype, case.shape(1, 4, 200)), case.quant(dtype))
    initial, combiner = scalar(case, dtype, x.quant), combiner_for(case, dtype)
    steps = [case.pick(1, 1, 1, 2) for _ in x.shape]
    low, high = margins(case, x.shape), margins(case, x.shape)
    padded = spread(x.value, initial.value, steps, low, high)
    window, strides, dilations, value = reduced_windows(case, padded, initial.value, combiner)
    name = f"STABLEHLO_{combiner}"
    if dtype == "bool":
        name = "LOGICAL_AND" if combiner == "MINIMUM" else "LOGICAL_OR"
    options = Options(
        "StablehloReduceWindow",
        window_dimensions=longs(window),
        window_strides=longs(strides),
        base_dilations=longs(steps),
        window_dilations=longs(dilations),
        padding=longs([low, high]).T,
        body_subgraph_index=region(case, dtype, name),
    )
    case.op("STABLEHLO_REDUCE_WINDOW", [x, initial], known(value, x.quant), options)


class Windows:
    """Random dimension numbers of a gather or scatter, and indices that may leave the table."""

    def __init__(self, case, table):
        rank, lookups = len(table), case.shape(0, 2, 8)
        self.collapsed = sorted(case.random.sample(range(rank), case.between(0, rank - 1)))
        self.kept = [axis for axis in range(rank) if axis not in self.collapsed]
        self.sizes = [case.between(1, table[a]) if a in self.kept else 1 for a in range(rank)]
        self.indexed = case.random.sample(range(rank), case.between(1, rank))
        self.walked = sorted(
            case.random.sample(range(len(lookups) + len(self.kept)), len(self.kept))
        )
        self.shape = list(lookups)
        for place, axis in zip(self.walked, self.kept, strict=True):
            self.shape.insert(place, self.sizes[axis])
        kind, least = index_type(case), case.pick(0, 0, 0, -2)
        at = [case.values(kind, lookups, least, table[axis]) for axis in self.indexed]
        self.vectors = np.stack(at, -1)
        if least:
            case.spare_reference()
        self.vector_axis = case.between(0, len(lookups))
        indices = np.moveaxis(self.vectors, -1, self.vector_axis)
        if len(self.indexed) == 1 and lookups and case.chance(0.3):
            indices, self.vector_axis = self.vectors[..., 0], len(lookups)
            case.spare_reference()
        self.indices = case.operand(indices)

    def places(self):
        """Each value's own place, where its window starts in the table, and its place in that."""
        for place in itertools.product(*map(range, self.shape)):
            start, within = np.zeros((2, len(self.sizes)), int)
            lookup = tuple(at for axis, at in enumerate(place) if axis not in self.walked)
            start[self.indexed] = self.vectors[lookup]
            within[self.kept] = [place[axis] for axis in self.walked]
            yield place, start, within


@generator("STABLEHLO_GATHER", MOVABLE)
def stablehlo_gather(case, dtype):
    x = case.data(dtype, case.shape(1, 4, 100))
    windows = Windows(case, x.shape)
    value = np.empty(windows.shape, dtype)
    for place, start, within in windows.places():
        value[place] = x.value[tuple(start.clip(0, np.subtract(x.shape, windows.sizes)) + within)]
    options = Options(
        "StablehloGather",
        offset_dims=longs(windows.walked),
        collapsed_slice_dims=longs(windows.collapsed),
        start_index_map=longs(windows.indexed),
        index_vector_dim=windows.vector_axis,
        slice_sizes=longs(windows.sizes),
    )
    case.op("STABLEHLO_GATHER", [x, windows.indices], known(value, x.quant), options)


@generator("STABLEHLO_SCATTER", (*COMBINABLE, "float16"))
def stablehlo_scatter(case, dtype):
    x = case.data(dtype, case.shape(1, 4, 100))
    windows, combiner = Windows(case, x.shape), case.pick(None, *COMBINERS)
    updates = case.operand(case.values(dtype, windows.shape), x.quant)
    value = x.value.copy()
    for place, start, within in windows.places():
        at, update = tuple(start + within), updates.value[place]
        if all(0 <= index < length for index, length in zip(at, x.shape, strict=True)):
            with np.errstate(over="ignore"):
                value[at] = COMBINERS[combiner](value[at], update) if combiner else update
    options = Options(
        "StablehloScatter",
        update_window_dims=longs(windows.walked),
        inserted_window_dims=longs(windows.collapsed),
        scatter_dims_to_operand_dims=longs(windows.indexed),
        index_vector_dim=windows.vector_axis,
        update_computation_subgraph_index=region(case, dtype, combiner and f"STABLEHLO_{combiner}"),
    )
    case.op("STABLEHLO_SCATTER", [x, windows.indices, updates], known(value, x.quant), options)
