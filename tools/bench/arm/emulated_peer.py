# SPDX-License-Identifier: MIT
"""Runs a model twice in a peer, inside the emulator, with a mark before and after the second."""

import ctypes
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def limit_compute_library() -> None:
    """Arm NN has no option for it, and it would start a thread for each of the host's cores."""
    library = ctypes.CDLL("libarm_compute.so.20")
    get_scheduler = library["_ZN11arm_compute9Scheduler3getEv"]
    get_scheduler.restype = ctypes.c_void_p
    set_threads = library["_ZN11arm_compute12CPPScheduler15set_num_threadsEj"]
    set_threads(ctypes.c_void_p(get_scheduler()), 1)


def load_armnn(model: Path, values: list[Any]) -> Callable[[], object]:
    """CpuAcc alone, so that nothing falls back to Arm NN's reference back end."""
    import pyarmnn as armnn

    limit_compute_library()
    parser = armnn.ITfLiteParser()
    network = parser.CreateNetworkFromBinaryFile(str(model))
    runtime = armnn.IRuntime(armnn.CreationOptions())
    optimized, _ = armnn.Optimize(
        network, [armnn.BackendId("CpuAcc")], runtime.GetDeviceSpec(), armnn.OptimizerOptions()
    )
    number, _ = runtime.LoadNetwork(optimized)
    source = parser.GetNetworkInputBindingInfo(0, parser.GetSubgraphInputTensorNames(0)[0])
    result = parser.GetNetworkOutputBindingInfo(0, parser.GetSubgraphOutputTensorNames(0)[0])
    inputs = armnn.make_input_tensors([source], values)
    outputs = armnn.make_output_tensors([result])
    return lambda: runtime.EnqueueWorkload(number, inputs, outputs)


def load_litert(model: Path, values: list[Any]) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(model), num_threads=1)
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), values, strict=True):
        interpreter.set_tensor(details["index"], value)
    return lambda: interpreter.invoke()


def load_litert_decoder(model: Path, prompt: Any) -> Callable[[], object]:
    """One step at the prompt's end. What the cache holds changes no count, so it stays empty."""
    from litert_decoder import Conversation

    decode = Conversation(str(model), 1).decode
    decode.fill(prompt[-1:].tolist(), len(prompt))
    return lambda: decode.run()


def main() -> None:
    peer, folder = sys.argv[1], Path(sys.argv[2])
    if (folder / "prompt.npy").exists():
        run = load_litert_decoder(folder / "model.tflite", np.load(folder / "prompt.npy"))
    else:
        load = {"armnn": load_armnn, "litert": load_litert}[peer]
        run = load(folder / "model.tflite", list(map(np.load, sorted(folder.glob("input_*.npy")))))
    run()
    os.getppid()
    run()
    os.getppid()


if __name__ == "__main__":
    main()
