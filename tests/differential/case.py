# SPDX-License-Identifier: MIT
"""A test case, the random draws that make it, and the list of generators."""

from __future__ import annotations

import importlib
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from graph import SUB_BYTE_BITS, Graph, Quant, Tensor, constant, real_values

EIGHT_BIT = ("uint8", "int8")
QUANTIZED = (*EIGHT_BIT, "int16")
REAL = ("float32", *QUANTIZED)
NUMBER = (*REAL, "int32", "int64")
MOVABLE = (*NUMBER, "bool")

INTEGERS = tuple(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", ""))

FLOAT_TOLERANCE = 1e-4
# For a back end that rounds the input of a dynamic-range layer.
DYNAMIC_RANGE_TOLERANCE = 3e-2


class Case(Graph):
    """
    The main graph of a model, with its inputs' values. Where the reference gives no answer and
    the generator has worked out every output's value, those values are the answer.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.random = random.Random(name)
        self.numpy = np.random.default_rng(self.random.getrandbits(64))
        self.subgraphs: list[Graph] = [self]
        self.runs = 1  # with the same inputs, for models that keep state
        self.tolerance = FLOAT_TOLERANCE
        self.refusal: str | None = None  # libnpu must fail, with this in its message
        self.reference_is_wrong = False  # the manual says how; the worked-out values count
        self.asks_litert = False  # TFLite 2.19 lacks it, so the newest LiteRT is the reference
        self.stand_in: Case | None = None  # for the reference, where it cannot run this one
        # Overwrites what the reference leaves undefined in its outputs.
        self.settle: Callable[[list[Any]], None] | None = None

    def subgraph(self) -> tuple[int, Graph]:
        self.subgraphs.append(Graph())
        return len(self.subgraphs) - 1, self.subgraphs[-1]

    def with_constants(self, change: Callable[[Tensor], Tensor]) -> Case:
        """A stand-in whose quantised constants are changed."""

        def changed(tensor: Tensor | None) -> Tensor | None:
            return change(tensor) if tensor and tensor.is_constant and tensor.quant else tensor

        other = Case(self.name)
        other.inputs = self.inputs
        other.operators = [replace(op, inputs=[*map(changed, op.inputs)]) for op in self.operators]
        return other

    def exact(self) -> Case:
        """The same weights in float32, with which the reference rounds no activations."""
        return self.with_constants(lambda tensor: constant(real_values(tensor)))

    def spare_reference(self) -> None:
        """For what it would get wrong by going outside a tensor, which may harm later cases."""
        self.reference_is_wrong = True
        self.stand_in = Case(self.name)
        self.stand_in.keep(self.stand_in.input(np.float32(0)))

    def needs_litert(self) -> bool:
        """Whether it has operators or tensors that TensorFlow lacks."""
        if self.asks_litert:
            return True
        tensors = [tensor for op in self.operators for tensor in op.inputs if tensor]
        return any(t.dtype == "int2" or (t.quant and t.quant.block_length) for t in tensors)

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def scale(self, low: float, high: float) -> float:
        """A float32 between two bounds, spread evenly over their orders of magnitude."""
        return float(np.float32(math.exp(self.random.uniform(math.log(low), math.log(high)))))

    def length(self, most: int = 70) -> int:
        """Mostly short, but often enough past a vector's width and its tail."""
        return self.between(1, min(most, self.pick(4, 8, 20, most)))

    def shape(self, min_rank: int = 1, max_rank: int = 6, elements: int = 4000) -> tuple[int, ...]:
        dims: list[int] = []
        rank = self.between(min_rank, max_rank)
        for left in range(rank, 0, -1):
            room = max(1, elements // math.prod(dims) >> left - 1)
            dims.append(self.length(min(70, room)))
        if self.chance():
            dims.reverse()
        return tuple(dims)

    def quant(self, dtype: str, span: float | None = None) -> Quant | None:
        """For real values within about +-span; None for the types that have no scale."""
        if dtype not in QUANTIZED:
            return None
        limits = np.iinfo(dtype)
        scale = np.float32(2 * (span or self.scale(0.25, 16)) / (limits.max - limits.min))
        if dtype == "int16":
            return Quant(float(scale))
        anywhere = self.between(limits.min, limits.max)
        middle = limits.min + 128
        return Quant(float(scale), self.pick(anywhere, anywhere, middle, limits.min))

    def values(self, dtype: str, shape: Sequence[int], low: Any = None, high: Any = None) -> Any:
        """By default floats within +-4, and integers over their type's whole range."""
        if dtype == "bool":
            return self.numpy.integers(0, 2, shape).astype(bool)
        if bits := SUB_BYTE_BITS.get(dtype):
            return self.values("int8", shape, -(1 << bits - 1), (1 << bits - 1) - 1)
        if dtype.startswith("float"):
            low, high = -4 if low is None else low, 4 if high is None else high
            return self.numpy.uniform(low, high, shape).astype(dtype)
        limits = np.iinfo(dtype)
        low, high = limits.min if low is None else low, limits.max if high is None else high
        return self.numpy.integers(low, high, shape, dtype, endpoint=True)

    def data(self, dtype: str, shape: Sequence[int], quant: Quant | None = None) -> Tensor:
        """An input with random values and, unless one is given, a random scale."""
        return self.input(self.values(dtype, shape), quant or self.quant(dtype))

    def operand(self, value: Any, quant: Quant | None = None) -> Tensor:
        """An input or a constant, by chance."""
        return self.input(value, quant) if self.chance() else constant(value, quant)


Build = Callable[[Case, str], Any]


@dataclass(frozen=True)
class Generator:
    name: str
    dtype: str
    weight: int
    family: str
    build: Build

    def case(self, seed: int) -> Case:
        case = Case(f"{self.name}:{self.dtype}:{seed}")
        self.build(case, self.dtype)
        if self.dtype.startswith("dynamic"):
            case.stand_in = (case.stand_in or case).exact()
        elif "+" in self.dtype:
            # The reference has int4 weights only in some layers, and there only for even sizes.
            case.stand_in = case.with_constants(lambda tensor: constant(tensor.value, tensor.quant))
        return case


_generators: list[Generator] = []


def generator(name: str, dtypes: Sequence[str], weight: int = 1) -> Callable[[Build], Build]:
    """Registers build(case, dtype). A round of the test draws weight cases of each type."""

    def register(build: Build) -> Build:
        family = getattr(build, "func", build).__module__.removeprefix("generators.")
        _generators.extend(Generator(name, dtype, weight, family, build) for dtype in dtypes)
        return build

    return register


def load_generators() -> list[Generator]:
    for path in sorted(Path(__file__).parent.glob("generators/*.py")):
        importlib.import_module(f"generators.{path.stem}")
    return sorted(_generators, key=lambda g: (g.family, g.name, g.dtype))
