# SPDX-License-Identifier: MIT
"""The C examples on the host. tests/examples/guest runs them on the driver."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "tools/demo"
DIGITS = DEMO / "digits.tflite"
MOBILENET = ROOT.parent / "shared/models/mobilenet_v2_224_u8"


def example(name, *arguments, stdin=b"", status=0):
    command = [ROOT / "build/examples" / name, *arguments]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def test_classify():
    assert example("classify", DIGITS, DEMO / "seven.png", DEMO / "labels.txt") == b"7 seven\n"
    assert example("classify", DIGITS, DEMO / "seven.png") == b"7 \n"
    assert b"none.png" in example("classify", DIGITS, "none.png", status=1)


def test_classify_refuses_too_few_labels(tmp_path):
    (tmp_path / "labels").write_text("zero\none\n")
    error = example("classify", DIGITS, DEMO / "seven.png", tmp_path / "labels", status=1)
    assert b"no line for class 7" in error


def test_classify_refuses_a_drawing_in_the_alpha_channel(tmp_path):
    drawing = Image.new("RGBA", (8, 8))
    drawing.putalpha(Image.open(DEMO / "seven.png"))
    drawing.save(tmp_path / "in.png")
    assert b"transparent" in example("classify", DIGITS, tmp_path / "in.png", status=1)


def test_classify_is_as_short_as_the_manual_says():
    assert len((ROOT / "examples/classify.c").read_text().splitlines()) < 50


@pytest.mark.skipif(
    not MOBILENET.exists() and os.environ.get("CI") != "true", reason="there is no ../shared/models"
)
def test_classify_with_a_uint8_model(tmp_path):
    pixels = np.load(MOBILENET / "input_0.npy")
    (tmp_path / "in.ppm").write_bytes(b"P6 224 224 255\n" + pixels.tobytes())
    answer = example("classify", MOBILENET / "model.tflite", tmp_path / "in.ppm")
    assert int(answer) == np.load(MOBILENET / "output_0.npy").argmax()


@pytest.mark.skipif(
    not MOBILENET.exists() and os.environ.get("CI") != "true", reason="there is no ../shared/models"
)
def test_the_commands_of_the_readme(tmp_path):
    files = {
        "ssd.tflite": MOBILENET.parent / "ssd_mobilenet_v1_300_u8/model.tflite",
        "coco.txt": MOBILENET.parent / "labels/coco_labels.txt",
        "coffee.jpg": ROOT / "Documentation/detection.jpg",
        "model.tflite": DIGITS,
        "labels.txt": DEMO / "labels.txt",
        "photos/seven.png": DEMO / "seven.png",
    }
    (tmp_path / "photos").mkdir()
    for name, target in files.items():
        (tmp_path / name).symlink_to(target)
    script = "\n".join(re.findall(r"^npu .*", (ROOT / "README.md").read_text(), flags=re.M))
    environment = {**os.environ, "PATH": str(ROOT / "build/bin")}
    shown = subprocess.check_output(["/bin/sh", "-ec", script], cwd=tmp_path, env=environment)
    assert b"  cup\n" in shown and b'[{"class":7,"label":"seven"' in shown
    assert Image.open(tmp_path / "out.png").size == (600, 400)


def test_graph():
    assert example("graph").startswith(b"y = 14.5 0, on ")


@pytest.mark.parametrize("count", [0, 1, 3, 7])
def test_pipeline_keeps_the_order(count, tmp_path):
    frames = np.random.default_rng(count).integers(-128, 128, (count, 64), np.int8)
    expected = b""
    for frame in frames:
        command = [ROOT / "build/bin/npu", "run", DIGITS, "-b", "ref", "-i", "-", "-o", tmp_path]
        subprocess.run(command, input=frame.tobytes(), check=True, capture_output=True)
        expected += np.load(tmp_path / "output_0.npy").tobytes()
    assert example("pipeline", DIGITS, stdin=frames.tobytes()) == expected


def test_pipeline_refuses_part_of_a_frame():
    assert b"has 6 bytes, not 64" in example("pipeline", DIGITS, stdin=bytes(70), status=1)
