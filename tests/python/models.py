# SPDX-License-Identifier: MIT
"""Small models for the tests, and the corpus."""

import os
import signal
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import graph as tflite_writer
import numpy as np
import onnx
import pytest
from decoder import Decoder

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "tools/demo/digits.tflite"
SMOLLM2 = "transformers/smollm2_135m_int4_dynq"
NO_LIMIT = 2**64 - 1
DECODER = Decoder(
    form="float32",
    layers=2,
    width=64,
    hidden=96,
    heads=4,
    kv_heads=2,
    head_size=16,
    vocabulary=203,
    cache=45,
    prefills=(8,),
)


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        subprocess.run([ROOT / "tests/models/missing", path, "a test is skipped"], check=True)
        pytest.skip(f"{path} is missing")
    return path


def parsed(text):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21]>\n' + text)


def text_model(text):
    return parsed(text).SerializeToString()


def identity(kind, shape="[n]"):
    return text_model(f"g ({kind}{shape} x) => ({kind}{shape} y) {{ y = Identity(x) }}")


DOUBLE = text_model("g (float[n, m] x) => (float[n, m] y) { y = Add(x, x) }")
TWO = text_model("""g (float[n, 3] a, float[n, 3] b) => (float[n, 3] sum, float[n, 3] gap) {
    sum = Add(a, b)
    gap = Sub(a, b)
}""")
COUNT = text_model("""g (int64 n, float x) => (float y) {
    go = Constant<value = bool {1}>()
    y = Loop(n, go, x) <body = b (int64 i, bool on, float v) => (bool more, float w) {
        more = Identity(on)
        one = Constant<value = float {1}>()
        w = Add(v, one)
    }>
}""")
FOR_EVER = 2**62


def counter():
    """Signatures: twice, which has no state; add, which gives the new total; and read."""
    tflite_writer.OPERATORS.update(
        VAR_HANDLE=(142, 1, 111), READ_VARIABLE=(143, 1, 0), ASSIGN_VARIABLE=(144, 1, 0)
    )
    tflite_writer.TYPES["resource"] = 13
    file = tflite_writer.File()

    def total(graph):
        handle = graph.apply("VAR_HANDLE", [], (), "resource", {0: "", 1: "total"})
        return handle, graph.apply("READ_VARIABLE", [handle], (1,))

    twice, add, read = (tflite_writer.Graph(file) for _ in range(3))
    x = twice.input("x", (1,))
    twice.outputs["y"] = twice.map("ADD", x, x)
    handle, before = total(add)
    add.outputs["total"] = add.map("ADD", before, add.input("step", (1,)))
    add.apply("ASSIGN_VARIABLE", [handle, add.outputs["total"]], ())
    add.operators[-1][2] = np.array([], np.int32)
    read.outputs["total"] = total(read)[1]
    for name, graph in {"twice": twice, "add": add, "read": read}.items():
        graph.sign(name)
    return file.content()


def digit():
    return np.random.default_rng(0).integers(-128, 128, (1, 8, 8, 1), np.int8)


@contextmanager
def interrupted(seconds=0.1):
    """Expects Ctrl-C, from a thread that can send it only if the GIL is released."""
    timer = threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT])
    # A shell ignores it for what it starts in the background.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
