# SPDX-License-Identifier: MIT
"""Runs one case in libnpu and in LiteRT, in one process and in turns."""

import ctypes
import itertools
import math
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p, sizeof
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import kinds
import numpy as np
from library import Library, NpuError, PlanOptions
from network import Network
from peer import LiteRT
from writer import write_model

BURST_NS = 100_000
CONTEST_NS = 6_000_000
MIN_TURNS = 3
# A close or a lost contest goes on for this many times as long, for both sides.
CLOSE_RATIO, CLOSE_FACTOR = 1.1, 4
MOST_EXACT_MULTIPLY_ADDS = 2_000_000
FLOAT_TOLERANCE = 1e-4
# Of the outputs' spread. LiteRT's integers are not the reference's, and both round dynamic inputs.
ROUNDED_TOLERANCE = 0.05

Call = Callable[[], object]


class WorkloadInfo(ctypes.Structure):
    """The start of it."""

    _fields_ = (
        ("size", c_size_t),
        ("guid", c_uint64),
        ("backend", c_char_p),
        ("kernel", c_char_p),
        ("reason", c_char_p),
        ("counts", c_uint64 * 4),
    )


@dataclass
class Outcome:
    case: str
    layers: str
    multiply_adds: int
    bytes: int
    kernels: str = ""
    ours_ns: float = 0
    ratio: float = 0  # LiteRT's time over that
    fault: str = ""  # of libnpu
    refusal: str = ""  # by LiteRT


def burst_ns(call: Call, count: int) -> float:
    start = time.perf_counter_ns()
    for _ in itertools.repeat(None, count):
        call()
    return (time.perf_counter_ns() - start) / count


def least_ns(call: Call, count: int, bursts: int = 2) -> float:
    return min(burst_ns(call, count) for _ in range(bursts))


def race(ours: Call, theirs: Call, extra_ns: Callable[[], float]) -> tuple[float, float]:
    """
    libnpu's best time, and the median over the turns of LiteRT's time over it, since a shared
    core changes its speed between turns. A side's first burst finds the other's data in the cache.
    """
    best = [burst_ns(ours, 1), burst_ns(theirs, 1)]
    ratios = []
    start = time.thread_time_ns()
    while True:
        our_ns = least_ns(ours, math.ceil(BURST_NS / best[0]))
        their_ns = least_ns(theirs, math.ceil(BURST_NS / best[1]))
        best = [min(best[0], our_ns), min(best[1], their_ns)]
        ratios.append((their_ns - extra_ns()) / our_ns)
        ratio = statistics.median(ratios)
        factor = CLOSE_FACTOR if ratio < CLOSE_RATIO else 1
        is_late = time.thread_time_ns() - start > CONTEST_NS * factor
        if is_late and (len(ratios) >= MIN_TURNS * factor or min(ratios) > 10):
            return best[0], ratio


def differs(ours: Any, theirs: Any, dtype: str) -> bool:
    ours, theirs = ours.astype("float32"), theirs.astype("float32")
    if dtype in ("float32", "float16"):
        return not abs(ours - theirs).max() <= FLOAT_TOLERANCE * max(abs(theirs).max(), 1)
    allowed = ROUNDED_TOLERANCE * max(theirs.std(), 0.1) + (dtype != "dynamic")
    return not np.sqrt(np.square(ours - theirs).mean()) <= allowed


def traffic(net: Network) -> int:
    """The bytes that any runtime must read and write."""
    tensors = [tensor for tensor, _ in net.unfilled] + net.graph.outputs
    return sum(math.prod(tensor.shape) * np.dtype(tensor.dtype).itemsize for tensor in tensors)


class Contest:
    def __init__(self, library: Path, isa: str, folder: Path | None) -> None:
        self.npu = Library(library)
        self.npu.c.npu_runner_input.restype = c_void_p
        self.isa = isa
        self.folder = folder
        self.our_empty = partial(self.npu.c.npu_runner_destroy, c_void_p())
        self.their_empty = LiteRT(None, [], 1).run

    def extra_ns(self) -> float:
        """What LiteRT takes for a model with no operators, beyond an empty call into libnpu."""
        return least_ns(self.their_empty, 20) - least_ns(self.our_empty, 20)

    def kernels(self, plan: c_void_p) -> str:
        names = []
        for index in range(self.npu.c.npu_plan_workload_count(plan)):
            info = WorkloadInfo(sizeof(WorkloadInfo))
            self.npu.call("plan_workload_info", plan, c_size_t(index), byref(info))
            names.append((info.kernel if info.backend == b"cpu" else info.backend).decode())
        return " ".join(names)

    def start(self, stack: ExitStack, model: bytes, inputs: list[Any], outcome: Outcome) -> Any:
        """A runner that has run once."""
        npu, enter = self.npu, stack.enter_context
        options = PlanOptions(sizeof(PlanOptions), b"cpu,ref", isa=self.isa.encode(), threads=1)
        loaded = enter(npu.handle("model", "load_memory", model, c_size_t(len(model)), None))
        plan = enter(npu.handle("plan", "create", loaded, byref(options)))
        runner = enter(npu.handle("runner", "create", plan, None))
        outcome.kernels = self.kernels(plan)
        for index, value in enumerate(inputs):
            address = npu.c.npu_runner_input(runner, c_size_t(index))
            ctypes.memmove(address, value.ctypes.data, value.nbytes)
        npu.call("runner_run", runner)
        return runner

    def check(self, net: Network, model: bytes, ours: Any, peer: LiteRT) -> str:
        if net.element != "float32" and net.multiply_adds <= MOST_EXACT_MULTIPLY_ADDS:
            inputs = [tensor.value for tensor in net.graph.inputs]
            is_exact = np.array_equal(ours, self.npu.run(model, inputs, 1, "ref", 1)[0])
            return "" if is_exact else "its result is not that of ref"
        theirs = peer.interpreter.get_tensor(peer.interpreter.get_output_details()[0]["index"])
        return "its result is far from LiteRT's" if differs(ours, theirs, net.dtype) else ""

    def save(self, folder: Path, model: bytes, inputs: list[Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.tflite").write_bytes(model)
        for index, value in enumerate(inputs):
            np.save(folder / f"input_{index}.npy", value)

    def run(self, case: str) -> Outcome:
        net = kinds.draw(case)
        model, inputs = write_model([net.graph]), [tensor.value for tensor in net.graph.inputs]
        outcome = Outcome(case, ", ".join(net.words), net.multiply_adds, traffic(net))
        if self.folder:
            self.save(self.folder / case, model, inputs)
        try:
            peer = LiteRT(model, inputs, 1)
            for index, value in enumerate(inputs):
                peer.set_input(index, value)
            peer.run()
        except (RuntimeError, ValueError) as error:
            outcome.refusal = " ".join(str(error).split())
            return outcome
        try:
            with ExitStack() as stack:
                runner = self.start(stack, model, inputs, outcome)
                outcome.fault = self.check(net, model, self.npu.read_output(runner, 0), peer)
                ours = partial(self.npu.c.npu_runner_run, runner)
                outcome.ours_ns, outcome.ratio = race(ours, peer.run, self.extra_ns)
        except NpuError as error:
            outcome.fault = str(error)
        return outcome
