# SPDX-License-Identifier: MIT
"""What small graphs are planned as, and which are refused."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from random_graph import Graph
from texts import NPU


def plan(graph: Graph, folder: Path) -> str:
    onnx.save(graph.model(), folder / "m.onnx")
    command = [NPU, "plan", str(folder / "m.onnx"), "--backend", "cpu"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    return process.stdout + process.stderr


def steps_of(text: str, operator: str) -> int:
    return sum(line.split()[1:2] == [operator] for line in text.splitlines())


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize(
    ("mode", "coordinates", "rounding"),
    [
        ("nearest", "asymmetric", "floor"),
        ("nearest", "half_pixel", None),
        ("linear", "asymmetric", None),
        ("linear", "half_pixel", None),
        ("linear", "pytorch_half_pixel", None),
        ("linear", "align_corners", None),
    ],
)
def test_a_resize_between_convolutions_is_one_step(
    tmp_path: Path, axes: int, mode: str, coordinates: str, rounding: str | None
) -> None:
    g = Graph("resize")
    weights = g.constant(g.array([4, 4, *[1] * axes]))
    image = g.op("Conv", g.input(g.array([1, 4, *[13] * axes])), weights)
    scales = g.constant(np.array([1, 1, *[2] * axes], np.float32))
    way = {"mode": mode, "coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    g.op("Conv", g.op("Resize", image, None, scales, **way), weights)
    text = plan(g, tmp_path)
    assert steps_of(text, "Resize") == 1, text
    assert text.count("transpose_") == 2, text


def test_suppression_is_in_the_first_plan(tmp_path: Path) -> None:
    g = Graph("suppression")
    g.op("NonMaxSuppression", g.data([1, 50, 4]), g.data([1, 3, 50]), g.constant([5]))
    assert "[15,3]" in plan(g, tmp_path)


def test_a_sequence_does_not_leave_the_model(tmp_path: Path) -> None:
    g = Graph("output")
    g.op("SplitToSequence", g.data([3, 2]))
    assert "a sequence or an empty optional that enters or leaves" in plan(g, tmp_path)


def test_a_sequence_is_no_tensor(tmp_path: Path) -> None:
    g = Graph("operand")
    g.op("Relu", g.op("SplitToSequence", g.data([3, 2])))
    assert "is a sequence" in plan(g, tmp_path)
