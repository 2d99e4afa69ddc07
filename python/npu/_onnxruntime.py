# SPDX-License-Identifier: MIT
"""The everyday calls of ONNX Runtime's InferenceSession."""

import enum
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._arrays import Array, exactly
from ._engine import Engine, Options, Source
from ._errors import InvalidError, UnsupportedError, lacking, warn_of_fallback
from ._info import OpenShape, Shape, TensorInfo
from ._signature import Signature

CPU, GPU, NPU = "CPUExecutionProvider", "GPUExecutionProvider", "NPUExecutionProvider"
BACKENDS = {NPU: "npu", GPU: "gpu", CPU: "cpu"}
TYPE_NAMES = {"float32": "float", "float64": "double"}
NO_VERSION = 2**63 - 1

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def get_all_providers() -> list[str]:
    return list(BACKENDS)


def get_available_providers() -> list[str]:
    """The default order. The GPU is used only if it is named."""
    return [NPU, CPU] if _native.has_device() else [CPU]


def get_device() -> str:
    return "NPU" if _native.has_device() else "CPU"


def set_default_logger_severity(severity: int) -> None:
    """libnpu logs nothing at any level."""


def disable_telemetry_events() -> None:
    """libnpu has none."""


class _Lacking:
    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise lacking(self, name)


@dataclass(slots=True)
class _Settings(_Lacking):
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def __setattr__(self, name: str, value: object) -> None:
        if value and name in ("enable_profiling", "optimized_model_filepath", "terminate"):
            raise lacking(self, name)
        object.__setattr__(self, name, value)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidError(f"there is no configuration entry {key!r}")
        return self._entries[key]


@dataclass(slots=True)
class SessionOptions(_Settings):
    """intra_op_num_threads counts. The others tune ONNX Runtime's own workings, and do nothing."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)


@dataclass(slots=True)
class RunOptions(_Settings):
    only_execute_path_to_fetches: bool = False
    terminate: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _node_arg(info: TensorInfo, planned: Shape | None = None) -> NodeArg:
    stated = [
        name if size is None else size
        for size, name in zip(info.shape or (), info.axis_names, strict=True)
    ]
    element = TYPE_NAMES.get(info.type, info.type.replace("_", ""))
    return NodeArg(info.name, f"tensor({element})", stated if planned is None else [*planned])


class _Graph(Signature):
    """ONNX Runtime keeps to the stated shapes, and converts no array."""

    def _pattern_for(self, info: TensorInfo) -> OpenShape | None:
        # It checks nothing for an input of no axes, so scripts give those one.
        return info.shape or None

    def _convert(self, index: int, value: object) -> Array:
        info = self.inputs[index]
        what = f"input {info.name!r}"
        array = exactly(value, info.dtype, what)
        self._check_shape(index, array.shape, what)
        return array


def _choose(providers: Providers | None) -> list[str]:
    if isinstance(providers, str):
        providers = [providers]
    if not providers:
        return get_available_providers()
    names = [provider if isinstance(provider, str) else provider[0] for provider in providers]
    for name in names:
        if name not in BACKENDS:
            warn_of_fallback(f"npu skips the provider {name!r}; it has {', '.join(BACKENDS)}")
    return [name for name in dict.fromkeys([*names, CPU]) if name in BACKENDS]


class InferenceSession(_Lacking):
    """Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **others: object,
    ) -> None:
        """Providers' options tune ONNX Runtime's own workings, and do nothing."""
        for name in others.keys() & {"disabled_optimizers", "enable_fallback"}:
            raise UnsupportedError(f"npu.InferenceSession does not have the option {name!r}")
        self._options = sess_options or SessionOptions()
        self._start(path_or_bytes, providers)

    def _start(self, source: Source, providers: Providers | None) -> None:
        names = _choose(providers)
        options: Options = {
            "backends": [BACKENDS[name] for name in names],
            "threads": max(self._options.intra_op_num_threads, 0),
        }
        graph = _Graph(Engine(source, options))
        graph._plan_early()
        self._graph, self._providers = graph, names
        self._output_places = {info.name: index for index, info in enumerate(graph.outputs)}

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, object],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        names = [] if output_names is None else list(output_names)
        for name in names:
            if name not in self._output_places:
                known = list(self._output_places)
                raise InvalidError(f"the model has no output named {name!r}; it has {known}")
        outputs = self._graph.run(*self._graph._order((), input_feed))
        if not names:
            return outputs
        return [outputs[self._output_places[name]] for name in names]

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self._graph.inputs]

    def get_outputs(self) -> list[NodeArg]:
        inputs, outputs = self._graph.inputs, self._graph.outputs
        if any(info.shape != info.default_shape for info in inputs):
            return [_node_arg(info) for info in outputs]
        shapes = self._graph._output_shapes(*(info.default_shape for info in inputs))
        return [_node_arg(info, shape) for info, shape in zip(outputs, shapes, strict=True)]

    def get_modelmeta(self) -> ModelMetadata:
        about = self._graph._engine.about
        return ModelMetadata(
            producer_name=about["producer"] or "",
            graph_name=about["graph_name"] or "",
            domain=about["domain"] or "",
            description=about["description"] or "",
            graph_description=about["graph_description"] or "",
            version=NO_VERSION if about["version"] == -1 else about["version"],
            custom_metadata_map=dict(about["properties"]),
        )

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {} for name in self._providers}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        self._start(self._graph._engine.source, providers)

    def get_session_options(self) -> SessionOptions:
        return self._options
