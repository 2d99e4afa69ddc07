# SPDX-License-Identifier: MIT
"""A model as the generators build it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

# Values of these types are held in int8 arrays.
SUB_BYTE_BITS = {"int4": 4, "int2": 2}


@dataclass(frozen=True)
class Quant:
    """One scale and zero point, one of each along an axis, or a scale for each block of a row."""

    scale: Any
    zero: Any = 0
    axis: int = 0
    block_length: int = 0


@dataclass(frozen=True)
class Sparsity:
    """For each level its length, or its segments and indices; and the values that are stored."""

    order: Sequence[int]
    block_map: Sequence[int]
    levels: Sequence[Any]
    values: Any


@dataclass(eq=False)
class Tensor:
    dtype: str
    quant: Quant | None = None
    shape: tuple[int, ...] | None = None  # None leaves an operator's output to be inferred
    value: Any = None  # always known for an input or a constant
    is_constant: bool = False
    is_variable: bool = False
    sparsity: Sparsity | None = None


class Options:
    """An operator's options in the schema's words: Options("Pool2D", stride_w=2)."""

    def __init__(self, table: str, **fields: Any) -> None:
        self.table = table + "Options"
        self.fields = fields


@dataclass
class Operator:
    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Options | dict[str, Any] | bytes | None  # a custom operator has a dict or bytes
    version: int
    intermediates: Sequence[Tensor]


def known(value: Any, quant: Quant | None = None, **flags: bool) -> Tensor:
    value = np.array(value, order="C")
    return Tensor(value.dtype.name, quant, value.shape, value, **flags)


def constant(value: Any, quant: Quant | None = None) -> Tensor:
    return known(value, quant, is_constant=True)


def weights_of(dtype: str, value: Any, quant: Quant | None = None) -> Tensor:
    """A constant whose type NumPy may lack."""
    return replace(constant(value, quant), dtype=dtype)


def real_values(tensor: Tensor) -> Any:
    quant = tensor.quant
    if not quant:
        return tensor.value.astype("float32")
    if quant.block_length:
        scales = np.repeat(quant.scale, quant.block_length, -1)[..., : tensor.value.shape[-1]]
        return tensor.value * scales.astype("float32")
    along = [-1 if axis == quant.axis else 1 for axis in range(tensor.value.ndim)]
    steps = tensor.value.astype("int32") - np.reshape(quant.zero, along)
    return steps.astype("float32") * np.reshape(quant.scale, along).astype("float32")


def ints(values: Any, dtype: str = "int32") -> Tensor:
    return constant(np.array(values, dtype))


@dataclass
class Graph:
    operators: list[Operator] = field(default_factory=list)
    inputs: list[Tensor] = field(default_factory=list)
    kept: list[Tensor] = field(default_factory=list)
    keeps_only_these: bool = False

    def input(self, value: Any, quant: Quant | None = None) -> Tensor:
        self.inputs.append(known(value, quant))
        return self.inputs[-1]

    def op(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        outputs: Tensor | Sequence[Tensor],
        options: Options | dict[str, Any] | bytes | None = None,
        version: int = 1,
        intermediates: Sequence[Tensor] = (),
    ) -> Any:
        """Adds an operator and returns its outputs, as they were given."""
        listed = [outputs] if isinstance(outputs, Tensor) else list(outputs)
        self.operators.append(Operator(name, inputs, listed, options, version, intermediates))
        return outputs

    def keep(self, *tensors: Tensor) -> None:
        """Makes outputs of tensors, even of those that an operator reads."""
        self.kept += tensors

    @property
    def outputs(self) -> list[Tensor]:
        """What was kept, and then every result that nothing reads."""
        if self.keeps_only_these:
            return self.kept
        seen = {tensor for op in self.operators for tensor in op.inputs} | set(self.kept)
        return self.kept + [t for op in self.operators for t in op.outputs if t not in seen]
