# SPDX-License-Identifier: MIT
"""Boxes, masks and keypoints, from models whose outputs are constants."""

import os
from pathlib import Path

import numpy as np
import pytest
import tflite
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

SIDE = 64
STRIDES = (8, 16, 32)
CELLS = sum((SIDE // stride) ** 2 for stride in STRIDES)
# In the input's pixels: centre and size, class, score. The second hides behind the first.
OBJECTS = [((20, 28, 16, 8), 1, 0.9), ((21, 28, 16, 8), 1, 0.8), ((21, 28, 16, 8), 2, 0.7)]
# On a photo of 128x192.
EXPECTED = [("b", 0.9, [24, 72, 56, 96]), ("c", 0.7, [26, 72, 58, 96])]
GREY = (90, 90, 90)
CORPUS = Path(__file__).resolve().parents[3] / "shared/models"


@pytest.fixture(autouse=True)
def files(npu):
    Image.new("RGB", (128, 192), GREY).save("photo.png")
    Path("labels").write_text("a\nb\nc\n")


def load(npu, *outputs):
    npu.load(tflite.with_outputs((1, SIDE, SIDE, 3), outputs))


def found(npu, *options, photo="photo.png", kind="detections"):
    [line] = npu.lines(photo, "--json", *options)
    return line[kind]


def check(npu, *options):
    detections = found(npu, "-llabels", *options)
    assert [item["label"] for item in detections] == [label for label, _, _ in EXPECTED]
    for item, (_, score, box) in zip(detections, EXPECTED, strict=True):
        assert_allclose([item["score"], *item["box"]], [score, *box], atol=0.01)


def corners(x, y, width, height):
    return np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])


def cells():
    """The column, line and stride of each."""
    return np.float32([(x, y, s) for s in STRIDES for y, x in np.ndindex(SIDE // s, SIDE // s)])


def table(anchors=1, objectness=False, extra=0):
    rows = np.zeros((CELLS * anchors, 7 + objectness + extra), np.float32)
    rows[:, :2] = np.tile((cells()[:, :2] + 0.5) * cells()[:, 2:], (anchors, 1))
    rows[:, 2:4] = 8
    for index, (box, number, score) in zip((9, 66, 82), OBJECTS, strict=True):
        row = rows[index]
        row[:4] = box
        row[4 + objectness + number] = score / 0.95 if objectness else score
        row[4] = 0.95 if objectness else 0
    return rows


def ssd(objects=OBJECTS[::2]):
    boxes = [corners(*box)[[1, 0, 3, 2]] / SIDE for box, _, _ in objects]
    # The last row is past the count.
    return [
        np.float32([[*boxes, (0, 0, 1, 1)]]),
        np.float32([[*(number for _, number, _ in objects), 0]]),
        np.float32([[*(score for _, _, score in objects), 1]]),
        np.float32([len(objects)]),
    ]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1), (3, 1, 2, 0)])
def test_ssd(npu, order):
    load(npu, *(ssd()[k] for k in order))
    check(npu)


def test_ssd_without_its_post_process(npu):
    rows = 3 * 16 + 6 * (4 + 4)
    offsets, scores = np.zeros((1, rows, 4), np.float32), np.zeros((1, rows, 4), np.float32)
    # Anchor 1 in cell 5 of the first grid, and the last anchor of the second.
    anchors = {16: (24, 24, 12.8 * 2**0.5, 12.8 / 2**0.5), 71: (48, 48, *[64 * 0.175**0.5] * 2)}
    for (row, anchor), (box, number, score) in zip(anchors.items(), OBJECTS[::2], strict=True):
        centre = (np.array(box[:2]) - anchor[:2]) / anchor[2:] * 10
        offsets[0, row] = [*centre[::-1], *np.log(np.array(box[2:]) / anchor[2:])[::-1] * 5]
        scores[0, row, [0, 1 + number]] = 1, score
    load(npu, scores, offsets)
    check(npu)
    assert "TensorFlow's defaults" in npu.run("photo.png", "--top=1").stderr
    [item] = found(npu, "--top=1", "--anchors", ",".join(["12.8"] * 66))
    assert_allclose(item["box"][2] - item["box"][0], 32 / 2**0.5, atol=0.1)


def test_mediapipe(npu):
    rows = 2 * 64 + 6 * 16
    offsets, logits = np.zeros((1, rows, 6), np.float32), np.full((1, rows, 1), -9, np.float32)
    # The anchor is at 24, 24.
    offsets[0, 128 + 5 * 6], logits[0, 128 + 5 * 6] = (-4, 4, 16, 8, 1, 2), 0
    load(npu, offsets, logits)
    expected = {"class": 0, "score": 0.5, "box": EXPECTED[0][2], "keypoints": [[50, 78, None]]}
    assert found(npu) == [expected]


@pytest.mark.parametrize("unit", [1, SIDE])
@pytest.mark.parametrize("layout", ["v5", "v6", "v8", "v8, rows first"])
def test_yolo(npu, layout, unit):
    rows = table(anchors=3 if layout == "v5" else 1, objectness="v8" not in layout)
    rows[:, :4] /= unit
    load(npu, (rows.T if layout == "v8" else rows)[None])
    check(npu, *(["--head=yolov8"] if "rows" in layout else []))


def test_yolox(npu):
    rows = table(objectness=True)
    rows[:, :2] = rows[:, :2] / cells()[:, 2:] - cells()[:, :2]
    rows[:, 2:4] = np.log(rows[:, 2:4] / cells()[:, 2:])
    load(npu, rows[None])
    check(npu)


@pytest.mark.parametrize("unit", [1, SIDE])
def test_yolo_with_its_own_suppression(npu, unit):
    rows = np.zeros((1, 300, 6), np.float32)
    rows[0, :2] = [(*corners(*box) / unit, score, number) for box, number, score in OBJECTS[::2]]
    load(npu, rows)
    check(npu)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_darknet(npu, axes):
    anchors = np.arange(4, 16).reshape(2, 3, 2)
    grids = [np.full((1, SIDE // s, SIDE // s, 3, 8), -20, np.float32) for s in (16, 32)]
    for (box, number, score), k, anchor in zip(OBJECTS, (0, 0, 1), (0, 2, 1), strict=True):
        within, (x, y) = np.modf(np.array(box[:2]) / (16 << k))
        values = grids[k][0, int(y), int(x), anchor]
        values[:2] = np.log(within / (1 - within))
        values[2:4] = np.log(box[2:] / anchors[k, anchor])
        values[[4, 5 + number]] = np.log(score / (1 - score)), 20
    load(npu, *(grid.reshape(*grid.shape[:3], -1).transpose(axes) for grid in grids[::-1]))
    check(npu, "--anchors", ",".join(map(str, anchors.flat)))
    assert "give the 6 of its .cfg" in npu.refusal("photo.png", "-llabels")
    assert "give the 6 of its .cfg" in npu.run("photo.png").stderr
    assert "5 anchors do not fit" in npu.refusal("photo.png", "--anchors", ",".join("1" * 10))


def test_thresholds_and_text(npu):
    load(npu, table().T[None])
    for option, count in [("--score=0.85", 1), ("--top=1", 1), ("--overlap=0.95", 3)]:
        assert len(found(npu, option)) == count
    shown = npu.run("photo.png", "-llabels").stdout.splitlines()
    assert shown[1].split() == ["0.9000", "1", "24", "72", "56", "96", "b"]
    plain = npu.run("photo.png").stdout
    assert plain.startswith("output 0") and shown[1].removesuffix("  b") in plain
    assert "no detections" in npu.run("photo.png", "--score=1").stdout


@pytest.mark.parametrize(
    "mode, size, box",
    [
        ("crop", (128, 192), [24, 80, 56, 96]),
        ("pad", (256, 128), [48, 32, 112, 64]),
        ("pad", (64, 128), [0, 48, 24, 64]),
        ("stretch", (1280, 1921), [240, 720.4, 560, 960.5]),
    ],
)
def test_resizing_is_undone(npu, mode, size, box):
    load(npu, *ssd())
    Image.new("RGB", size).save("photo.jpg")
    assert found(npu, "--resize", mode, photo="photo.jpg")[0]["box"] == box


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turned_photo(npu, orientation):
    load(npu, *ssd())
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.new("L", (128, 192) if orientation < 5 else (192, 128))
    stored.save("turned.png", exif=exif)
    item = found(npu, "--draw=out.png", photo="turned.png")[0]
    assert item["box"] == EXPECTED[0][2]
    assert Image.open("out.png").size == (128, 192)
    stored.paste(255, tuple(map(int, item["stored_box"])))
    stored.save("turned.png", exif=exif)
    assert list(ImageOps.exif_transpose(Image.open("turned.png")).getbbox()) == item["box"]


@pytest.mark.parametrize(
    "labels",
    [
        "???\na\nb\nc\n",
        "a\r\n\r\nb\r\n\r\nc",
        "2: c\n0: a\n1: b\n9: z",
        "1 a\n2 b\n3 c",
        "a\nb\nc\n\nEnd",
    ],
)
def test_labels_for_a_model_that_shows_no_count(npu, labels):
    load(npu, *ssd())
    Path("labels").write_text(labels)
    check(npu)


def test_labels_that_cannot_be_placed(npu):
    load(npu, *ssd())
    Path("labels").write_text("1 a\n2 b\n4 d\n")
    assert "may count from 0 or from 1" in npu.refusal("photo.png", "-llabels")
    Path("labels").write_text("a\n\nb\nc\n")
    assert not any("label" in item for item in found(npu, "-llabels"))
    load(npu, table().T[None])
    Path("labels").write_text("a\nb\n")
    assert "2 labels for 3 classes" in npu.refusal("photo.png", "-llabels")


def painted(path="out.png"):
    return (np.asarray(Image.open(path)) != GREY).any(axis=2)


def test_a_drawn_box(npu):
    load(npu, *ssd(OBJECTS[:1]))
    Path("labels").write_text("a\nKäfer\nc\n")
    npu.run("photo.png", "-llabels", "--draw=out.png")
    outline = np.zeros((192, 128), bool)
    outline[72:96, 24:56] = True
    outline[74:94, 26:54] = False
    assert (painted()[72:] == outline[72:]).all()
    assert (np.asarray(Image.open("out.png"))[60:72] == 0).any() and not painted()[:60].any()


def test_where_pictures_go(npu):
    load(npu, *ssd())
    Image.open("photo.png").save("photo.bmp")
    lines = npu.lines("photo.png", "photo.bmp", "--draw=out")
    assert [line["picture"] for line in lines] == ["out/photo.png.png", "out/photo.bmp.png"]
    assert painted(lines[1]["picture"]).any()
    assert "would destroy" in npu.refusal("photo.png", "--draw=./photo.png")
    assert "takes a folder" in npu.refusal("photo.png", "photo.bmp", "--draw=out.png")
    assert "must end in .png" in npu.refusal("photo.png", "--draw=out.jpg")
    load(npu, np.zeros((1, 10), np.float32))
    assert "no boxes, masks or keypoints" in npu.refusal("photo.png", "--draw=out.png")


@pytest.mark.parametrize("form", ["numbers", "scores", "planar scores", "one score"])
def test_segments(npu, form):
    numbers = np.zeros((1, 16, 16), np.int64)
    numbers[0, 8:, 4:8] = 1
    scores = np.eye(3, dtype=np.float32)[numbers]
    forms = {"scores": scores, "planar scores": scores.transpose(0, 3, 1, 2)}
    load(npu, {"numbers": numbers, "one score": scores[..., 1:2], **forms}[form])
    Image.new("RGB", (256, 128), GREY).save("photo.png")
    segments = found(npu, "--resize=pad", "--draw=out.png", kind="segments")
    assert [(item["class"], item["share"]) for item in segments] == [(0, 0.875), (1, 0.125)]
    assert segments[1]["box"] == [64, 64, 128, 128]
    assert painted()[64:, 64:128].all() and painted()[20:].sum() == 64 * 64


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_masks_of_objects(npu, axes):
    rows, prototypes = table(extra=2), np.ones((1, 2, 16, 16), np.float32)
    rows[:, -2:] = 2, -1
    prototypes[0, 0, :, 5:] = 0
    load(npu, rows.T[None], prototypes.transpose(axes))
    check(npu)
    npu.run("photo.png", "--top=1", "--draw=out.png")
    assert painted()[74:94, 26:40].all() and not painted()[74:94, 40:54].any()


JOINTS = np.float32([(3 * k + 6, 2 * k + 8, 0.75) for k in range(17)])


def check_joints(item):
    assert_allclose(item["keypoints"], JOINTS * (2, 3, 1))
    assert all(painted()[int(y), int(x)] for x, y, _ in item["keypoints"])


def test_yolo_keypoints(npu):
    rows = np.delete(table(extra=51), [4, 6], axis=1)
    rows[:, 5:] = JOINTS.ravel()
    load(npu, rows.T[None])
    assert "either 52 classes" in npu.refusal("photo.png", "--draw=out.png")
    assert "has a score of" in npu.refusal("photo.png", "--keypoints=0")
    check_joints(*found(npu, "--keypoints=17", "--draw=out.png"))


def test_keypoints_alone(npu):
    shares = JOINTS[:, [1, 0, 2]] / np.float32([SIDE, SIDE, 1])
    people = np.zeros((1, 6, 56), np.float32)
    people[0, 1] = [*shares.flat, 0, 0, 1, 1, 0.5]
    for output in [shares[None, None], people]:
        load(npu, output)
        check_joints(*found(npu, "--draw=out.png"))
    load(npu, JOINTS.reshape(1, -1), np.float32([[5]]))
    [item] = found(npu, "--draw=out.png")
    assert item["keypoints"][1] == [18, 30, None]


@pytest.mark.skipif(
    not CORPUS.exists() and os.environ.get("CI") != "true", reason="there is no ../shared/models"
)
def test_a_trained_detector(npu):
    folder = CORPUS / "ssd_mobilenet_v1_300_u8"
    Path("model.tflite").symlink_to(folder / "model.tflite")
    photo = Image.new("RGB", (500, 300), GREY)
    photo.paste(Image.fromarray(np.load(folder / "input_0.npy")[0]), (100, 0))
    photo.save("photo.png")
    best = found(npu, "--resize=crop", "-l", CORPUS / "labels/coco_labels.txt")[0]
    assert best["label"] == "dog"
    box = np.load(folder / "output_0.npy")[0, 0, [1, 0, 3, 2]]
    assert_allclose(best["box"], box * 300 + (100, 0, 100, 0), atol=0.1)
