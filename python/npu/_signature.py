# SPDX-License-Identifier: MIT
"""One entry point of a model, as a function of arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import Array, as_array, convert
from ._engine import Engine, encode
from ._errors import InvalidError
from ._info import OpenShape, Shape, Step, TensorInfo, step_info, tensor_info

if TYPE_CHECKING:
    from ._native import _Fallbacks, _Ports

MAX_RANK = 8
MAX_SIZE = 2**31 - 1


def check_limits(shape: Shape, what: str) -> Shape:
    if len(shape) > MAX_RANK or not all(0 <= size <= MAX_SIZE for size in shape):
        raise InvalidError(
            f"{what} cannot have the shape {shape}: "
            f"the limits are {MAX_RANK} axes, and sizes from 0 to {MAX_SIZE}"
        )
    return shape


def matches(shape: Shape, pattern: OpenShape | None) -> bool:
    if pattern is None:
        return True
    return len(shape) == len(pattern) and all(
        wanted in (None, size) for size, wanted in zip(shape, pattern, strict=True)
    )


def with_minus_ones(shape: OpenShape) -> Shape:
    return tuple(-1 if size is None else size for size in shape)


class Signature(_native.Function):
    """Call it with arrays, by position or by name. Any number of threads may do so at once."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]

    def __init__(self, engine: Engine, name: str | None = None) -> None:
        if name == engine.about["signature"]:
            name = None
        key = encode(name)
        graph = engine.graph if key is None else engine.graph.signature(key)
        super().__init__(engine.pool, key)
        self._engine, self._name = engine, name
        self.inputs = tuple(map(tensor_info, graph.inputs()))
        self.outputs = tuple(map(tensor_info, graph.outputs()))
        self._indices = {info.tensor_name: i for i, info in enumerate(self.inputs)}
        self._indices |= {info.name: i for i, info in enumerate(self.inputs)}
        self._patterns = [self._pattern_for(info) for info in self.inputs]
        # First sizes that the file fixes, and that we let a batch replace.
        self._fixed_rows = {
            index: info.default_shape[0]
            for index, (info, pattern) in enumerate(zip(self.inputs, self._patterns, strict=True))
            if pattern and pattern != info.shape
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._engine, self._name), self._allowed_shapes()

    def _allowed_shapes(self) -> dict[str, object]:
        return {"_patterns": self._patterns, "_fixed_rows": self._fixed_rows}

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{info.name!r}: {info.type}{info.shape}" for info in ports)
            for ports in (self.inputs, self.outputs)
        )
        return f"<npu.{type(self).__name__} ({inputs}) -> ({outputs})>"

    def placement(self, /, *inputs: object, **named: object) -> list[Step]:
        """Where each layer runs and why, for these inputs or else those of the last call."""
        values = self._order(inputs, named) if inputs or named else ()
        shapes = [self._convert(index, value).shape for index, value in enumerate(values)]
        return [step_info(step) for step in self._steps(*shapes)]

    def profile(self, /, *inputs: object, **named: object) -> list[Step]:
        """Runs the model once, and gives each step with its time."""
        steps, times = self._time(*inputs, **named)
        return [step_info(step, ns / 1e9) for step, ns in zip(steps, times, strict=True)]

    def _pattern_for(self, info: TensorInfo) -> OpenShape | None:
        """The shapes that an input may have. The first axis is taken for the batch."""
        return (None, *info.shape[1:]) if info.shape else info.shape

    def _index_of(self, name: str) -> int:
        if name not in self._indices:
            known = [info.name for info in self.inputs]
            raise InvalidError(f"the model has no input named {name!r}; it has {known}")
        return self._indices[name]

    def _allow_shapes(self, shapes: Mapping[Any, Sequence[int | None]]) -> None:
        for key, shape in shapes.items():
            index = self._index_of(key) if isinstance(key, str) else key
            if index not in range(len(self.inputs)):
                raise InvalidError(f"there is no input {key!r}: the count is {len(self.inputs)}")
            check_limits(tuple(size or 0 for size in shape), f"input {key!r}")
            self._patterns[index] = tuple(shape)
            self._fixed_rows.pop(index, None)

    def _plan_early(self) -> None:
        """If shapes are known but for the batch. Otherwise kernels are chosen at the first call."""
        shapes = []
        for info, pattern in zip(self.inputs, self._patterns, strict=True):
            if pattern is None or None in pattern[1:]:
                return
            batch = info.default_shape[0] if info.default_shape else 1
            shapes.append(tuple(batch if size is None else size for size in pattern))
        try:
            self._output_shapes(*shapes)
        except InvalidError:
            # ONNX states no size for an open first axis, and 1 may be too small for a length.
            is_guess = any(info.shape != info.default_shape for info in self.inputs)
            if not is_guess or self._engine.about["format"] != "onnx":
                raise

    # What follows is called by _native.Function.

    def _ports(self) -> _Ports:
        shapes = [None if shape is None else with_minus_ones(shape) for shape in self._patterns]
        inputs = [
            (info.dtype, shapes[index], self._fixed_rows.get(index, -1))
            for index, info in enumerate(self.inputs)
        ]
        return len(inputs), (*inputs, *((info.dtype, None, -1) for info in self.outputs))

    def _order(
        self, inputs: tuple[object, ...], named: Mapping[str, object] | None
    ) -> tuple[object, ...]:
        count = len(self.inputs)
        if len(inputs) > count:
            raise InvalidError(f"the model's count of inputs is {count}, not {len(inputs)}")
        values = dict(enumerate(inputs))
        for name, value in (named or {}).items():
            index = self._index_of(name)
            if index in values:
                raise InvalidError(f"input {name!r} is given twice")
            values[index] = value
        if len(values) < count:
            missing = [info.name for i, info in enumerate(self.inputs) if i not in values]
            raise InvalidError(f"inputs are missing: {missing}")
        return tuple([values[index] for index in range(count)])

    def _convert(self, index: int, value: object) -> Array:
        info = self.inputs[index]
        what = f"input {info.name!r}"
        array = as_array(value, what)
        self._check_shape(index, array.shape, what)
        try:
            return convert(array, info.dtype, what)
        except InvalidError as error:
            if len(info.scales) == 1:
                formula = f"round(value / {info.scales[0]:g}) + {info.zero_points[0]}"
                error.add_note(f"It is quantised: give {formula}")
            raise

    def _check_shape(self, index: int, shape: Shape, what: str) -> None:
        if not matches(shape, self._patterns[index]):
            raise InvalidError(f"{what} takes the shape {self._patterns[index]}, not {shape}")
        check_limits(shape, what)

    def _batched(self, batch: tuple[int, int, list[Shape | None]]) -> None:
        """A model with its batch built in may read only the first row, or join the rows."""
        index, rows, shapes = batch
        for output, shape in zip(self.outputs, shapes, strict=True):
            if not shape or shape[0] != rows:
                raise InvalidError(
                    f"input {self.inputs[index].name!r} has a first size of "
                    f"{self._fixed_rows[index]} in the file, and with {rows} output "
                    f"{output.name!r} has no row for each: call the model for each part, "
                    "or allow the shape with load(shapes=...)"
                )

    def _planned(self, fallbacks: _Fallbacks) -> None:
        self._engine.warn_of_placement(fallbacks)

    def _moved(self, reason: str) -> None:
        self._engine.warn_of_move(reason)
