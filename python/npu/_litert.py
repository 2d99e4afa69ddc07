# SPDX-License-Identifier: MIT
"""The everyday calls of LiteRT's Interpreter."""

import enum
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray

from . import _native
from ._arrays import Array, exactly
from ._engine import Engine, Options, Path, whole_number
from ._errors import Error, InvalidError, UnsupportedError, lacking
from ._info import Shape, TensorInfo
from ._signature import Signature, check_limits, matches, with_minus_ones

DELEGATE = "libnpu_delegate.so"
NO_LIMIT = 2**64 - 1
RECURRENT = re.compile("LSTM|RNN|SVDF")


def delegate_path() -> str:
    """The delegate in this package, for LiteRT's own load_delegate()."""
    return os.path.join(os.path.dirname(_native.__file__), "lib", DELEGATE)


class OpResolverType(enum.Enum):
    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def _flag(text: str) -> bool:
    return bool(["false", "0", "true", "1"].index(text.lower()) // 2)


def _limit(text: str) -> int:
    if text == "none":
        return NO_LIMIT
    number, unit = re.findall(r"^(\d+)([KMGT]?)$", text.upper())[0]
    return int(number) << 10 * " KMGT".index(unit or " ")


_DELEGATE_OPTIONS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(["backend", "device", "priority", "scheduler", "isa"], str),
    **dict.fromkeys(["strict", "fp16", "tune"], _flag),
    **dict.fromkeys(["max_memory", "max_iterations"], _limit),
    "threads": int,
}


class Delegate:
    """The options of libnpu's own delegate, for an Interpreter that needs none."""

    def __init__(self, library: Path, options: Mapping[str, object] | None = None) -> None:
        name = os.fsdecode(library)
        if not os.path.basename(name).startswith(DELEGATE):
            raise InvalidError(f"Failed to load delegate from {name}: npu takes only {DELEGATE}")
        self.options: dict[str, Any] = {}
        for key, value in (options or {}).items():
            if key not in _DELEGATE_OPTIONS:
                raise InvalidError(f"npu.load_delegate() does not have the option {key!r}")
            try:
                parsed = _DELEGATE_OPTIONS[key](str(value))
            except (IndexError, ValueError):
                raise InvalidError(f"the option {key!r} cannot be {value!r}") from None
            self.options["backends" if key == "backend" else key] = parsed


def load_delegate(library: Path, options: Mapping[str, object] | None = None) -> Delegate:
    return Delegate(library, options)


def _details(info: TensorInfo, shape: Shape) -> dict[str, Any]:
    stated = info.shape if info.shape and None in info.shape else shape
    is_per_tensor = len(info.scales) == 1
    return {
        "name": info.tensor_name,
        "index": info.file_index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(with_minus_ones(stated), np.int32),
        "dtype": info.dtype.type,
        "quantization": (info.scales[0], info.zero_points[0]) if is_per_tensor else (0.0, 0),
        "quantization_parameters": {
            "scales": np.array(info.scales, np.float32),
            "zero_points": np.array(info.zero_points, np.int32),
            "quantized_dimension": info.quantized_axis,
            "block_size": 0,
        },
        "sparsity_parameters": {},
    }


class _Subgraph(Signature):
    """LiteRT resizes any axis, and converts no array."""

    _is_recurrent: bool | None = None

    def _pattern_for(self, info: TensorInfo) -> None:
        return None

    def _convert(self, index: int, value: object) -> Array:
        info = self.inputs[index]
        what = f"input {info.name!r}"
        array = exactly(value, info.dtype, what)
        check_limits(array.shape, what)
        return array

    def reallocate(self, shapes: Sequence[Shape]) -> None:
        """LiteRT then clears the state of recurrent layers, even if that keeps its size."""
        if self._is_recurrent is None:
            names = {name for layers, *_ in self._steps(*shapes) for _, name, _ in layers}
            self._is_recurrent = any(map(RECURRENT.search, names))
        if self._is_recurrent:
            self._engine.pool.reset()


def _by_name(infos: Sequence[TensorInfo]) -> dict[str, int]:
    return dict(sorted((info.name, index) for index, info in enumerate(infos)))


class SignatureRunner:
    def __init__(self, subgraph: _Subgraph) -> None:
        self._subgraph = subgraph
        self._inputs, self._outputs = _by_name(subgraph.inputs), _by_name(subgraph.outputs)
        self._input_shapes = [info.default_shape for info in subgraph.inputs]
        self._output_shapes = [info.default_shape for info in subgraph.outputs]

    def __call__(self, /, **inputs: object) -> dict[str, Array]:
        values = self._subgraph._order((), inputs)
        arrays = [self._subgraph._convert(index, value) for index, value in enumerate(values)]
        shapes = [array.shape for array in arrays]
        if shapes != self._input_shapes:
            self._subgraph.reallocate(shapes)
            self._input_shapes = shapes
        outputs = self._subgraph.run(*arrays)
        self._output_shapes = [output.shape for output in outputs]
        return {name: outputs[index] for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        infos, shapes = self._subgraph.inputs, self._input_shapes
        return {name: _details(infos[i], shapes[i]) for name, i in self._inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        infos, shapes = self._subgraph.outputs, self._output_shapes
        return {name: _details(infos[i], shapes[i]) for name, i in self._outputs.items()}


class Interpreter:
    """Has only a model's inputs and outputs, under the file's numbers. For one thread at a time."""

    def __init__(
        self,
        model_path: Path | None = None,
        model_content: bytes | bytearray | memoryview | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        **experimental: object,
    ) -> None:
        for name, value in experimental.items():
            if value or not name.startswith("experimental_"):
                raise UnsupportedError(f"npu.Interpreter does not have the option {name!r}")
        if bool(model_path) == bool(model_content):
            raise InvalidError("one of model_path and model_content must be given")
        options: Options = {"threads": whole_number("num_threads", num_threads, 1, 32) or 1}
        if experimental_op_resolver_type is OpResolverType.BUILTIN_REF:
            options["backends"] = "ref"
        for delegate in experimental_delegates or []:
            if not isinstance(delegate, Delegate):
                raise UnsupportedError(
                    "npu.Interpreter takes only delegates of npu.load_delegate()"
                )
            options.update(delegate.options)  # type: ignore[typeddict-item]
        self._engine = Engine(
            os.fsdecode(model_path) if model_path else model_content or b"", options
        )
        if self._engine.about["format"] != "tflite":
            raise InvalidError("this is an ONNX model: use npu.InferenceSession or npu.load")

        main = self._main = _Subgraph(self._engine)
        self._input_places = {info.file_index: i for i, info in enumerate(main.inputs)}
        self._output_places = {info.file_index: i for i, info in enumerate(main.outputs)}
        self._inputs = [np.zeros(info.default_shape, info.dtype) for info in main.inputs]
        self._outputs = [np.zeros(info.default_shape, info.dtype) for info in main.outputs]
        self._is_allocated = False
        self._runners: dict[str, SignatureRunner] = {}

    # A __getattr__() would slow every call down.
    @property
    def get_tensor_details(self) -> NoReturn:
        raise lacking(self, "get_tensor_details")

    @property
    def num_subgraphs(self) -> NoReturn:
        raise lacking(self, "num_subgraphs")

    def allocate_tensors(self) -> None:
        given = [array.shape for array in self._inputs]
        if not self._is_allocated:
            self._main.reallocate(given)
        shapes = self._main._output_shapes(*given)
        for index, (shape, old) in enumerate(zip(shapes, self._outputs, strict=True)):
            if shape is not None and shape != old.shape:
                self._outputs[index] = np.zeros(shape, old.dtype)
        self._is_allocated = True

    def get_input_details(self) -> list[dict[str, Any]]:
        pairs = zip(self._main.inputs, self._inputs, strict=True)
        return [_details(info, array.shape) for info, array in pairs]

    def get_output_details(self) -> list[dict[str, Any]]:
        pairs = zip(self._main.outputs, self._outputs, strict=True)
        return [_details(info, array.shape) for info, array in pairs]

    def resize_tensor_input(self, input_index: int, tensor_size: Any, strict: bool = False) -> None:
        place = self._input_place(input_index)
        info = self._main.inputs[place]
        what = f"input {info.tensor_name!r}"
        shape = check_limits(tuple(int(size) for size in tensor_size), what)
        if strict and not matches(shape, info.shape):
            raise Error(f"a strict resize keeps {what} to the shape {info.shape}, not {shape}")
        if shape != self._inputs[place].shape:
            self._inputs[place] = np.zeros(shape, info.dtype)
            self._is_allocated = False

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        place = self._input_place(tensor_index)
        tensor = self._inputs[place]
        if type(value) is not ndarray or value.dtype is not tensor.dtype:
            value = self._main._convert(place, value)
        if value.shape != tensor.shape:
            raise InvalidError(
                f"input {self._main.inputs[place].tensor_name!r} has the shape {tensor.shape}, "
                f"not {value.shape}; resize_tensor_input() changes it"
            )
        tensor[...] = value

    def invoke(self) -> None:
        if not self._is_allocated:
            raise Error("invoke() needs allocate_tensors() first, and again after a resize")
        self._outputs = self._main.run(*self._inputs)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        if subgraph_index:
            raise UnsupportedError("get_tensor() has only subgraph 0: use get_signature_runner()")
        place = self._output_places.get(tensor_index)
        return (self._tensor(tensor_index) if place is None else self._outputs[place]).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor itself, to read or write in place."""
        self._tensor(tensor_index)
        return lambda: self._tensor(tensor_index)[...]

    def reset_all_variables(self) -> None:
        self._engine.pool.reset()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        runners = {key: self.get_signature_runner(key) for key in self._engine.about["signatures"]}
        return {
            key: {"inputs": list(runner._inputs), "outputs": list(runner._outputs)}
            for key, runner in runners.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        keys = self._engine.about["signatures"]
        if signature_key is None and len(keys) != 1:
            raise InvalidError(f"signature_key must be given: the model's signatures are {keys}")
        key = keys[0] if signature_key is None else signature_key
        if key not in self._runners:
            self._runners[key] = SignatureRunner(_Subgraph(self._engine, key))
        return self._runners[key]

    def _input_place(self, index: int) -> int:
        try:
            return self._input_places[index]
        except KeyError:
            known = list(self._input_places)
            raise InvalidError(f"tensor {index} is no input: those are {known}") from None

    def _tensor(self, index: int) -> Array:
        if index in self._input_places:
            return self._inputs[self._input_places[index]]
        if index in self._output_places:
            return self._outputs[self._output_places[index]]
        raise InvalidError(
            f"npu.Interpreter has only inputs and outputs, and tensor {index} is none"
        )


class lite:
    """For `import npu as tf`."""

    Interpreter = Interpreter

    class experimental:
        OpResolverType = OpResolverType
        load_delegate = staticmethod(load_delegate)
