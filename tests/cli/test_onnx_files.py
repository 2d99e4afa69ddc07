# SPDX-License-Identifier: MIT
"""What the command takes from an ONNX file beside its graph."""

import wave

import numpy as np
from PIL import Image

FLOAT, UINT8 = 1, 2


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """From pairs of a field's number in onnx.proto and its value."""
    content = b""
    for number, value in fields:
        if isinstance(value, int):
            content += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            content += varint(number << 3 | 2) + varint(len(data)) + data
    return content


def value(name, element, shape):
    dims = [(1, message((2 if isinstance(dim, str) else 1, dim))) for dim in shape]
    return message((1, name), (2, message((1, message((1, element), (2, message(*dims)))))))


def model(shape, operator="Identity", outputs="y", element=FLOAT, **properties):
    node = message((1, "x"), *((2, name) for name in outputs), (4, operator))
    graph = message((1, node), (11, value("x", FLOAT, shape)), (12, value("y", element, shape)))
    entries = [(14, message((1, key), (2, text))) for key, text in properties.items()]
    return message((1, 8), (8, message((2, 17))), (7, graph), *entries)


def test_the_names_of_classes(npu):
    npu.load(model((1, 2), names="""{0: 'a: 1', 1: "cat's"}"""))
    np.save("in.npy", [1, 2])
    [line] = npu.lines("in.npy", "--json")
    assert [item["label"] for item in line["classes"]] == ["cat's", "a: 1"]


def test_the_sample_rate(npu):
    npu.load(model(("batch", "time"), sample_rate="16000"))
    with wave.open("in.wav", "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(200))
    assert npu.output("-i", "in.wav").shape == (1, 200)


def test_photos_of_several_sizes(npu):
    npu.load(model(("batch", 3, "height", "width")))
    sizes = [(4, 5), (4, 5), (6, 2), (4, 5)]
    for number, size in enumerate(sizes):
        Image.new("L", size, number).save(f"{number}.png")
    outputs = [line["outputs"][0] for line in npu.lines(".", "--std=1")]
    assert [output["shape"] for output in outputs] == [[1, 3, h, w] for w, h in sizes]
    assert [set(output["values"]) for output in outputs] == [{0}, {1}, {2}, {3}]


def test_files_share_no_dynamic_scale(npu):
    npu.load(model(("batch", 2), "DynamicQuantizeLinear", "ysz", UINT8))
    np.save("a.npy", [0, 1])
    np.save("b.npy", [0, 100])
    assert [line["outputs"][0]["values"] for line in npu.lines("a.npy", "b.npy")] == [[0, 255]] * 2
