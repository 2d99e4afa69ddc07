# SPDX-License-Identifier: MIT
"""The layers and chains that the sweep draws, in the shapes of vision, audio and text models."""

import math
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from graph import Options, Quant, Tensor, ints
from network import NONE, RELU, RELU6, TYPES, Network, TooLargeError

WEIGHTLESS = ("float32", "int8", "uint8", "int16")
NOT_INT16 = tuple(dtype for dtype in TYPES if dtype != "int16")
USUAL_TYPES = ("float32", "int8")  # which are drawn three times as often

SIDES = (3, 4, 5, 6, 7, 7, 8, 10, 12, 13, 14, 14, 16, 19, 20, 24, 26, 28, 32, 33, 38, 40, 48, 56)
LARGE_SIDES = (28, 32, 48, 64, 65, 75, 80, 96, 112, 128, 150, 160, 192, 224, 257)
CHANNELS = (8, 16, 16, 24, 32, 32, 40, 48, 64, 64, 72, 96, 128, 144, 192, 256, 320, 384, 512, 960)
ODD_CHANNELS = (4, 6, 10, 12, 18, 20, 28, 36, 42, 58, 88, 116, 172, 232, 276)
LENGTHS = (16, 25, 49, 50, 64, 98, 100, 128, 250, 256, 500, 1000, 3000)
FEATURES = (10, 32, 40, 64, 100, 128, 256, 312, 384, 512, 640, 768, 1024, 1280, 2048, 4000)
CLASSES = (2, 4, 10, 12, 35, 100, 521, 1000, 1001)
SPECTROGRAMS = ((49, 10), (49, 40), (98, 40), (96, 64), (32, 13), (124, 129), (61, 20))

Build = Callable[[Network], object]


@dataclass(frozen=True)
class Kind:
    build: Build
    weight: int
    types: tuple[str, ...]


KINDS: dict[str, Kind] = {}


def kind(weight: int, types: tuple[str, ...] = TYPES) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        KINDS[build.__name__] = Kind(build, weight, types)
        return build

    return register


def case_names(seed: int, count: int, kinds: list[str], types: list[str]) -> list[str]:
    choices = {
        f"{name}:{dtype}": KINDS[name].weight * (3 if dtype in USUAL_TYPES else 1)
        for name in kinds
        for dtype in KINDS[name].types
        if dtype in types
    }
    if not choices:
        return []
    drawn = random.Random(seed).choices(list(choices), list(choices.values()), k=count)
    return [f"{start}:{seed}.{number}" for number, start in enumerate(drawn)]


def draw(case: str) -> Network:
    """The network of a case named KIND:TYPE:ANYTHING."""
    name, dtype, _ = case.split(":")
    draws = random.Random(case)
    while True:
        net = Network(dtype, draws)
        with suppress(TooLargeError):
            KINDS[name].build(net)
            net.fill()
            return net


def channels(net: Network) -> int:
    return int(net.pick(*net.pick(CHANNELS, CHANNELS, CHANNELS, ODD_CHANNELS)))


def near(net: Network, count: int) -> int:
    return int(net.pick(count, count, 2 * count, max(count // 2, 4), channels(net)))


def image(net: Network, depth: int = 0, sides: tuple[int, ...] = ()) -> Tensor:
    height = net.pick(*(sides or net.pick(SIDES, SIDES, SIDES, LARGE_SIDES)))
    width = net.pick(height, height, height, height * 4 // 3)
    return net.input(net.pick(*[1] * 15, 4), height, width, depth or channels(net))


def sequence(net: Network, depth: int = 0) -> Tensor:
    return net.input(1, 1, net.pick(*LENGTHS), depth or channels(net))


def activation(net: Network) -> int:
    return int(net.pick(NONE, RELU, RELU6))


@kind(4)
def stem(net: Network) -> None:
    x = image(net, net.pick(1, 3, 3, 3, 4), LARGE_SIDES)
    size, stride = net.pick((3, 1), (3, 2), (3, 2), (5, 1), (5, 2), (7, 2), (4, 4), (9, 1))
    net.conv(x, net.pick(6, 8, 16, 24, 32, 64), size, stride, is_valid=net.pick(False, False, True))


@kind(5)
def conv(net: Network) -> None:
    x = image(net)
    size = net.pick(3, 3, 3, 3, 3, 2, 5, (1, 3), (3, 1), (1, 7), (7, 1))
    stride, is_valid = net.pick(1, 1, 1, 2), net.pick(False, False, True)
    net.conv(x, near(net, x.shape[3]), size, stride, activation=activation(net), is_valid=is_valid)


@kind(5)
def pointwise(net: Network) -> None:
    net.conv(image(net), channels(net), 1, net.pick(*[1] * 7, 2), activation=activation(net))


@kind(2)
def head(net: Network) -> None:
    outputs = net.pick(1, 2, 3, 4, 6, 12, 17, 21, 34, 91, 255)
    net.conv(image(net), outputs, net.pick(1, 1, 3), activation=NONE)


@kind(2)
def dilated(net: Network) -> None:
    x = image(net, sides=(16, 28, 32, 33, 64, 65))
    net.conv(x, near(net, x.shape[3]), 3, dilation=net.pick(2, 2, 4, 6, 12, 18))


@kind(2, ("float32", "float16", "int8"))
def grouped(net: Network) -> None:
    groups, each = net.pick(2, 3, 4, 8, 16, 32, 32), net.pick(2, 4, 4, 8, 8, 16, 24, 32, 48)
    size = net.pick(1, 3, 3, 3)
    stride = net.pick(1, 1, 2) if size > 1 else 1
    net.conv(image(net, groups * each), groups * each, size, stride, groups=groups)


@kind(2)
def conv_1d(net: Network) -> None:
    if net.pick(True, False, False, False):
        size, stride = net.pick((10, 5), (7, 1), (80, 4), (64, 16), (400, 160))
        x = net.input(1, 1, net.pick(1024, 4000, 16000), net.pick(1, 1, 2, 3))
        net.conv(x, net.pick(8, 16, 32, 64, 128), (1, size), (1, stride))
        return
    x, (stride, dilation) = sequence(net), net.pick((1, 1), (1, 1), (2, 1), (1, 2), (1, 8))
    net.conv(x, near(net, x.shape[3]), (1, net.pick(2, 3, 3, 5, 7, 9)), (1, stride), (1, dilation))


@kind(1)
def spectrogram(net: Network) -> None:
    x = net.input(1, *net.pick(*SPECTROGRAMS), 1)
    size, stride = net.pick(3, (10, 4), (10, 8), (20, 8)), net.pick(1, 2, (2, 1))
    net.conv(x, net.pick(8, 16, 28, 32, 64, 172), size, stride)


@kind(5)
def depthwise(net: Network) -> None:
    size, stride = net.pick(3, 3, 3, 5), net.pick(1, 1, 2)
    net.depthwise(image(net), size, stride=stride, activation=activation(net))


@kind(2)
def depthwise_other(net: Network) -> None:
    size, dilation = net.pick((7, 1), (7, 1), (9, 1), ((1, 5), 1), ((7, 1), 1), (3, 2), (3, 6))
    x = image(net, net.pick(0, 0, 0, 0, 0, 1, 3))
    net.depthwise(x, size, dilation=dilation, stride=net.pick(1, 1, 1, 2) if dilation == 1 else 1)


@kind(1)
def depthwise_1d(net: Network) -> None:
    net.depthwise(sequence(net), (1, net.pick(3, 5, 9, 15, 31, 33)), stride=(1, net.pick(1, 1, 2)))


@kind(2)
def multiplier(net: Network) -> None:
    if net.pick(True, False):
        x = net.input(1, *net.pick(*SPECTROGRAMS), 1)
        size = net.pick(3, 5, (10, 4), (10, 8))
        net.depthwise(x, size, net.pick(4, 8, 16, 32, 64), stride=net.pick(1, 2))
        return
    x = image(net, net.pick(3, 3, 8, 16, 32, 64))
    net.depthwise(x, net.pick(3, 3, 5, 7), net.pick(2, 2, 4, 8), stride=net.pick(1, 2))


@kind(2, ("float32", "float16", "int8", "uint8"))
def transposed(net: Network) -> None:
    if net.pick(True, False, False, False):
        x, stride = sequence(net), net.pick(2, 4, 8)
        net.transposed(x, max(x.shape[3] // 2, 1), (1, 2 * stride), (1, stride))
        return
    x, size = image(net), net.pick(2, 3, 4)
    net.transposed(x, net.pick(1, 3, *[near(net, x.shape[3])] * 4), (size, size), (2, 2))


@kind(4)
def dense(net: Network) -> None:
    x = net.input(net.pick(1, 1, 1, 1, 2, 4, 8, 16, 49, 128, 197), net.pick(*FEATURES))
    net.dense(x, net.pick(*FEATURES, *CLASSES), net.pick(NONE, RELU))


@kind(1, ("float32", "int8"))
def matmul(net: Network) -> None:
    heads, depth = net.pick(1, 2, 4, 6, 12), net.pick(16, 26, 32, 64)
    tokens, are_keys = net.pick(16, 49, 64, 128, 197), net.pick(True, False)
    a = net.input(heads, net.pick(1, tokens, tokens, tokens), depth if are_keys else tokens)
    b = net.input(heads, tokens, depth)
    y = net.tensor([*a.shape[:2], tokens if are_keys else depth], net.quant())
    if y.quant:
        y.quant = Quant(y.quant.scale * math.sqrt(a.shape[2]), y.quant.zero)
    net.count(math.prod(y.shape) * a.shape[2])
    net.op("BATCH_MATMUL", [a, b], y, Options("BatchMatMul", adj_y=are_keys))


def pool(net: Network, name: str) -> None:
    size, stride = net.pick((2, 2), (2, 2), (3, 2), (3, 1), (5, 1), (4, 4))
    if net.pick(*[False] * 5, True):
        net.pool(name, sequence(net), (1, size), (1, stride), True)
    else:
        net.pool(name, image(net), (size, size), (stride, stride), net.pick(False, True))


@kind(2, WEIGHTLESS)
def max_pool(net: Network) -> None:
    pool(net, "MAX_POOL_2D")


@kind(1, WEIGHTLESS)
def average_pool(net: Network) -> None:
    pool(net, "AVERAGE_POOL_2D")


@kind(2, WEIGHTLESS)
def mean(net: Network) -> None:
    form = net.pick("image", "image", "pool", "tokens")
    if form == "tokens":
        net.mean(net.input(1, net.pick(*LENGTHS), net.pick(*FEATURES)), [net.pick(1, 2)])
    elif form == "pool":
        x = image(net, sides=SIDES)
        net.pool("AVERAGE_POOL_2D", x, x.shape[1:3], (1, 1), True)
    else:
        net.mean(image(net), [1, 2])


@kind(3, WEIGHTLESS)
def binary(net: Network) -> None:
    x = image(net, net.pick(*[0] * 7, 3))
    other = net.pick(x.shape, x.shape, (1, 1, 1, x.shape[3]), (*x.shape[:3], 1), (1,))
    y = net.operand(1) if other == (1,) else net.input(*other)
    net.binary(net.pick("ADD", "ADD", "MUL", "MUL", "SUB"), x, y, net.pick(NONE, RELU))


@kind(2, ("float32", "int8", "uint8"))
def unary(net: Network) -> None:
    name = net.pick("RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH", "PRELU")
    if name == "PRELU":
        net.prelu(image(net))
    else:
        net.unary(name, image(net))


@kind(1, WEIGHTLESS)
def softmax(net: Network) -> None:
    net.unary("SOFTMAX", net.input(net.pick(1, 12, 128, 1917, 4096), net.pick(*CLASSES, 21, 128)))


@kind(1, ("int8", "uint8"))
def convert(net: Network) -> None:
    x = image(net, net.pick(0, 3))
    y = Tensor("float32", None, x.shape)
    if net.pick(True, False):
        net.op("DEQUANTIZE", [x], y)
        return
    x.dtype, y.dtype, x.quant, y.quant = y.dtype, x.dtype, y.quant, x.quant
    net.op("QUANTIZE", [x], y)


@kind(2, WEIGHTLESS)
def resize(net: Network) -> None:
    x, factor = image(net, net.pick(0, 0, 0, 1, 3, 21)), net.pick(2, 2, 2, 4, 8, 0.5, 1.4)
    aligns = net.pick(False, False, True)
    height, width = (max(int((n - aligns) * factor) + aligns, 2) for n in x.shape[1:3])
    name = net.pick("RESIZE_BILINEAR", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
    net.resize(name, x, (height, width), aligns)


@kind(3, WEIGHTLESS)
def movement(net: Network) -> None:
    form = net.pick("concatenate", "pad", "transpose", "slice", "depth_to_space")
    x = image(net, net.pick(0, 0, 0, 3) if form in ("pad", "transpose") else 0)
    batches, height, width, depth = x.shape
    if form == "concatenate":
        net.concatenate([x, net.input(batches, height, width, near(net, depth))])
    elif form == "pad":
        margin, more = net.pick(((1, 1), 0), ((0, 1), 0), ((3, 3), 0), ((0, 0), depth))
        net.pad(x, [(0, 0), margin, margin, (0, more)])
    elif form == "transpose":
        net.transpose(x, net.pick([0, 3, 1, 2], [0, 2, 3, 1], [0, 2, 1, 3]))
    elif form == "slice" or depth % 4 or net.dtype == "int16":
        y = net.tensor([batches, height, width, depth // 2], x.quant)
        net.op("SLICE", [x, ints([0, 0, 0, depth // 2]), ints(y.shape)], y)
    else:
        y = net.tensor([batches, 2 * height, 2 * width, depth // 4], x.quant)
        net.op("DEPTH_TO_SPACE", [x], y, Options("DepthToSpace", block_size=2))


@kind(2)
def separable(net: Network) -> None:
    x = net.pick(image, image, image, sequence)(net)
    size, stride = (3, net.pick(1, 1, 2)) if x.shape[1] > 1 else ((1, net.pick(3, 9, 15)), 1)
    net.conv(net.depthwise(x, size, stride=stride), near(net, x.shape[3]))


@kind(2)
def inverted_residual(net: Network) -> None:
    x, stride = image(net, net.pick(8, 16, 24, 32, 40, 64, 80, 96, 160)), net.pick(1, 1, 2)
    y = net.conv(x, x.shape[3] * net.pick(3, 4, 6), activation=RELU6)
    y = net.depthwise(y, net.pick(3, 3, 5), stride=stride, activation=RELU6)
    y = net.conv(y, x.shape[3], activation=NONE)
    if stride == 1:
        net.binary("ADD", x, y)


@kind(2)
def residual(net: Network) -> None:
    x, stride = image(net, net.pick(16, 16, 32, 64, 128)), net.pick(1, 1, 2)
    depth = x.shape[3] * stride
    y = net.conv(net.conv(x, depth, 3, stride), depth, 3, activation=NONE)
    net.binary("ADD", y, x if stride == 1 else net.conv(x, depth, 1, 2, activation=NONE), RELU)


@kind(2, ("float32", "float16", "int8"))
def landmark_block(net: Network) -> None:
    x = image(
        net, net.pick(16, 24, 28, 32, 36, 42, 48, 64, 88, 128), (6, 8, 12, 16, 24, 32, 48, 64)
    )
    stride, more = net.pick(1, 1, 2), net.pick(0, 0, 4, 8, x.shape[3])
    y = net.depthwise(x, net.pick(3, 3, 5), stride=stride, activation=NONE)
    y = net.conv(y, x.shape[3] + more, activation=NONE)
    x = net.pool("MAX_POOL_2D", x, (2, 2), (2, 2), False) if stride == 2 else x
    x = net.pad(x, [(0, 0), (0, 0), (0, 0), (0, more)]) if more else x
    y = net.binary("ADD", x, y)
    net.pick(net.prelu, lambda y: net.unary("RELU", y))(y)


@kind(1, NOT_INT16)
def squeeze_excite(net: Network) -> None:
    x = image(net, sides=SIDES)
    gate = net.conv(net.mean(x, [1, 2]), max(x.shape[3] // 4, 4))
    net.binary("MUL", x, net.unary("LOGISTIC", net.conv(gate, x.shape[3], activation=NONE)))


@kind(1, NOT_INT16)
def activated(net: Network) -> None:
    x = image(net)
    y = net.conv(x, near(net, x.shape[3]), net.pick(1, 1, 3), activation=NONE)
    name = net.pick("LOGISTIC", "HARD_SWISH", "LEAKY_RELU")
    z = net.unary(name, y)
    if name == "LOGISTIC":
        net.binary("MUL", y, z)


@kind(1, NOT_INT16)
def decoder(net: Network) -> None:
    x = image(net, sides=SIDES)
    name = net.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
    y = net.resize(name, x, (2 * x.shape[1], 2 * x.shape[2]))
    y = net.concatenate([y, net.input(*y.shape[:3], near(net, x.shape[3]))])
    net.conv(y, x.shape[3], net.pick(1, 3))


@kind(1)
def classifier(net: Network) -> None:
    if net.pick(True, False):
        x = net.mean(image(net, sides=(3, 4, 7, 8, 10)), [1, 2])
    else:
        x = net.input(1, net.pick(*FEATURES))
        for _ in range(net.pick(1, 2, 4)):
            x = net.dense(x, net.pick(16, 32, 64, 128, 256), RELU)
    net.unary("SOFTMAX", net.dense(x, net.pick(*CLASSES)))
