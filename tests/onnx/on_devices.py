# SPDX-License-Identifier: MIT
"""A residual network, float and QDQ, wholly on the GPU and on the device; an encoder there too."""

import os
import subprocess

import numpy as np
import pytest
from onnxruntime import quantization
from texts import NPU, floats, run, save

NETWORK = """residual (float[N, 3, 24, 24] image) => (float[N, 10] logits) {
    a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(image, stem, bias)
    b = Relu(a)
    c = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(b)
    d = Conv<pads = [1, 1, 1, 1]>(c, wide, bias)
    e = Add(c, d)
    f = Relu(e)
    g = GlobalAveragePool(f)
    h = Flatten(g)
    logits = Gemm<transB = 1>(h, dense)
}"""
ENCODER = """encoder (int64[N, T] ids, int64[N, T] mask) => (float[N, T, 128] hidden) {
    length = Shape<start = 1>(ids)
    places = Slice(positions, zero, length)
    words = Gather(table, ids)
    x = Add(words, places)
    q = MatMul(x, queries)
    keys = Transpose<perm = [0, 2, 1]>(x)
    scores = MatMul(q, keys)
    shown = Cast<to = 1>(mask)
    bias = Log(shown)
    masked = Add(scores, bias)
    shares = Softmax(masked)
    mixed = MatMul(shares, x)
    wide = MatMul(mixed, up)
    active = Gelu(wide)
    narrow = MatMul(active, down)
    hidden = LayerNormalization(narrow, gain)
}"""
IMAGES = floats(2, 3, 24, 24)


class Calibration:
    def __init__(self):
        self.feeds = iter([{"image": IMAGES}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    plain = save(
        tmp_path_factory.mktemp("float"),
        NETWORK,
        stem=floats(16, 3, 3, 3),
        bias=floats(16),
        wide=floats(16, 16, 3, 3) / 10,
        dense=floats(10, 16),
    )
    quantized = tmp_path_factory.mktemp("qdq") / "m.onnx"
    quantization.quantize_static(plain, quantized, Calibration(), per_channel=True)
    return {path: run(path, [IMAGES], "-b", "ref")[0] for path in (plain, quantized)}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save(
        tmp_path_factory.mktemp("encoder"),
        ENCODER,
        zero=[0],
        positions=floats(64, 128),
        table=floats(30000, 128),
        queries=floats(128, 128) / 200,
        up=floats(128, 1024) / 10,
        down=floats(1024, 128),
        gain=floats(128),
    )


@pytest.mark.parametrize("backend, within", [("gpu", ""), ("npu", "tools/vm/run --timeout 600 --")])
def test_strict(models, encoder, backend, within):
    command = " && ".join(
        f"{os.path.abspath(NPU)} run {path} -i {path.parent}/input_0.npy -b {backend} --strict"
        f" -o {path.parent}/{backend}"
        for path in models
    )
    if backend == "npu":
        command += f" && build/tests/device/lengths {encoder} 5 17 9 40 5"
    subprocess.run([*within.split(), "sh", "-c", command], check=True)
    for (path, expected), tolerance in zip(models.items(), (1e-4, 0), strict=True):
        actual = np.load(path.parent / backend / "output_0.npy")
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * abs(expected).max())
