# SPDX-License-Identifier: MIT
"""What a call from Python costs beside LiteRT's set, invoke and get, and what two threads gain.

Rivals take turns in many short rounds. A call's time is that of its best round, and a throughput is
the median round's. The status is 1 if a target is missed.
"""

import argparse
import statistics
import sys
import threading
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import npu
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from graph import File, Graph

CORPUS = Path("../shared/models")
CALLS_IN_ROUND = 200
SECONDS_IN_ROUND = 0.25
LEAST_GAIN = 1.8


def one_addition() -> bytes:
    file = File()
    graph = Graph(file)
    x = graph.input("x", (1, 4))
    graph.outputs["y"] = graph.map("ADD", x, x)
    return bytes(file.content())


def set_invoke_get(interpreter: Any, value: Any) -> Callable[[], object]:
    interpreter.allocate_tensors()
    given = interpreter.get_input_details()[0]["index"]
    result = interpreter.get_output_details()[0]["index"]

    def call() -> object:
        interpreter.set_tensor(given, value)
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return call


def ones_for(model: Any) -> Any:
    return np.ones(model.inputs[0].default_shape, model.inputs[0].dtype)


def compare_calls(name: str, content: bytes, rounds: int) -> bool:
    model = npu.load(content, backends="cpu", threads=1)
    value = ones_for(model)
    calls = [
        lambda: model(value),
        set_invoke_get(npu.Interpreter(model_content=content, num_threads=1), value),
        set_invoke_get(Interpreter(model_content=content, num_threads=1), value),
    ]
    times = [[timeit.timeit(call, number=CALLS_IN_ROUND) for call in calls] for _ in range(rounds)]
    ours, compatible, litert = np.min(times, axis=0) / CALLS_IN_ROUND * 1e6
    print(f"{name:<20} {ours:>10.2f} {compatible:>16.2f} {litert:>10.2f}")
    return bool(ours <= litert)


def calls_per_second(call: Callable[[], object], thread_count: int, calls: int) -> float:
    threads = [
        threading.Thread(target=lambda: [call() for _ in range(calls)]) for _ in range(thread_count)
    ]
    start = time.perf_counter()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return thread_count * calls / (time.perf_counter() - start)


def compare_threads(path: Path, rounds: int) -> bool:
    model = npu.load(path, backends="cpu", threads=1)
    value = ones_for(model)
    calls = 1 + int(SECONDS_IN_ROUND * calls_per_second(lambda: model(value), 2, 3) / 2)
    rates = [
        [calls_per_second(lambda: model(value), count, calls) for count in (1, 2)]
        for _ in range(rounds)
    ]
    one, two = map(statistics.median, zip(*rates, strict=True))
    print(f"\n{path}, {1000 / one:.1f} ms a call")
    print(f"calls a second: {one:.1f} from one thread, {two:.1f} from two: {two / one:.2f} times")
    return bool(two >= LEAST_GAIN * one)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="for threads; calls get ten times")
    parser.add_argument(
        "--model",
        type=Path,
        default=CORPUS / "resnet50_224_rand_i8/model.tflite",
        help="for threads; it should take over 5 ms",
    )
    args = parser.parse_args()
    tiny = {
        "one addition": one_addition(),
        "the demo's digits": Path("tools/demo/digits.tflite").read_bytes(),
        "anomaly_toycar_i8": (CORPUS / "anomaly_toycar_i8/model.tflite").read_bytes(),
    }
    print(f"{'µs a call':<20} {'model(x)':>10} {'npu.Interpreter':>16} {'LiteRT':>10}")
    results = [compare_calls(name, content, 10 * args.rounds) for name, content in tiny.items()]
    results.append(compare_threads(args.model, args.rounds))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
