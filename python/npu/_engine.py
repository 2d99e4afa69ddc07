# SPDX-License-Identifier: MIT
"""A file with its options, and all that its signatures and conversations share."""

from __future__ import annotations

import operator
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from . import _native
from ._errors import InvalidError, warn_of_fallback

if TYPE_CHECKING:
    from ._native import _Fallbacks, _Options

Path: TypeAlias = str | os.PathLike[str] | os.PathLike[bytes]
Source: TypeAlias = Path | bytes | bytearray | memoryview

PRIORITIES = ("normal", "low", "high")
MOST_WARNINGS = 8


class Options(TypedDict, total=False):
    """The fields of npu_plan_options. None is the default."""

    backends: str | Sequence[str] | None
    threads: int | None
    strict: bool
    fp16: bool
    tune: bool
    device: Path | None
    isa: str | None
    scheduler: Literal["single", "pool", "openmp"] | None
    priority: Literal["low", "normal", "high"] | None
    max_memory: int | None
    max_iterations: int | None


def encode(text: str | None) -> bytes | None:
    if text is None:
        return None
    if not isinstance(text, str):
        raise TypeError(f"expected a string, not {text!r}")
    return text.encode(errors="surrogateescape")


def whole_number(name: str, value: Any, low: int, bits: int) -> int:
    """None gives 0, which libnpu takes as the default."""
    if value is None:
        return 0
    if not hasattr(value, "__index__") or not low <= operator.index(value) < 1 << bits:
        raise InvalidError(f"{name} is a whole number from {low} to 2**{bits} - 1, not {value!r}")
    return operator.index(value)


def _native_options(options: Options) -> _Options:
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(f"unknown option {min(unknown)!r}; there are {known}")
    backends, device = options.get("backends"), options.get("device")
    priority = options.get("priority") or "normal"
    if priority not in PRIORITIES:
        raise InvalidError(f"priority is low, normal or high, not {priority!r}")
    return (
        encode(backends if backends is None or isinstance(backends, str) else ",".join(backends)),
        None if device is None else os.fsencode(device),
        encode(options.get("isa")),
        encode(options.get("scheduler")),
        whole_number("threads", options.get("threads"), 0, 32),
        bool(options.get("strict")),
        bool(options.get("fp16")),
        bool(options.get("tune")),
        whole_number("max_memory", options.get("max_memory"), 1, 64),
        whole_number("max_iterations", options.get("max_iterations"), 1, 64),
        PRIORITIES.index(priority),
    )


def lasting(source: Source) -> str | bytes:
    """A path that another process can use too, or content that cannot change."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    path = os.fsdecode(source)
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def read_graph(source: str | bytes, signature: str | None = None) -> _native.Graph:
    if isinstance(source, str):
        return _native.Graph(os.fsencode(source), None, encode(signature))
    try:
        return _native.Graph(None, source, encode(signature))
    except InvalidError as error:
        if source.endswith((b".tflite", b".onnx")):
            error.add_note("bytes are a model's content; give a path as os.fsdecode(path)")
        raise


class Engine:
    def __init__(self, source: Source, options: Options, signature: str | None = None) -> None:
        self.options = _native_options(options)
        self.source = lasting(source)
        self.graph = read_graph(self.source, signature)
        self.about = self.graph.about()
        self.pool = _native.Pool(self.graph, self.options)
        self._recipe = (self.source, options, signature)
        self._warnings: set[str] = set()
        # Nobody has asked for a device, and the machine has none.
        self._expects_cpu = self.options[:2] == (None, None) and not _native.has_device()

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, self._recipe

    def _warn(self, message: str) -> None:
        if message in self._warnings:
            return
        warn_of_fallback(message)
        # Reasons may name shapes, of which there is no end.
        if len(self._warnings) > 16 * MOST_WARNINGS:
            self._warnings.clear()
        self._warnings.add(message)

    def warn_of_placement(self, fallbacks: _Fallbacks) -> None:
        found = [pair for pair in dict.fromkeys(fallbacks) if not self._is_expected(pair[0])]
        for backend, reason in found[:MOST_WARNINGS]:
            self._warn(f"operators fell back to {backend} ({reason})")
        if len(found) > MOST_WARNINGS:
            self._warn("more operators fell back; placement() gives every reason")

    def _is_expected(self, backend: str) -> bool:
        return self._expects_cpu and backend == "cpu"

    def warn_of_move(self, reason: str) -> None:
        self._warn(f"the device's work moved to the CPU: {reason}")
