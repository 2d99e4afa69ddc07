# SPDX-License-Identifier: MIT
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tflite

BEST_FIRST = ["  0.7500     1  tabby, cat", "  0.2500     2  Käfer", "  0.0000     0  dog"]


@pytest.fixture
def classifier(npu):
    npu.load(tflite.identity((1, 3), "int8", (1 / 256, -128)))
    np.save("in.npy", np.int8([[-128, 64, -64]]))
    return npu


def classes(npu, labels, *options):
    Path("labels").write_bytes(labels if isinstance(labels, bytes) else labels.encode())
    return npu.run("-i", "in.npy", "--labels", "labels", *options).stdout.splitlines()


@pytest.mark.parametrize(
    "labels",
    [
        "dog\ntabby, cat\nKäfer\n",
        "dog\ntabby, cat\nKäfer",
        "\ufeffdog\r\ntabby, cat\r\nKäfer\r\n\r\n",
        "dog\rtabby, cat\rKäfer\r",
        "\n dog \n\ntabby, cat\t\n\nKäfer\n",
        "0 dog\n1  tabby, cat\n2\tKäfer\n",
        "\ufeff 2: Käfer\r\n 0:dog\r\n 1: tabby, cat\r\n",
        "0\xa0dog\n1 tabby,\xa0cat\n2 Käfer\xa0\n",
        "2 Käfer\n0 dog\n1 tabby, cat\n",
        "3: Käfer\n1: dog\n2: tabby, cat\n",
        "1 dog\n2 tabby, cat\n3 Käfer\n",
        "1. dog\n2. tabby, cat\n3. Käfer\n",
    ],
)
def test_forms(classifier, labels):
    assert classes(classifier, labels) == BEST_FIRST


@pytest.mark.parametrize(
    "labels, best",
    [
        ("0\n1\n2\n", "  1"),
        ("10 euro\n20 euro\n50 euro\n", "  20 euro"),
        ("0 dog\n2 beetle\n", ""),
        ("dog\n\nbeetle\n", ""),
        (b"a\n\x1b[2J\xc2\x9b\xff\nc\n", r"  \x1b[2J\xc2\x9b\xff"),
    ],
)
def test_unusual_names(classifier, labels, best):
    assert classes(classifier, labels, "--top", "1") == ["  0.7500     1" + best]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"background\na\nb\nc\n", "4 labels for 3 classes"),
        (b"a\nb\n", "2 labels for 3 classes"),
        (b"0 a\n3 b\n", "number below 3"),
        (b"0 a\nb\n2 c\n", "most labels are numbered, but 'b' does not start with 1"),
        (b"1 euro\n2 euro\n", "2 labels for 3 classes"),
        (b"2 cents\n1 euro\n3 dollars\n", "in '2 cents', 2 may be the class's number or part"),
        (b"", "0 labels for 3 classes"),
        ("a\nb\nc\n".encode("utf-16"), "save the labels as UTF-8"),
    ],
)
def test_bad_files(classifier, content, message):
    Path("labels").write_bytes(content)
    assert message in classifier.refusal("-i", "in.npy", "--labels", "labels")


@pytest.mark.parametrize(
    "labels",
    [
        [f"{amount} euro" for amount in range(10, 0, -1)],
        ["1 euro", "2 euro", "3 euro"],
        ["0 euro", "1 euro", "2 euro", "5 euro"],
        ["2 stars", "1 star", "0 stars"],
        ["3,000 yen", "1,000 yen", "2,000 yen"],
        ["2:30", "1:30", "0:30"],
    ],
)
def test_amounts_are_labels(npu, labels):
    npu.load(tflite.identity((1, len(labels)), "float32"))
    np.save("in.npy", -np.arange(len(labels), dtype=np.float32))
    shown = classes(npu, "\n".join(labels), "--top", "10")
    assert [line.split(maxsplit=2)[2] for line in shown] == labels


def with_labels(files, **options):
    metadata = tflite.metadata(labels="labels.txt")
    model = tflite.identity((1, 3), "int8", (1 / 256, -128), metadata=metadata)
    return tflite.with_files(model, files, **options) if files else model


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_labels_in_the_model(classifier, compression):
    files = {"readme": "a\nb\nc\n", "labels.txt": "\ufeffdog\r\ntabby, cat\r\nKäfer\r\n"}
    classifier.load(with_labels(files, compression=compression))
    assert classifier.run("-i", "in.npy", "--top=3").stdout.splitlines() == BEST_FIRST
    shown = classifier.run("-i", "in.npy").stdout.splitlines()
    assert shown[0].startswith("output 0") and shown[2:] == BEST_FIRST
    assert classifier.run("-i", "in.npy", "-o", "out").stdout == ""
    assert classes(classifier, "x\ny\nz\n", "--top=1") == ["  0.7500     1  y"]


@pytest.mark.parametrize(
    "model, message",
    [
        (with_labels({}), "no archive follows the model"),
        (with_labels({"other": "a\nb\nc\n"}), "not in its archive"),
        (with_labels({"labels.txt": "a\nb\n"}), "2 labels for 3 classes"),
        (with_labels({"labels.txt": "dog\nb\nc\n"}).replace(b"dog\n", b"fog\n"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_labels_in_the_model_leave_the_numbers(classifier, model, message):
    classifier.load(model)
    result = classifier.run("-i", "in.npy", "--top=1")
    assert message in result.stderr
    assert result.stdout == "  0.7500     1\n"


def test_order_of_ties_and_nan_in_a_batch(npu):
    npu.load(tflite.identity((2, 3), "float32"))
    np.save("in.npy", np.float32([[np.nan, -1, 2], [1, 3, 3]]))
    rows = npu.run("-i", "in.npy", "--top", "3").stdout.split("\n\n")
    assert [row.split()[1::2] for row in rows] == [["2", "1", "0"], ["1", "2", "0"]]


def test_needs_a_classifier(npu):
    npu.load(tflite.identity((1, 10, 4)))
    assert re.search(r"need a classifier.* output 0 is uint8\[1,10,4]", npu.refusal("--top", "1"))
