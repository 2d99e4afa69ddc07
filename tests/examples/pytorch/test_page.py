# SPDX-License-Identifier: MIT
"""Runs the blocks of pytorch.md. Without NPU_EXPORT, stand-ins replace its exports."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

ROOT = Path(__file__).resolve().parents[3]
PHOTOS = ROOT.parent / "shared/models/images"
EXPORTS = bool(os.environ.get("NPU_EXPORT"))
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{ROOT}/build/bin:{os.environ['PATH']}")


def save(name, graph, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> {graph}')
    for key, shape in weights.items():
        values = RANDOM.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, key))
    onnx.save(model, name)


def follow(heading):
    """Runs a section's Python, and returns its command."""
    page = (ROOT / "Documentation/pytorch.md").read_text()
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    export, quantise, command = re.findall(r"^```\w+\n(.*?)^```", section, flags=re.S | re.M)
    if EXPORTS:
        exec(export, {})
    exec(quantise, {})
    return command


def shell(command):
    return subprocess.check_output(command, shell=True, text=True)


def cosine(a, b):
    return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


def image_stand_ins():
    graph = """g (float[batch, 3, 224, 224] image) => (float[batch, 8] scores) {
        features = Conv<strides = [8, 8]>(image, filter)
        means = GlobalAveragePool(features)
        scores = Flatten(means)
    }"""
    save("image.onnx", graph, filter=(8, 3, 3, 3))
    colours = RANDOM.integers(0, 256, (4, 3), np.uint8)
    Path("photos").mkdir()
    for number, colour in enumerate(colours):
        Path(f"photos/{number}.ppm").write_bytes(b"P6 1 1 255\n" + colour.tobytes())
    values = (colours - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375]
    np.save("samples.npy", np.float32(values[..., None, None] * np.ones((224, 224))))


def test_an_image_model():
    if EXPORTS:
        shutil.copytree(PHOTOS, "photos", ignore=shutil.ignore_patterns("*.tsv", "*_128.ppm"))
    else:
        image_stand_ins()
    command = follow("An image model")
    quantised, exact = (
        [json.loads(line)["classes"][0] for line in shell(form).splitlines()]
        for form in (command, command.replace("_int8", ""))
    )
    print(*zip(quantised, exact, strict=True), sep="\n")
    assert len(exact) == len(os.listdir("photos"))
    assert (
        np.mean([a["class"] == b["class"] for a, b in zip(quantised, exact, strict=True)]) >= 0.75
    )
    assert all(("label" in best) == EXPORTS for best in quantised)
    plan = json.loads(shell("npu plan image_int8.onnx --backend cpu --json"))
    kernels = [step["kernel"] for step in plan["workloads"] if step["multiply_adds"]]
    assert kernels and all(re.match("[su]8", kernel) for kernel in kernels)


def test_a_text_encoder():
    graph = """g (int64[batch, tokens] input_ids) => (float[batch, tokens, 16] vectors) {
        rows = Gather(table, input_ids)
        vectors = MatMul(rows, weights)
    }"""
    if not EXPORTS:
        save("text.onnx", graph, table=(10, 32), weights=(32, 16))
        np.savez("sentence.npz", input_ids=[[1, 5, 9]])
    command = follow("A text encoder")
    shell(command)
    quantised = np.load("out/output_0.npy").mean(axis=1)
    shell(command.replace("_int8", ""))
    likeness = cosine(quantised, np.load("out/output_0.npy").mean(axis=1))
    print("cosine:", likeness)
    assert likeness > 0.97
