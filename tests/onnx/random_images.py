# SPDX-License-Identifier: MIT
"""Generators of operators on images."""

import math
from typing import Any

import numpy as np
from onnx.reference import ReferenceEvaluator
from random_graph import Graph, Shape, generator


def image_shape(g: Graph, axes: int, channels: int | None = None, least: int = 1) -> Shape:
    return [g.integer(1, 2), channels or g.integer(1, 5), *g.integers(axes, least, 9)]


def padding(g: Graph, sizes: Shape) -> dict[str, Any]:
    if g.integer(0, 2):
        return {"pads": [g.integer(0, size - 1) for size in sizes * 2]}
    return {"auto_pad": g.pick("VALID", "SAME_UPPER", "SAME_LOWER")}


def window(g: Graph, sizes: Shape) -> dict[str, Any]:
    """ONNX Runtime leaves dilation out of automatic padding."""
    attributes = padding(g, sizes) | {"strides": g.integers(len(sizes), 1, 3)}
    if "pads" in attributes:
        attributes["dilations"] = g.maybe(g.integers(len(sizes), 1, 2))
    return attributes


@generator
def conv(g: Graph) -> None:
    sizes, groups = g.shape(1, 3, 3), g.integer(1, 3)
    depth, outputs = g.integer(1, 3), groups * g.integer(1, 3)
    image = g.data(image_shape(g, len(sizes), groups * depth, 5))
    weights, bias = g.weights(outputs, depth, *sizes), g.maybe(g.weights(outputs))
    g.op("Conv", image, weights, bias, group=groups, **window(g, sizes))


@generator
def conv_transpose(g: Graph) -> None:
    sizes, groups = g.shape(1, 3, 4), g.pick(1, 1, 2, 2, 17)
    channels, each = groups * g.integer(1, 3), g.integer(1, 3)
    shape, attributes = image_shape(g, len(sizes), channels, 3), window(g, sizes)
    if "pads" in attributes:
        attributes["output_padding"] = [g.integer(0, step - 1) for step in attributes["strides"]]
    weights, bias = g.weights(channels, each, *sizes), g.maybe(g.weights(groups * each))
    g.op("ConvTranspose", g.data(shape), weights, bias, group=groups, **attributes)


@generator
def pool(g: Graph) -> None:
    sizes, kind = g.shape(1, 3, 3), g.pick("MaxPool", "AveragePool", "LpPool")
    attributes = window(g, sizes) | {"kernel_shape": sizes}
    if "pads" in attributes:
        attributes["ceil_mode"] = g.flag()
    else:
        attributes["strides"] = list(map(min, attributes["strides"], sizes))
    attributes |= {
        "MaxPool": {"storage_order": g.flag()},
        "AveragePool": {"count_include_pad": g.flag()},
        "LpPool": {"p": g.integer(1, 3)},
    }[kind]
    outputs = g.integer(1, 2) if kind == "MaxPool" else 1
    g.ops(kind, outputs, g.data(image_shape(g, len(sizes), least=5)), **attributes)


@generator
def global_pool(g: Graph) -> None:
    g.op(g.pick("GlobalAveragePool", "GlobalMaxPool"), g.data(g.shape(3)))


@generator
def max_unpool(g: Graph) -> None:
    sizes = g.shape(1, 3, 3)
    shape = [*g.shape(2, 2), *(size * g.integer(1, 3) for size in sizes)]
    pooled = g.ops("MaxPool", 2, g.data(shape), kernel_shape=sizes, strides=sizes)
    g.op("MaxUnpool", *pooled, g.maybe(g.operand(shape)), kernel_shape=sizes, strides=sizes)


@generator
def depth_and_space(g: Graph) -> None:
    size = g.integer(1, 3)
    image = g.data(image_shape(g, 2, size * size * g.integer(1, 3)))
    image = g.op("DepthToSpace", image, blocksize=size, mode=g.pick("DCR", "CRD"))
    if g.flag():
        g.op("SpaceToDepth", image, blocksize=size)


@generator
def resize(g: Graph) -> None:
    mode = g.pick("nearest", "linear", "cubic")
    shape = image_shape(g, 2 if mode == "cubic" else g.integer(1, 3), least=2)
    if mode != "nearest" and len(shape) == 3:
        shape = shape[1:]
    axes = list(range(2 if len(shape) > 2 else 0, len(shape)))
    coordinates = g.pick(
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"
    )
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": coordinates}
    roi = scales = sizes = None
    if mode == "nearest":
        attributes["nearest_mode"] = g.maybe(g.pick("round_prefer_ceil", "floor", "ceil"))
    if mode == "cubic":
        attributes |= {"exclude_outside": g.flag(), "cubic_coeff_a": g.pick(-0.5, -0.75)}
    if mode == "linear" and g.integer(0, 3) == 0:
        attributes["coordinate_transformation_mode"] = "tf_crop_and_resize"
        attributes["extrapolation_value"] = 7.0
        roi = g.operand(g.random.uniform(-0.2, 1.2, 2 * len(axes)), np.float32)
    if g.flag() and coordinates != "align_corners":
        scales = g.operand([g.pick(0.5, 0.75, 1.5, 2, 3) for _ in axes], np.float32)
    else:
        sizes = g.operand([shape[axis] + g.pick(-1, 1, 2, shape[axis]) for axis in axes])
    g.op("Resize", g.data(shape), roi, scales, sizes, axes=axes, **attributes)


@generator
def resize_with_antialias(g: Graph) -> None:
    """ONNX Runtime always leaves out what is outside."""
    shape, mode = image_shape(g, 2, least=6), g.pick("linear", "cubic")
    policy = g.pick("stretch", "not_larger", "not_smaller")
    attributes = {"antialias": 1, "exclude_outside": 1, "keep_aspect_ratio_policy": policy}
    sizes = g.operand(g.integers(2, 2, 5))
    g.op("Resize", g.data(shape), None, None, sizes, axes=[2, 3], mode=mode, **attributes)


@generator
def resize_of_any_axes(g: Graph) -> None:
    shape, dtype = g.shape(), g.pick(np.float32, np.int32, np.uint8)
    scales = g.operand([g.pick(1, 1, 2, 3) for _ in shape], np.float32)
    g.op("Resize", g.data(shape, dtype), None, scales)


@generator
def old_resize(g: Graph) -> None:
    g.opset, mode = g.pick(7, 9, 10), g.pick("nearest", "linear")
    image = g.data(image_shape(g, 2, least=2))
    scales = [1.0, 1.0, *(g.pick(1.5, 2.0, 0.5 if g.opset == 10 else 3.0) for _ in range(2))]
    if g.opset == 7:
        g.op("Upsample", image, mode=mode, scales=scales)
    else:
        kind = "Upsample" if g.opset == 9 else "Resize"
        g.op(kind, image, g.operand(scales, np.float32), mode=mode)


@generator
def grid_sample(g: Graph) -> None:
    mode = g.pick("linear", "nearest", "cubic")
    axes = 2 if mode == "cubic" else g.integer(2, 3)
    shape = image_shape(g, axes, g.pick(1, 3, 19), 2)
    grid = g.data([shape[0], *g.shape(axes, axes), axes])
    way = g.pick("zeros", "border", "reflection")
    g.op("GridSample", g.data(shape), grid, mode=mode, padding_mode=way, align_corners=g.flag())


@generator
def affine_grid(g: Graph) -> None:
    size = image_shape(g, g.integer(2, 3), least=2)
    theta = g.data([size[0], len(size) - 2, len(size) - 1])
    g.op("AffineGrid", theta, g.operand(size), align_corners=g.flag())


def corners(g: Graph, count: int) -> Any:
    starts = g.random.uniform(-3, 8, (count, 2))
    return np.hstack([starts, starts + g.random.uniform(0.1, 9, (count, 2))]).astype(np.float32)


@generator
def roi_align(g: Graph) -> None:
    g.opset, shape, count = g.pick(10, 16), image_shape(g, 2), g.integer(0, 4)
    way = g.maybe("output_half_pixel") if g.opset == 16 else None
    g.op(
        "RoiAlign",
        g.data(shape),
        g.input(corners(g, count)),
        g.operand(g.integers(count, 0, shape[0] - 1)),
        coordinate_transformation_mode=way,
        mode=g.pick("avg", "max"),
        output_height=g.integer(1, 3),
        output_width=g.integer(1, 3),
        sampling_ratio=g.integer(0, 2),
        spatial_scale=g.pick(1.0, 0.25),
    )


@generator
def max_roi_pool(g: Graph) -> None:
    g.opset, shape, count = 21, image_shape(g, 2), g.integer(1, 4)
    regions = np.column_stack([g.integers(count, 0, shape[0] - 1), corners(g, count)])
    attributes = {"pooled_shape": g.shape(2, 2, 3), "spatial_scale": g.pick(1.0, 0.5)}
    g.op("MaxRoiPool", g.data(shape), g.input(regions.astype(np.float32)), **attributes)


@generator
def suppression(g: Graph) -> None:
    images, classes, count = g.integer(1, 2), g.integer(1, 3), g.integer(1, 40)
    boxes = np.stack([corners(g, count)[:, g.pick([0, 1, 2, 3], [2, 1, 0, 3])]] * images)
    is_centered = g.flag()
    selected = g.op(
        "NonMaxSuppression",
        g.input(np.abs(boxes) if is_centered else boxes),
        g.input(g.array([images, classes, count]).round(1)),
        g.operand([g.pick(0, 2, 30, 2**63 - 1)]),
        g.maybe(g.operand([0.3], np.float32)),
        g.maybe(g.operand([0.2], np.float32)),
        center_point_box=is_centered,
    )
    if g.flag():
        g.op("Gather", selected, g.constant(2), axis=1)


@generator
def mask_head(g: Graph) -> None:
    """Half of the time, no box is selected."""
    g.opset = 16
    boxes, least = g.input(corners(g, 5)[None]), g.input(np.float32([g.pick(-9, 9)]))
    limits = g.constant([3]), g.constant(np.float32([0.5])), least
    selected = g.op("NonMaxSuppression", boxes, g.input(g.array([1, 1, 5])), *limits)
    images, numbers = (g.op("Gather", selected, g.constant(i), axis=1) for i in (0, 2))
    regions = g.op("Gather", g.op("Squeeze", boxes), numbers)
    value = g.op("RoiAlign", g.data([1, 3, 9, 9]), regions, images, output_height=4, output_width=4)
    value = g.op("Relu", g.op("Conv", value, g.weights(4, 3, 3, 3), pads=[1] * 4))
    value = g.op("ConvTranspose", value, g.weights(4, 2, 2, 2), strides=[2, 2])
    value = g.op(g.pick("MaxPool", "AveragePool"), value, kernel_shape=[2, 2], strides=[2, 2])
    value = g.op("Gemm", g.op("Flatten", value), g.weights(32, 3))
    g.op(g.pick("Softmax", "Hardmax"), value)


def explicit_window(g: Graph, image: Shape, sizes: Shape) -> tuple[dict[str, Any], Shape]:
    """Its attributes, and how many steps it takes along each axis."""
    count = len(sizes)
    pads, strides = g.integers(2 * count, 0, 2), g.integers(count, 1, 3)
    dilations = g.integers(count, 1, 2)
    steps = [
        (image[i] + pads[i] + pads[count + i] - (sizes[i] - 1) * dilations[i] - 1) // strides[i] + 1
        for i in range(count)
    ]
    return {"pads": pads, "strides": strides, "dilations": dilations}, steps


@generator
def col2im(g: Graph) -> None:
    sizes = g.shape(1, 3, 3)
    images, channels, *image = image_shape(g, len(sizes), least=5)
    attributes, steps = explicit_window(g, image, sizes)
    columns = g.data([images, channels * math.prod(sizes), math.prod(steps)])
    g.op("Col2Im", columns, g.operand(image), g.operand(sizes), **attributes)
    # ONNX Runtime goes wrong in some images that do not have two axes.
    g.expected = ReferenceEvaluator(g.model()).run(None, g.inputs)


@generator
def deform_conv(g: Graph) -> None:
    sizes, groups, offset_groups = g.shape(2, 2, 3), g.integer(1, 2), g.integer(1, 3)
    shape, outputs = image_shape(g, 2, 6, 5), 2 * g.integer(1, 2)
    attributes, steps = explicit_window(g, shape[2:], sizes)
    taps = offset_groups * math.prod(sizes)
    g.op(
        "DeformConv",
        g.data(shape),
        g.weights(outputs, 6 // groups, *sizes),
        g.data([shape[0], 2 * taps, *steps]),
        g.maybe(g.weights(outputs)),
        g.data([shape[0], taps, *steps]) if g.flag() else None,
        group=groups,
        offset_group=offset_groups,
        **attributes,
    )
