# SPDX-License-Identifier: MIT
"""Builds a small network in one type, with scales such as a converter would give it."""

import math
import random
from typing import Any

import numpy as np
import tflite
from graph import Graph, Options, Quant, Tensor, ints

# float16 and dynamic are float32 with such weights, and with int8 ones.
TYPES = ("float32", "float16", "dynamic", "int8", "uint8", "int16")
NONE, RELU, RELU6 = 0, 1, 3
SPAN = 4.0
MOST_ELEMENTS = 1_300_000
MOST_WEIGHTS = 2_500_000
MOST_MULTIPLY_ADDS = 120_000_000
# LiteRT has only plain loops for int16, which would take most of a sweep's time.
MOST_INT16_MULTIPLY_ADDS = 4_000_000

Pair = tuple[int, int]


class TooLargeError(Exception):
    pass


def pair(value: int | Pair) -> Pair:
    return (value, value) if isinstance(value, int) else value


def dims(values: Any) -> str:
    return "x".join(map(str, values))


class Network:
    """Its methods add a layer. Values are drawn by fill(), once the whole is known to fit."""

    def __init__(self, dtype: str, draws: random.Random) -> None:
        self.graph = Graph()
        self.dtype = dtype
        self.element = "float32" if dtype in ("float16", "dynamic") else dtype
        self.random = draws
        self.words: list[str] = []
        self.multiply_adds = 0
        self.unfilled: list[tuple[Tensor, float]] = []

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def quant(self, activation: int = NONE) -> Quant | None:
        if self.element == "float32":
            return None
        span = SPAN * self.random.uniform(0.8, 1.25)
        if self.element == "int16":
            return Quant(span / 32767)
        lowest = int(np.iinfo(self.element).min)
        if activation:
            return Quant(span / 255, lowest)
        return Quant(span / 128, lowest + self.random.randint(112, 144))

    def tensor(self, shape: Any, quant: Quant | None) -> Tensor:
        if math.prod(shape) > MOST_ELEMENTS:
            raise TooLargeError
        return Tensor(self.element, quant, tuple(shape))

    def input(self, *shape: int) -> Tensor:
        self.graph.inputs.append(self.tensor(shape, self.quant()))
        self.unfilled.append((self.graph.inputs[-1], SPAN / 2))
        self.words.append(dims(shape))
        return self.graph.inputs[-1]

    def constant(self, dtype: str, shape: Any, most: float, quant: Quant | None = None) -> Tensor:
        if math.prod(shape) > MOST_WEIGHTS:
            raise TooLargeError
        tensor = Tensor(dtype, quant, tuple(shape), is_constant=True)
        self.unfilled.append((tensor, most))
        return tensor

    def reals(self, shape: Any, most: float) -> Tensor:
        if self.dtype != "float16":
            return self.constant("float32", shape, most)
        halves = self.constant("float16", shape, most)
        return self.graph.op("DEQUANTIZE", [halves], Tensor("float32", None, tuple(shape)))

    def operand(self, *shape: int) -> Tensor:
        """A constant of the activations' type."""
        if self.element == "float32":
            return self.reals(shape, 1)
        return self.constant(self.element, shape, 1, self.quant())

    def weights(self, x: Tensor, shape: Any, axis: int, outputs: Any) -> list[Tensor]:
        """And the bias."""
        channels = shape[axis]
        depth = math.prod(shape) // channels
        self.count(math.prod(outputs) * depth)
        most = math.sqrt(3 / depth)
        if self.dtype in ("float32", "float16"):
            return [self.reals(shape, most), self.reals([channels], 0.5)]
        scale: Any = np.float32(most / 127)
        if self.dtype == "uint8":
            weights = self.constant("uint8", shape, most, Quant(scale, self.pick(*range(110, 146))))
        else:
            scale = scale * np.linspace(1, 1.3, channels, dtype="float32")
            weights = self.constant("int8", shape, most, Quant(scale, 0, axis))
        if not x.quant:
            return [weights, self.reals([channels], 0.5)]
        wide = "int64" if self.dtype == "int16" else "int32"
        return [weights, self.constant(wide, [channels], 0.5, Quant(x.quant.scale * scale))]

    def count(self, multiply_adds: int) -> None:
        self.multiply_adds += multiply_adds
        most = MOST_INT16_MULTIPLY_ADDS if self.dtype == "int16" else MOST_MULTIPLY_ADDS
        if self.multiply_adds > most:
            raise TooLargeError

    def fill(self) -> None:
        numbers = np.random.default_rng(self.random.getrandbits(64))
        for tensor, most in self.unfilled:
            values = (numbers.random(tensor.shape, np.float32) * 2 - 1) * np.float32(most)
            if quant := tensor.quant:
                limits = np.iinfo(tensor.dtype)
                values = np.rint(values / np.min(quant.scale) + quant.zero)
                values = values.clip(limits.min + 1, limits.max)
            tensor.value = values.astype(tensor.dtype)

    def op(
        self, name: str, inputs: Any, output: Tensor, options: Options | None = None, word: str = ""
    ) -> Tensor:
        self.words.append(word or name.lower())
        return self.graph.op(name, inputs, output, options)

    def slide(
        self, x: Tensor, size: Pair, stride: Pair, dilation: Pair, is_valid: bool
    ) -> tuple[list[int], dict[str, int], str]:
        """A window's output pixels, options and description. It is padded if it has to be."""
        reach = [(k - 1) * d for k, d in zip(size, dilation, strict=True)]
        is_valid = is_valid and reach[0] < x.shape[1] and reach[1] < x.shape[2]
        image = [-(-(x.shape[1 + i] - reach[i] * is_valid) // stride[i]) for i in (0, 1)]
        padding = tflite.Padding.VALID if is_valid else tflite.Padding.SAME
        word = dims(size) + f" s{dims(stride)}" * (stride != (1, 1))
        word += f" d{dims(dilation)}" * (dilation != (1, 1)) + " valid" * is_valid
        options = {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}
        return [x.shape[0], *image], options, word

    def conv(
        self,
        x: Tensor,
        channels: int,
        size: int | Pair = 1,
        stride: int | Pair = 1,
        dilation: int | Pair = 1,
        groups: int = 1,
        activation: int = RELU,
        is_valid: bool = False,
        is_depthwise: bool = False,
    ) -> Tensor:
        size, dilation = pair(size), pair(dilation)
        pixels, options, word = self.slide(x, size, pair(stride), dilation, is_valid)
        options.update(dilation_h_factor=dilation[0], dilation_w_factor=dilation[1])
        options.update(fused_activation_function=activation)
        y = self.tensor([*pixels, channels], self.quant(activation))
        word += f" g{groups}" * (groups > 1) + f" to {channels}"
        if is_depthwise:
            weights = self.weights(x, [1, *size, channels], 3, y.shape)
            table = Options("DepthwiseConv2D", depth_multiplier=channels // x.shape[3], **options)
            return self.op("DEPTHWISE_CONV_2D", [x, *weights], y, table, f"depthwise {word}")
        weights = self.weights(x, [channels, *size, x.shape[3] // groups], 0, y.shape)
        return self.op("CONV_2D", [x, *weights], y, Options("Conv2D", **options), f"conv {word}")

    def depthwise(self, x: Tensor, size: int | Pair, multiplier: int = 1, **more: Any) -> Tensor:
        return self.conv(x, x.shape[3] * multiplier, size, is_depthwise=True, **more)

    def transposed(self, x: Tensor, channels: int, size: Pair, stride: Pair) -> Tensor:
        shape = [x.shape[0], x.shape[1] * stride[0], x.shape[2] * stride[1], channels]
        y = self.tensor(shape, self.quant())
        weights, bias = self.weights(x, [channels, *size, x.shape[3]], 0, [*x.shape[:3], channels])
        options = Options(
            "TransposeConv", padding=tflite.Padding.SAME, stride_h=stride[0], stride_w=stride[1]
        )
        word = f"transposed {dims(size)} s{dims(stride)} to {channels}"
        return self.op("TRANSPOSE_CONV", [ints(shape), weights, x, bias], y, options, word)

    def dense(self, x: Tensor, channels: int, activation: int = NONE) -> Tensor:
        y = self.tensor([x.shape[0], channels], self.quant(activation))
        weights = self.weights(x, [channels, math.prod(x.shape[1:])], 0, y.shape)
        options = Options(
            "FullyConnected", fused_activation_function=activation, asymmetric_quantize_inputs=True
        )
        return self.op("FULLY_CONNECTED", [x, *weights], y, options, f"dense to {channels}")

    def pool(self, name: str, x: Tensor, size: Pair, stride: Pair, is_valid: bool) -> Tensor:
        pixels, options, word = self.slide(x, size, stride, (1, 1), is_valid)
        table = Options("Pool2D", filter_height=size[0], filter_width=size[1], **options)
        y = self.tensor([*pixels, x.shape[3]], x.quant)
        return self.op(name, [x], y, table, f"{name.lower()} {word}")

    def mean(self, x: Tensor, axes: list[int]) -> Tensor:
        y = self.tensor([1 if i in axes else n for i, n in enumerate(x.shape)], self.quant())
        options = Options("Reducer", keep_dims=True)
        return self.op("MEAN", [x, ints(axes)], y, options, f"mean of axes {axes}")

    def binary(self, name: str, a: Tensor, b: Tensor, activation: int = NONE) -> Tensor:
        options = Options(name.title(), fused_activation_function=activation)
        if name != "MUL":
            options.fields["pot_scale_int16"] = False
        y = self.tensor(np.broadcast_shapes(a.shape, b.shape), self.quant(activation))
        return self.op(name, [a, b], y, options)

    def unary(self, name: str, x: Tensor) -> Tensor:
        """Sigmoids and SOFTMAX have their output's scale laid down."""
        quant = self.quant()
        if quant and name in ("LOGISTIC", "SOFTMAX", "TANH"):
            lowest = int(np.iinfo(self.element).min)
            quant = Quant(1 / 128, lowest + 128) if name == "TANH" else Quant(1 / 256, lowest)
            quant = Quant(2.0**-15) if self.element == "int16" else quant
        options = {
            "LEAKY_RELU": Options("LeakyRelu", alpha=0.1),
            "SOFTMAX": Options("Softmax", beta=1.0),
        }
        return self.op(name, [x], self.tensor(x.shape, quant), options.get(name))

    def prelu(self, x: Tensor) -> Tensor:
        slopes = self.operand(1, 1, x.shape[-1])
        return self.op("PRELU", [x, slopes], self.tensor(x.shape, self.quant()))

    def resize(self, name: str, x: Tensor, image: Pair, aligns_corners: bool = False) -> Tensor:
        table = name.title().replace("_", "")
        options = Options(
            table, align_corners=aligns_corners, half_pixel_centers=not aligns_corners
        )
        y = self.tensor([x.shape[0], *image, x.shape[3]], x.quant)
        return self.op(name, [x, ints(image)], y, options, f"{name.lower()} to {dims(image)}")

    def pad(self, x: Tensor, margins: list[Pair]) -> Tensor:
        y = self.tensor([n + sum(m) for n, m in zip(x.shape, margins, strict=True)], x.quant)
        return self.op("PAD", [x, ints(margins)], y, word=f"pad to {dims(y.shape)}")

    def concatenate(self, parts: list[Tensor]) -> Tensor:
        for part in parts:
            part.quant = parts[0].quant
        y = self.tensor([*parts[0].shape[:-1], sum(p.shape[-1] for p in parts)], parts[0].quant)
        return self.op("CONCATENATION", parts, y, Options("Concatenation", axis=-1))

    def transpose(self, x: Tensor, order: list[int]) -> Tensor:
        y = self.tensor([x.shape[axis] for axis in order], x.quant)
        return self.op("TRANSPOSE", [x, ints(order)], y, word=f"transpose {order}")
