# SPDX-License-Identifier: MIT
"""Times one model in a peer runtime, with the options and the JSON of `npu bench`."""

import argparse
import ctypes
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

EMPTY_CALLS = 2000


class Runtime(Protocol):
    """A loaded model. With no path it has no operators, and running it is the empty call."""

    run: Callable[[], object]
    reset: Callable[[], object]

    def set_input(self, index: int, value: Any) -> None: ...


class LiteRT:
    """The interpreter as it comes, which gives to XNNPACK all that XNNPACK takes."""

    def __init__(self, model: str | bytes | None, inputs: list[Any], threads: int) -> None:
        from ai_edge_litert.interpreter import Interpreter

        path = model if isinstance(model, str) else None
        content = None if path else model or self.empty_model()
        self.interpreter = Interpreter(model_path=path, model_content=content, num_threads=threads)
        self.interpreter.allocate_tensors()
        self.run = self.interpreter.invoke
        self.reset = self.interpreter.reset_all_variables

    @staticmethod
    def empty_model() -> bytes:
        import flatbuffers
        from ai_edge_litert import schema_py_generated as schema

        model, graph, tensor = schema.ModelT(), schema.SubGraphT(), schema.TensorT()
        tensor.shape = [1]
        graph.tensors, graph.inputs, graph.outputs, graph.operators = [tensor], [0], [0], []
        model.version, model.subgraphs, model.buffers = 3, [graph], [schema.BufferT()]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def set_input(self, index: int, value: Any) -> None:
        self.interpreter.set_tensor(self.interpreter.get_input_details()[index]["index"], value)


class OpenVINO:
    """The CPU plug-in, tuned for latency, in fp32 where it would otherwise choose bf16 or fp16."""

    def __init__(self, path: str | None, inputs: list[Any], threads: int) -> None:
        import openvino

        core = openvino.Core()
        if path:
            # It would otherwise keep a batch size open, which is slower.
            model = core.read_model(path)
            model.reshape({index: list(value.shape) for index, value in enumerate(inputs)})
        else:
            parameter = openvino.opset13.parameter([1], openvino.Type.f32)
            model = openvino.Model([parameter], [parameter])
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",
        }
        self.request = core.compile_model(model, "CPU", config).create_infer_request()
        self.run: Callable[[], object] = lambda: self.request.infer(share_outputs=True)
        self.reset = self.request.reset_state

    def set_input(self, index: int, value: Any) -> None:
        self.request.get_input_tensor(index).data.reshape(value.shape)[...] = value


class OnnxRuntime:
    """With all its optimisations, on bound memory. An input that is not given is zeros."""

    def __init__(self, path: str | None, inputs: list[Any], threads: int) -> None:
        import numpy
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        inputs = inputs or [numpy.zeros(1, numpy.int64)]
        for symbol, size in zip(("batch_size", "sequence_length"), inputs[0].shape, strict=False):
            options.add_free_dimension_override_by_name(symbol, size)
        session = onnxruntime.InferenceSession(path or self.empty_model(), options)
        binding = session.io_binding()
        self.inputs = []
        for index, port in enumerate(session.get_inputs()):
            element = port.type.removeprefix("tensor(")[:-1]
            dtype = "float32" if element == "float" else element
            self.inputs.append(numpy.zeros(inputs[min(index, len(inputs) - 1)].shape, dtype))
            binding.bind_cpu_input(port.name, self.inputs[-1])
        for port in session.get_outputs():
            binding.bind_output(port.name)
        self.run: Callable[[], object] = lambda: session.run_with_iobinding(binding)
        self.reset: Callable[[], object] = lambda: None

    @staticmethod
    def empty_model() -> bytes:
        from onnx.parser import parse_model

        text = '<ir_version: 8, opset_import: ["" : 17]> empty (int64[1] x) => (int64[1] x) {}'
        return bytes(parse_model(text).SerializeToString())

    def set_input(self, index: int, value: Any) -> None:
        self.inputs[index][...] = value


RUNTIMES: dict[str, tuple[str, Callable[[str | None, list[Any], int], Runtime]]] = {
    "litert": ("ai_edge_litert.interpreter", LiteRT),
    "openvino": ("openvino", OpenVINO),
    "onnxruntime": ("onnxruntime", OnnxRuntime),
}


def block_telemetry() -> None:
    """OpenVINO imports its converter, which reports the import, unless that import fails."""
    modules: dict[str, Any] = sys.modules
    modules["openvino.tools.ovc"] = modules["openvino_telemetry"] = None


def limit_isa(library: str, isa: str) -> None:
    if ctypes.CDLL(library).limit_isa(isa == "avxvnni"):
        sys.exit(f"this machine cannot hold a peer to {isa}; add --free-peers")


def memory_kib(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def time_runs(runtime: Runtime, count: int) -> list[float]:
    run, reset, clock = runtime.run, runtime.reset, time.perf_counter_ns
    times = []
    for _ in range(count):
        reset()
        start = clock()
        run()
        times.append(clock() - start)
    return [ns / 1e6 for ns in times]


def measure(args: argparse.Namespace) -> dict[str, float]:
    import numpy

    module, load = RUNTIMES[args.runtime]
    importlib.import_module(module)
    inputs = [numpy.load(path) for path in args.input]
    baseline_kib = memory_kib("VmRSS")

    start = time.perf_counter()
    runtime = load(args.model, inputs, args.threads)
    load_ms = (time.perf_counter() - start) * 1e3
    for index, value in enumerate(inputs):
        runtime.set_input(index, value)
    times = time_runs(runtime, args.warmup + args.iterations)
    peak_kib = memory_kib("VmHWM")
    del runtime

    empty_ms = statistics.median(time_runs(load(None, [], args.threads), EMPTY_CALLS))
    return {
        "load_ms": load_ms,
        "first_run_ms": times[0] - empty_ms,
        "min_ms": min(times[args.warmup :]) - empty_ms,
        "median_ms": statistics.median(times[args.warmup :]) - empty_ms,
        "empty_call_ms": empty_ms,
        "peak_memory_kib": peak_kib - baseline_kib,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=RUNTIMES)
    parser.add_argument("model")
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--warmup", type=int, required=True)
    parser.add_argument("--iterations", type=int, required=True)
    parser.add_argument("--limit-isa", nargs=2, metavar=("LIBRARY", "ISA"))
    args = parser.parse_args()

    block_telemetry()
    if args.limit_isa:
        limit_isa(*args.limit_isa)
    print(json.dumps(measure(args)))


if __name__ == "__main__":
    main()
