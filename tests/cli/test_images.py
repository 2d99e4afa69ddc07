# SPDX-License-Identifier: MIT
"""Images as inputs, with Pillow as the judge."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tflite
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

WIDTH, HEIGHT = 24, 16
PIXELS = np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
GREY = np.asarray(PICTURE.convert("L"))
ORIENTATION = 0x0112


def encode(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def read(npu, content, *options, shape=(1, HEIGHT, WIDTH, 3), dtype="uint8", quantisation=None):
    npu.load(tflite.identity(shape, dtype, quantisation))
    Path("image").write_bytes(content)
    return npu.output("-i", "image", *options)[0]


def as_shown(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


def png_file(width, height, interlaced, data):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(data)) + chunk(b"IEND", b"")


def interlaced_png():
    passes = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ]
    rows = [row for x, y, dx, dy in passes for row in PIXELS[y::dy, x::dx]]
    return png_file(WIDTH, HEIGHT, 1, b"".join(b"\0" + row.tobytes() for row in rows))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_png(npu, mode):
    content = encode(PICTURE.convert(mode), "PNG")
    assert_array_equal(read(npu, content), as_shown(content))


def test_png_rarer_forms(npu):
    assert_array_equal(read(npu, interlaced_png()), PIXELS)
    deep = encode(Image.fromarray(GREY.astype(np.uint16) * 257), "PNG")
    assert_array_equal(read(npu, deep), np.dstack([GREY] * 3))


def on_background(content, colour):
    picture = Image.open(io.BytesIO(content)).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", picture.size, colour), picture).convert("RGB")


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize("ink, expected", [("black", 255 - GREY), ("white", GREY)])
def test_a_drawing_in_the_alpha_channel(npu, mode, ink, expected):
    drawing = Image.new(mode, PICTURE.size, ink)
    drawing.putalpha(Image.fromarray(GREY))
    assert_array_equal(read(npu, encode(drawing, "PNG")), np.dstack([expected] * 3))
    assert "is read on" in npu.run("-i", "image").stderr


def top_down_bmp():
    content = encode(ImageOps.flip(PICTURE), "BMP")
    return content[:22] + struct.pack("<i", -HEIGHT) + content[26:]


ANIMATION = {"save_all": True, "append_images": [ImageOps.flip(PICTURE)]}
OTHER_FORMS = {
    **{f"BMP {mode}": encode(PICTURE.convert(mode), "BMP") for mode in ["RGB", "P", "L", "1"]},
    "BMP from the top": top_down_bmp(),
    "GIF": encode(PICTURE, "GIF", interlace=False),
    "GIF, interlaced": encode(PICTURE, "GIF", interlace=True),
    "GIF, animated": encode(PICTURE, "GIF", **ANIMATION),
    "WebP": encode(PICTURE, "WEBP"),
    "WebP, lossless": encode(PICTURE, "WEBP", lossless=True),
    "WebP, animated": encode(PICTURE, "WEBP", lossless=True, **ANIMATION),
}


@pytest.mark.parametrize("form", OTHER_FORMS)
def test_other_formats(npu, form):
    assert_array_equal(read(npu, OTHER_FORMS[form]), as_shown(OTHER_FORMS[form]))


def test_a_bmp_without_its_last_padding(npu):
    content = encode(PICTURE.crop((0, 0, 23, 5)), "BMP")[:-3]
    assert_array_equal(read(npu, content, shape=(1, 5, 23, 3)), PIXELS[:5, :23])


def test_open_sizes_are_the_images(npu):
    PICTURE.save("a.png")
    for shape, axes in [((-1, -1, -1, 3), (0, 1, 2)), ((-1, 3, -1, -1), (2, 0, 1))]:
        npu.load(tflite.open_identity(shape))
        assert_array_equal(npu.output("-i", "a.png", "--std=1")[0], PIXELS.transpose(axes))


def test_a_picture_with_transparent_parts_is_read_on_white(npu):
    for content in [
        encode(Image.fromarray(np.dstack([PIXELS, GREY[::-1]])), "WEBP", lossless=True),
        encode(PICTURE.convert("P"), "GIF", transparency=PICTURE.convert("P").getpixel((0, 0))),
        encode(Image.fromarray(np.dstack([PIXELS, GREY[::-1]])), "PNG"),
        encode(PICTURE.convert("P"), "PNG", transparency=PICTURE.convert("P").getpixel((0, 0))),
        encode(PICTURE, "PNG", transparency=PICTURE.getpixel((0, 0))),
    ]:
        assert_allclose(read(npu, content).astype(int), on_background(content, "white"), atol=1)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(npu, mode, progressive):
    bands = len(Image.new(mode, (1, 1)).getbands())
    noise = np.random.default_rng(2).bytes(WIDTH * HEIGHT * bands)
    content = encode(Image.frombytes(mode, PICTURE.size, noise), "JPEG", progressive=progressive)
    assert_allclose(read(npu, content).astype(int), as_shown(content), atol=1)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(npu, kind, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    content = encode(PICTURE, kind, exif=exif)
    shown = as_shown(content)
    actual = read(npu, content, "--resize=none", shape=(1, *shown.shape))
    assert_allclose(actual.astype(int), shown, atol=1)


PPM_FORMS = {
    "binary": encode(PICTURE, "PPM"),
    "comments": b"P6 # one\n# two\n24\t16 255\n" + PIXELS.tobytes(),
    "crlf": b"P6\r\n24 16\r\n255\r\n" + PIXELS.tobytes(),
    "16-bit": b"P6 24 16 65535\n" + (PIXELS.astype(int) * 257).astype(">u2").tobytes(),
    "plain": b"P3 24 16 255\n" + " ".join(map(str, PIXELS.flat)).encode(),
}


@pytest.mark.parametrize("form", PPM_FORMS)
def test_ppm(npu, form):
    assert_array_equal(read(npu, PPM_FORMS[form]), PIXELS)


def test_grey(npu):
    pgm = encode(PICTURE.convert("L"), "PPM")
    assert_array_equal(read(npu, pgm), np.dstack([GREY] * 3))
    assert_array_equal(read(npu, pgm, shape=(1, HEIGHT, WIDTH)), GREY)
    from_colour = read(npu, PPM_FORMS["binary"], shape=(1, HEIGHT, WIDTH, 1))
    assert_allclose(from_colour[..., 0].astype(int), GREY, atol=1)


def test_layout(npu):
    content = PPM_FORMS["binary"]
    assert_array_equal(read(npu, content, shape=(1, 3, HEIGHT, WIDTH)), PIXELS.transpose(2, 0, 1))
    assert_array_equal(read(npu, content, "--bgr"), PIXELS[..., ::-1])
    cube = encode(Image.fromarray(PIXELS[:3, :3]), "PNG")
    assert_array_equal(read(npu, cube, shape=(1, 3, 3, 3)), PIXELS[:3, :3])
    planar = read(npu, cube, "--layout=nchw", shape=(1, 3, 3, 3))
    assert_array_equal(planar, PIXELS[:3, :3].transpose(2, 0, 1))


def test_value_ranges(npu):
    content, pixels = PPM_FORMS["binary"], PIXELS.astype(np.float32)
    options = ["--mean", "100,110,120", "--std", "64"]
    real = (pixels - [100, 110, 120]) / 64
    assert_array_equal(read(npu, content, *options, dtype="float32"), real)
    quantised = read(npu, content, *options, dtype="int8", quantisation=(1 / 128, -3))
    assert_array_equal(quantised, np.clip(real * 128 - 3, -128, 127))
    assert "0 to 255" in npu.run("-i", "image", "--mean=0.485", "--std=0.229").stderr


@pytest.mark.parametrize("side", [8, 48])
def test_resize(npu, side):
    size, bilinear = (side, side), Image.Resampling.BILINEAR
    padded = Image.new("RGB", size)
    height = round(side * HEIGHT / WIDTH)
    padded.paste(PICTURE.resize((side, height), bilinear), (0, (side - height) // 2))
    expected = {
        "stretch": PICTURE.resize(size, bilinear),
        "crop": PICTURE.crop((4, 0, 20, 16)).resize(size, bilinear),
        "pad": padded,
    }
    for mode, image in expected.items():
        actual = read(npu, PPM_FORMS["binary"], "--resize", mode, shape=(1, side, side, 3))
        # The two weigh the pixels at an edge differently.
        assert np.abs(actual.astype(int) - image).mean() < 2, mode


def test_every_ratio_of_sizes(npu):
    content = encode(Image.new("RGB", (40, 40), (200, 10, 90)), "PNG")
    for side in range(20, 40):
        assert (read(npu, content, shape=(1, side, side, 3)) == (200, 10, 90)).all()


def test_large_photo(npu):
    content = encode(PICTURE.resize((2400, 1600), Image.Resampling.BICUBIC), "JPEG", quality=95)
    expected = Image.open(io.BytesIO(content)).resize(PICTURE.size, Image.Resampling.BILINEAR)
    assert np.abs(read(npu, content).astype(int) - expected).mean() < 2


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.jpg", encode(PICTURE, "JPEG")[:-100], "cannot decode the JPEG: Premature end"),
        ("a.jpg", b"\xff\xd8\xff", "cannot decode the JPEG"),
        ("a.JPG", encode(PICTURE, "TIFF"), "not a JPEG file"),
        ("a.tif", encode(PICTURE, "TIFF"), "not .npy, .npz, JPEG, PNG, WebP"),
        ("a.gif", encode(PICTURE, "GIF")[:-100], "GIF: the file is truncated"),
        ("a.bmp", encode(PICTURE, "BMP")[:-100], "BMP: the file is truncated"),
        ("a.webp", encode(PICTURE, "WEBP")[:-100], "damaged or truncated"),
        ("a.png", encode(PICTURE, "PNG")[:-100], "truncated"),
        ("a.png", encode(PICTURE, "PNG").replace(b"IHDR\0", b"IHDR\1"), "cannot decode the PNG"),
        ("a.png", png_file(100000, 100000, 0, b""), "100000x100000"),
        ("a.png", encode(Image.new("RGBA", (2, 2)), "PNG"), "wholly transparent"),
        ("a.ppm", PPM_FORMS["binary"][:-1], "truncated"),
        ("a.ppm", PPM_FORMS["plain"][:-4], "pixel 383 is missing"),
        ("a.ppm", b"P5 1 1 9\n\x0a", "above the maximum of 9"),
        ("a.ppm", b"P6 24 16", "no valid width, height and maximum"),
        ("a.ppm", b"P6 0 16 255\n", "0x16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(npu, name, content, message):
    npu.load(tflite.identity((1, HEIGHT, WIDTH, 3)))
    Path(name).write_bytes(content)
    assert message in npu.refusal("-i", name)


def test_wrong_shapes(npu):
    PICTURE.save("a.png")
    npu.load(tflite.identity((1, 8, 8, 3)))
    assert "is 24x16, and the input takes 8x8" in npu.refusal("-i", "a.png", "--resize=none")
    for shape in [(1, 640), (2, 8, 8, 3), (1, 8, 8, 5)]:
        npu.load(tflite.identity(shape))
        assert "not one image" in npu.refusal("-i", "a.png")
