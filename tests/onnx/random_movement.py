# SPDX-License-Identifier: MIT
"""Generators of operators that move or choose elements, and of sequences and control flow."""

import math
from typing import Any

import numpy as np
from random_graph import Graph, Shape, generator


def any_type(g: Graph) -> Any:
    return g.pick(np.float32, np.float32, np.float32, np.float64, np.int32, np.int64)


def parts_of(g: Graph, length: int) -> list[int]:
    return [int(size) for size in np.diff([0, *sorted(g.integers(2, 0, length)), length])]


@generator
def pad(g: Graph) -> None:
    shape, mode = [size + 2 for size in g.shape()], g.pick("constant", "reflect", "edge", "wrap")
    axes = g.axes(len(shape))
    pads = g.operand(g.integers(2 * len(axes), -(mode == "constant"), 2))
    value = g.maybe(g.operand(1.5, np.float32))
    g.op("Pad", g.data(shape), pads, value, g.operand(axes), mode=mode)


@generator
def center_crop_pad(g: Graph) -> None:
    shape = g.shape()
    axes = g.axes(len(shape))
    g.op("CenterCropPad", g.data(shape), g.operand(g.integers(len(axes), 1, 7)), axes=axes)


@generator
def slices(g: Graph) -> None:
    shape = g.shape(most=7)
    axes = g.axes(len(shape))
    starts, ends = g.integers(len(axes), -8, 8), [g.pick(g.integer(-8, 8), 99, -99) for _ in axes]
    steps = [g.pick(1, 1, 2, 3, -1, -2) for _ in axes]
    g.op("Slice", g.data(shape, any_type(g)), *map(g.operand, (starts, ends, axes, steps)))


def regrouped(g: Graph, shape: Shape) -> Shape:
    """Another shape of the same elements, whose axes tend to end where the old ones do."""
    factors = [
        f for size in shape for f in {4: [2, 2], 6: g.pick([2, 3], [3, 2])}.get(size, [size])
    ]
    cuts = [0, *sorted(g.integers(g.integer(1, 4), 0, len(factors))), len(factors)]
    return [math.prod(factors[first:end]) for first, end in zip(cuts, cuts[1:], strict=False)]


@generator
def layout_chain(g: Graph) -> None:
    shape = g.shape(3, 5, 6)
    value = g.data(shape)
    for _ in range(g.integer(2, 6)):
        step = g.pick("Reshape", "Reshape", "Transpose", "Transpose", "Add", "Relu")
        if step == "Reshape":
            shape = regrouped(g, shape)
            value = g.op(step, value, g.constant(shape))
        elif step == "Transpose":
            order = g.order(len(shape))
            value, shape = g.op(step, value, perm=order), [shape[axis] for axis in order]
        elif step == "Add":
            other = [g.pick(1, size) for size in shape[g.integer(0, len(shape)) :]]
            value = g.op(step, value, g.data(other) if g.flag() else g.weights(*other))
        else:
            value = g.op(step, value)


@generator
def split_and_concat(g: Graph) -> None:
    shape = g.shape()
    axis = g.axis(len(shape))
    parts = g.ops("Split", 3, g.data(shape), g.operand(parts_of(g, shape[axis])), axis=axis)
    g.op("Concat", parts[2], g.data(shape), parts[0], axis=axis)


@generator
def gather(g: Graph) -> None:
    shape = g.shape(1, 4)
    axis = g.axis(len(shape))
    indices = g.random.integers(-shape[axis], shape[axis], g.shape(0, 2))
    g.op("Gather", g.data(shape), g.operand(indices), axis=axis)


@generator
def tile_and_expand(g: Graph) -> None:
    shape = g.shape(most=3)
    wanted = [g.integer(1, 3) if size == 1 else g.pick(1, size) for size in shape]
    g.op("Expand", g.data(shape), g.operand([*g.shape(0, 1), *wanted]))
    g.op("Tile", g.data(shape), g.operand(g.integers(len(shape), 1, 2)))


@generator
def top_k(g: Graph) -> None:
    shape = g.shape()
    axis = g.axis(len(shape))
    values, k = g.data(shape, any_type(g)), g.operand([g.integer(0, shape[axis])])
    g.ops("TopK", 2, values, k, axis=axis, largest=g.flag())


@generator
def unique(g: Graph) -> None:
    shape = g.shape(1, 3)
    values = g.feed((g.array(shape, np.int8) // 4).astype(g.pick(np.float32, np.int64, np.int8)))
    g.ops("Unique", g.integer(1, 4), values, axis=g.maybe(g.axis(len(shape))), sorted=g.flag())


@generator
def one_hot(g: Graph) -> None:
    shape = g.shape(1, 3)
    depth, values = g.operand(g.integer(1, 5)), g.operand([-2, 3], np.float32)
    g.op("OneHot", g.data(shape, np.int64), depth, values, axis=g.axis(len(shape) + 1))


@generator
def reverse_sequence(g: Graph) -> None:
    shape, time = g.shape(2), g.flag()
    lengths = g.operand(g.integers(shape[1 - time], 1, shape[time]))
    g.op("ReverseSequence", g.data(shape), lengths, time_axis=time, batch_axis=1 - time)


@generator
def bit_cast(g: Graph) -> None:
    g.opset = 26
    halves = g.array(g.shape(), np.float16)
    bits = g.op("BitCast", g.op("Neg", g.input(halves)), to=5)
    g.op("Abs", g.op("BitCast", g.op("Identity", bits), to=10))
    g.op("Identity", bits)
    g.expected = [np.abs(halves), (-halves).view(np.int16)]


@generator
def sequence(g: Graph) -> None:
    shape, dtype = g.shape(), g.pick(np.float32, np.float32, np.int64, np.float16)
    axis = g.axis(len(shape))
    parts = parts_of(g, shape[axis])
    split = g.pick(None, g.operand(2), g.operand([size for size in parts if size]))
    items = g.op("SplitToSequence", g.data(shape, dtype), split, axis=axis)
    for _ in range(g.integer(0, 3)):
        items = g.op("SequenceInsert", items, g.data(shape, dtype), g.maybe(g.operand(g.axis(1))))
        g.op("SequenceAt", items, g.operand(g.axis(2)))
        if g.flag():
            items = g.op("SequenceErase", items, g.maybe(g.operand(g.axis(2))))
    g.op("SequenceLength", items)
    g.op("ConcatFromSequence", items, axis=axis)


@generator
def stacked_sequence(g: Graph) -> None:
    shape = g.shape(1, 4)
    items = g.pick(
        lambda: g.op("SequenceEmpty"),
        lambda: g.op("SequenceConstruct", g.data(shape), g.weights(*shape)),
        lambda: g.op("SplitToSequence", g.data([3, *shape]), keepdims=0),
    )()
    late = g.op("Reshape", g.data([math.prod(shape)]), g.operand(shape))
    items = g.op("SequenceInsert", items, g.op("OptionalGetElement", g.op("Optional", late)))
    g.op("ConcatFromSequence", items, axis=g.axis(len(shape) + 1), new_axis=1)


@generator
def branch(g: Graph) -> None:
    shape = g.shape(2)
    value, is_alike = g.data(shape), g.flag()
    yes = g.body(lambda: [g.op("Add", value, g.weights(*shape))])
    no = g.body(lambda: [g.op("Neg" if is_alike else "Transpose", value)])
    g.op("Relu", g.op("If", g.operand(g.flag(), bool), then_branch=yes, else_branch=no))


@generator
def loop(g: Graph) -> None:
    shape = g.shape(1, 4)
    outer, limit = g.data(shape), g.operand(g.integer(0, 4))

    def step(number: str, _: str, state: str) -> list[str]:
        state = g.op("Tanh", g.op("Add", state, outer))
        return [g.op("Less", number, limit), state, g.op("Mul", state, outer)]

    body = g.body(step, (np.int64, []), (bool, []), (np.float32, shape))
    count = g.maybe(g.operand(g.integer(1, 4)))
    g.ops("Loop", 2, count, g.operand(True, bool), g.data(shape), body=body)


@generator
def scan(g: Graph) -> None:
    shape = g.shape(1, 3)
    axis = g.integer(0, len(shape))

    def step(state: str, item: str) -> list[str]:
        return [g.op("Sub", item, state), g.op("Mul", state, item)]

    g.ops(
        "Scan",
        2,
        g.data(shape),
        g.data([*shape[:axis], g.integer(1, 4), *shape[axis:]]),
        body=g.body(step, (np.float32, shape), (np.float32, shape)),
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[g.flag()],
        scan_output_axes=[g.axis(len(shape) + 1)],
        scan_output_directions=[g.flag()],
    )


@generator
def packing(g: Graph) -> None:
    g.opset, shape, bits = 29, g.shape(1, 3, 9), g.integer(1, 8)
    radix, size = g.pick((2**bits, 1), (3, 5), (5, 27))
    axis, word = g.axis(len(shape)), np.dtype(g.pick(np.uint8, np.uint32))
    codes = g.random.integers(0, radix, shape).astype(np.uint8)
    attributes = {"bits": bits} if size == 1 else {"radix": radix, "group_size": size}
    width = (radix**size - 1).bit_length()

    def pack(row: Any) -> Any:
        parts = (int(c) * radix ** (i % size) << i // size * width for i, c in enumerate(row))
        words = math.ceil(math.ceil(len(row) / size) * width / 8 / word.itemsize)
        return np.frombuffer(sum(parts).to_bytes(words * word.itemsize, "little"), word)

    g.expected = [np.apply_along_axis(pack, axis, codes), codes]
    g.op("Pack", g.input(codes), axis=axis, output_type=2 if word == np.uint8 else 12, **attributes)
    g.op("Unpack", g.input(g.expected[0]), g.operand(shape[axis]), axis=axis, **attributes)
