# SPDX-License-Identifier: MIT
"""Descriptions of tensors and of a plan's steps."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from ._arrays import DType, dtype_named

if TYPE_CHECKING:
    from ._native import _Port, _Step

Shape: TypeAlias = tuple[int, ...]
OpenShape: TypeAlias = tuple[int | None, ...]


@dataclass(frozen=True)
class TensorInfo:
    """An input or output, as the file states it. A real value is scale * (element - zero point)."""

    name: str
    """Its name in the signature, if it has one."""
    type: str
    shape: OpenShape | None
    """None where a size is open, or for all of it if the rank is."""
    scales: tuple[float, ...]
    """None, one, or one for each index of quantized_axis."""
    zero_points: tuple[int, ...]
    quantized_axis: int = field(repr=False)
    tensor_name: str = field(repr=False)
    axis_names: tuple[str | None, ...] = field(repr=False)
    default_shape: Shape = field(repr=False)
    file_index: int = field(repr=False)

    @property
    def dtype(self) -> DType:
        return dtype_named(self.type, f"tensor {self.name!r}")


def tensor_info(port: _Port) -> TensorInfo:
    name, signature_name, type_name, shape, open_axes, axis_names, steps, axis, index = port
    stated = tuple(None if open_axes >> axis & 1 else size for axis, size in enumerate(shape))
    return TensorInfo(
        name=signature_name or name,
        type=type_name,
        shape=None if open_axes and not shape else stated,
        scales=tuple(scale for scale, _ in steps),
        zero_points=tuple(zero_point for _, zero_point in steps),
        quantized_axis=axis,
        tensor_name=name,
        axis_names=tuple(axis_names),
        default_shape=shape,
        file_index=index,
    )


@dataclass(frozen=True)
class Layer:
    """One operator of the file. Its GUID is the one in traces."""

    name: str
    operator: str
    guid: int


@dataclass(frozen=True)
class Step:
    """What one back end runs at once: a layer, several fused, or on a device all neighbours."""

    operators: tuple[str, ...]
    backend: str
    kernel: str
    reason: str
    """Why it runs there: what each earlier back end of the list said."""
    seconds: float | None
    """From profile(). That of a loop or branch includes the deeper steps within it."""
    layers: tuple[Layer, ...] = field(repr=False)
    multiply_adds: int = field(repr=False)
    depth: int = field(repr=False)


def step_info(step: _Step, seconds: float | None = None) -> Step:
    layers, backend, kernel, reason, multiply_adds, depth = step
    return Step(
        operators=tuple(operator for _, operator, _ in layers),
        backend=backend,
        kernel=kernel,
        reason=reason,
        seconds=seconds,
        layers=tuple(Layer(*layer) for layer in layers),
        multiply_adds=multiply_adds,
        depth=depth,
    )
