# SPDX-License-Identifier: MIT
"""Resizes, and the operators that trade blocks of an image for channels or batches."""

from functools import partial

import numpy as np
from case import NUMBER, REAL, generator
from generators.movement import moved, zero_of
from graph import Options, Tensor, ints


def resize(name, table, case, dtype):
    shape = [case.pick(1, 1, 2), case.length(16), case.length(16), case.length(40)]
    x = case.data(dtype, shape)
    # Up to 4 times: further up, the reference's rounded integer step can leave its input.
    size = [case.pick(2 * n, 2 * n - 1, case.between(1, min(4 * n, 32))) for n in shape[1:3]]
    flags = case.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    case.asks_litert = dtype == "int32"
    case.op(name, [x, ints(size)], Tensor(dtype, x.quant), Options(table, **flags))


generator("RESIZE_BILINEAR", REAL, 4)(partial(resize, "RESIZE_BILINEAR", "ResizeBilinear"))
generator("RESIZE_NEAREST_NEIGHBOR", [*REAL, "int32"], 2)(
    partial(resize, "RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")
)


def blocks_and_depth(case, dtype):
    """The block size, and one image both ways."""
    block = case.between(1, 4)
    batches, height, width, depth = case.between(1, 2), *(case.length(n) for n in (6, 6, 12))
    blocks = case.values(dtype, (batches, height, block, width, block, depth))
    image = blocks.reshape(batches, height * block, width * block, depth)
    return block, image, blocks.swapaxes(2, 3).reshape(batches, height, width, -1)


@generator("SPACE_TO_DEPTH", NUMBER)
def space_to_depth(case, dtype):
    block, image, deep = blocks_and_depth(case, dtype)
    options = Options("SpaceToDepth", block_size=block)
    moved(case, "SPACE_TO_DEPTH", [case.input(image, case.quant(dtype))], deep, options)


@generator("DEPTH_TO_SPACE", NUMBER)
def depth_to_space(case, dtype):
    block, image, deep = blocks_and_depth(case, dtype)
    options = Options("DepthToSpace", block_size=block)
    moved(case, "DEPTH_TO_SPACE", [case.input(deep, case.quant(dtype))], image, options)


def blocked_geometry(case):
    """An image's shape, and each spatial axis's block and the margins that fill its last one."""
    spatial = [case.length(12) for _ in range(case.pick(1, 2, 2, 2, 3))]
    blocks = [case.between(1, 3) for _ in spatial]
    margins = []
    for length, block in zip(spatial, blocks, strict=True):
        before = case.between(0, 4)
        margins.append([before, -(before + length) % block + block * case.between(0, 1)])
    return (case.between(1, 2), *spatial, case.length(8)), blocks, margins


def to_batch(padded, blocks):
    def part(place):
        return padded[
            (slice(None), *(slice(p, None, b) for p, b in zip(place, blocks, strict=True)))
        ]

    return np.concatenate([part(place) for place in np.ndindex(*blocks)])


@generator("SPACE_TO_BATCH_ND", NUMBER)
def space_to_batch(case, dtype):
    shape, blocks, margins = blocked_geometry(case)
    x = case.data(dtype, shape)
    padded = np.pad(x.value, [[0, 0], *margins, [0, 0]], constant_values=zero_of(x))
    moved(case, "SPACE_TO_BATCH_ND", [x, ints(blocks), ints(margins)], to_batch(padded, blocks))


@generator("BATCH_TO_SPACE_ND", NUMBER)
def batch_to_space(case, dtype):
    shape, blocks, margins = blocked_geometry(case)
    around = np.array([[0, 0], *margins, [0, 0]])
    padded = case.values(dtype, shape + around.sum(1))
    inside = tuple(slice(first, first + n) for first, n in zip(around[:, 0], shape, strict=True))
    x = case.input(to_batch(padded, blocks), case.quant(dtype))
    moved(case, "BATCH_TO_SPACE_ND", [x, ints(blocks), ints(margins)], padded[inside])
